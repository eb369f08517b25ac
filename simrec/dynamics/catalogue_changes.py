"""The items that a scenario adds to the catalogue or retires from it, to ask what would happen if they came or went."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from simrec.audience import Audience
from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.streams import Streams
from simrec.data import Availability


@dataclass(frozen=True)
class CatalogueChanges:
    """When each item of a replicate arrives and retires.

    All items have their index from the start, in the order in which they arrive. The log's items thus keep theirs, and
    new items stand among any premieres. Their availability says when they exist.
    """

    originals: Ints
    """For each item, its index in the unchanged catalogue. A new item has that of the logged item which it copies."""
    is_new: Bools
    first_rounds: Ints
    """The round in which each item arrives; 0 for the log's items."""
    last_rounds: Floats
    """The last round before each item retires; infinite if it never does."""

    @classmethod
    def drawn(
        cls,
        first_rounds: Ints,
        templates: Ints,
        arrivals_per_round: float,
        retirement: float,
        n_rounds: int,
        streams: Streams,
    ) -> CatalogueChanges:
        """Draw the changes. Items come and go between rounds, so the first round has the calibrated catalogue.

        Args:
            first_rounds: The round in which each item of the unchanged catalogue arrives; 0 for the log's items.
            templates: The logged items that a new one may be a copy of.
            arrivals_per_round: The mean number of new items after a round.
            retirement: The share of the items that retire after a round.
            n_rounds: The length of the run.
            streams: Those of the replicate.
        """
        n_before = len(first_rounds)
        n_arrived_by_round = np.round(arrivals_per_round * np.arange(n_rounds)).astype(int)
        copied = templates[streams.get("new items").integers(len(templates), size=n_arrived_by_round[-1])]
        originals = np.concatenate([np.arange(n_before), copied])
        first_rounds = np.concatenate(
            [first_rounds, np.repeat(np.arange(2, n_rounds + 1), np.diff(n_arrived_by_round))]
        )
        last_rounds = np.full(len(originals), np.inf)
        if retirement:
            lifetimes = streams.get("retiring").geometric(retirement, len(originals))
            last_rounds = np.maximum(first_rounds, 1) - 1.0 + lifetimes
        order = np.argsort(first_rounds, kind="stable")
        return cls(originals[order], order >= n_before, first_rounds[order], last_rounds[order])

    def availability(self, unchanged: Availability | None, start: float, round_length: float) -> Availability:
        """Return when each item is available. One that is not new keeps its windows until it retires."""
        old = np.flatnonzero(~self.is_new)
        new = np.flatnonzero(self.is_new)
        unchanged = unchanged or Availability.always(len(old))
        items = np.concatenate([old[unchanged.items], new])
        opens = np.concatenate([unchanged.opens, start + (self.first_rounds[new] - 1) * round_length])
        retires = np.nextafter(start + self.last_rounds[items] * round_length, -np.inf)
        closes = np.minimum(np.concatenate([unchanged.closes, np.full(len(new), np.inf)]), retires)
        # A window that would begin after its item has retired never opens.
        opens, closes = np.where(opens <= closes, [opens, closes], np.inf)
        order = np.argsort(items, kind="stable")
        return Availability(items[order], opens[order], closes[order])

    def audience(self, calibrated: Audience, awareness: float) -> Audience:
        """Extend an audience to the new items. Each has its original's appeal, and that multiple of its awareness."""
        choice = calibrated.choice
        extended = replace(
            choice,
            affinity=choice.affinity.with_copies(self.originals),
            item_biases=(choice.item_biases[self.originals] + np.log(awareness) * self.is_new).astype(np.float32),
            taste_biases=choice.liked_biases[self.originals],
        )
        changes = calibrated.bias_changes
        if changes is not None:  # a new item has no life cycle, and does not end with its original's window
            changes = changes[:, self.originals] * ~self.is_new
        return replace(calibrated, choice=extended, bias_changes=changes)
