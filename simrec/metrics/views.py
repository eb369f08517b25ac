"""What metrics are computed from. Each object covers one group of users, such as everyone or one cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.core.arrays import Bools, Floats, Ints
from simrec.data import Events, Groups, Providers
from simrec.metrics.exposure_parts import ExposureParts, exposure_parts
from simrec.metrics.summaries import slot_counts
from simrec.ranking import Candidates, hits


class Popularity(NamedTuple):
    """How often each item was consumed in the training events."""

    counts: Ints
    rates: Floats
    """The count that each item would have if it had always been available."""

    @classmethod
    def of(cls, events: Events) -> "Popularity":
        return cls(events.item_counts(), events.item_rates())


@dataclass(frozen=True, kw_only=True)
class ServedLists:
    """One list for each user of a group. Row n of every array belongs to the same user."""

    items: Ints
    """Users x k item indices, best first; -1 is an empty slot."""
    wanted: sparse.csr_array
    """Users x items: the held-out items offline, and each agent's best possible list in the loop."""
    candidates: Candidates
    """The items that each list could have held."""
    popularity: Popularity
    groups: Groups
    item_ids: tuple[str, ...] = ()

    @cached_property
    def hits(self) -> Bools:
        """Users x k: which slots hold an item that the user wanted."""
        return hits(self.items, self.wanted)

    @cached_property
    def slot_counts(self) -> Ints:
        """For each item, the number of lists that hold it."""
        return slot_counts(self.items, len(self.popularity.counts))

    @cached_property
    def possible_counts(self) -> Ints:
        """For each item, the number of lists that could have held it."""
        return self.candidates.users_per_item()

    @cached_property
    def available_shares(self) -> Floats:
        """For each item, the share of the lists at whose time it was available."""
        return self.candidates.available_shares()


@dataclass(frozen=True, kw_only=True)
class OfflineLists(ServedLists):
    """Lists that are judged against test events."""

    falls_back: Bools
    """Whether each user got the fallback list, for want of training events."""
    consumed_before: sparse.csr_array | None
    """Users x items: what each had before the test. It is None unless the log's repeats count."""
    similarities: Floats
    """For each list, how alike the model finds its items."""
    diversities: Floats
    """For each list, how little the audiences of its items overlap."""
    redrawn: Ints | None = None
    """For a stochastic policy, a second list for each user, which was drawn independently."""

    @cached_property
    def exposure_parts(self) -> ExposureParts:
        return exposure_parts(self.items, self.redrawn, self.wanted, self.candidates.sizes())

    @property
    def requests(self) -> Ints:
        """How many lists each user asked for."""
        return np.ones(len(self.items), np.int64)


@dataclass(frozen=True, kw_only=True)
class RoundLists(ServedLists):
    """The lists at the start of a simulated round, and what the same agents then did in it."""

    falls_back: Floats
    """The share of each agent's lists that the fallback made."""
    requests: Ints
    """Each agent's number of visits."""
    taste_match: Floats
    """For each agent, the appeal of its list as a share of that of its best possible list."""
    demand: Floats | None
    """For each item, the sum over the agents of its share of their appeal. A segment of viewers has none."""
    consumed: Ints
    """The item of each event."""
    from_list: Bools
    """For each event, whether its item was taken from the list and not found by browsing."""
    appeal: Floats
    """For each event, the log of how much more the agent likes the item than its average item."""
    available: Bools
    """Which items were available in the round."""
    item_clusters: Ints
    """For each item, its index in ITEM_CLUSTERS."""
    providers: Providers | None

    @cached_property
    def consumed_counts(self) -> Ints:
        """For each item, its number of events."""
        return np.bincount(self.consumed, minlength=len(self.item_clusters))


@dataclass(frozen=True)
class ArmEnd:
    """What is known of a group of agents after an arm's last round."""

    reference_match: Floats
    """For each agent, the match to taste of a fixed reference model that was trained on the arm's log."""
