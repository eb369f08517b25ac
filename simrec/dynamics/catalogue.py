"""Items that arrive and retire, and how the new ones fare."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simrec.audience import ChoiceRule, WorldSettings
from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.streams import Streams
from simrec.data import Availability
from simrec.dynamics.interface import Dynamic, RoundOutcome, Tables
from simrec.metrics import mean


@dataclass(frozen=True)
class Catalogue:
    """Every item of a run, the log's first. All have their place from the start, and the offer says when they exist."""

    models: Ints
    """The fitted item that each is like."""
    first_rounds: Ints
    """0 for the log's items."""
    last_rounds: Floats

    @classmethod
    def drawn(cls, available: Bools, world: WorldSettings, n_rounds: int, streams: Streams) -> "Catalogue":
        """Items come and go between rounds, so the first round has the calibrated catalogue."""
        n_logged, so_far = len(available), np.round(world.new_items * available.sum() * np.arange(n_rounds)).astype(int)
        first_rounds = np.concatenate([np.zeros(n_logged, int), np.repeat(np.arange(2, n_rounds + 1), np.diff(so_far))])
        models = np.concatenate([np.arange(n_logged), streams.get("new items").integers(n_logged, size=so_far[-1])])
        last_rounds = np.full(len(models), np.inf)
        if world.retirement:
            last_rounds = (
                np.maximum(first_rounds, 1) - 1.0 + streams.get("retiring").geometric(world.retirement, len(models))
            )
        return cls(models, first_rounds, last_rounds)

    @property
    def is_new(self) -> Bools:
        return self.first_rounds > 0

    def availability(self, logged: Availability | None, start: float, round_length: float) -> Availability:
        """A logged item keeps its windows until it retires."""
        n_logged, new = int((~self.is_new).sum()), np.flatnonzero(self.is_new)
        logged = logged or Availability(np.arange(n_logged), np.full(n_logged, -np.inf), np.full(n_logged, np.inf))
        items = np.concatenate([logged.items, new])
        opens = np.concatenate([logged.opens, start + (self.first_rounds[new] - 1) * round_length])
        ends = np.nextafter(start + self.last_rounds[items] * round_length, -np.inf)
        closes = np.minimum(np.concatenate([logged.closes, np.full(len(new), np.inf)]), ends)
        return Availability(items, *np.where(opens <= closes, [opens, closes], np.inf))

    def choice(self, fitted: ChoiceRule, awareness: float) -> ChoiceRule:
        """A new item has its model's appeal, and that share of its awareness."""
        return replace(
            fitted,
            affinity=fitted.affinity.with_copies(self.models),
            item_biases=(fitted.item_biases[self.models] + np.log(awareness) * self.is_new).astype(np.float32),
            liking=fitted.liked_biases[self.models],
        )


class NewItems(Dynamic):
    """An item has found its audience in the first round in which it is consumed as often as the average item."""

    def __init__(self, catalogue: Catalogue, appeal: Floats) -> None:
        """`appeal` is each item's share of the starting audience's, as a multiple of the average item's."""
        self._catalogue, self._appeal = catalogue, appeal
        self._found_in, self._consumed = np.full(len(appeal), np.nan), np.zeros(len(appeal), np.int64)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        counts = outcome.consumed.item_counts()
        has_audience = (counts > 0) & (counts >= mean(counts[outcome.available]))
        self._found_in[has_audience & np.isnan(self._found_in)] = outcome.number
        self._consumed += counts

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        consumed = outcome.consumed
        return {"new_item_share": mean(self._catalogue.is_new[consumed.items[members[consumed.users]]])}

    def conclude(self, n_rounds: int) -> tuple[dict[str, float], Tables]:
        """A good item that is not found counts as having waited for all the time that it was followed."""
        catalogue, new = self._catalogue, np.flatnonzero(self._catalogue.is_new)
        items = {
            "item": new,
            "like": catalogue.models[new],
            "appeal": self._appeal[new],
            "arrived": catalogue.first_rounds[new],
            "last_round": np.where(np.isfinite(catalogue.last_rounds), catalogue.last_rounds, np.nan)[new],
            "found": self._found_in[new],
            "events": self._consumed[new],
        }
        waits = followed_items(pd.DataFrame(items), n_rounds).query("is_good")["wait"].to_numpy()
        found = {
            "good_items_found": mean(~np.isnan(waits)),
            "new_item_wait": mean(np.fmin(waits, horizon_of(n_rounds))),
        }
        return found, {"new_items": items}


def horizon_of(n_rounds: int) -> int:
    """For how many rounds new items are followed."""
    return max(1, n_rounds // 2)


def followed_items(items: pd.DataFrame, n_rounds: int) -> pd.DataFrame:
    """The new items that arrived early enough, with their `wait`, which is empty if it outlasted the horizon."""
    items = items[items["arrived"] + horizon_of(n_rounds) <= n_rounds + 1]
    waits = (items["found"] - items["arrived"]).astype(float)
    return items.assign(wait=waits.where(waits < horizon_of(n_rounds)), is_good=items["appeal"] >= 1)
