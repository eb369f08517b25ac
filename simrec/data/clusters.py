"""The clusters of items and users by popularity, and the groups and providers of items."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.data.events import Events

ITEM_CLUSTERS = ("blockbuster", "diverse", "niche")
USER_CLUSTERS = ("short_head", "medium_tail", "long_tail")
NO_CLUSTER = len(USER_CLUSTERS)
"""The cluster number of anonymous visitors, and of users without a training event."""


@dataclass(frozen=True)
class Groups:
    """The groups of items that the fairness metrics compare. An item may be in several groups, or in none."""

    names: tuple[str, ...]
    members: Bools
    """Whether each item is in each group, of shape (items, groups)."""


@dataclass(frozen=True)
class Providers:
    """The providers, such as studios or publishers, that supply the items."""

    names: tuple[str, ...]
    of_items: Ints
    """Each item's provider, as an index into `names`, or -1 where the item table does not say."""

    @classmethod
    def from_labels(cls, labels: pd.Series) -> "Providers":
        """Make the providers from a name for each item. Letter case makes no difference."""
        plain = _plain(labels)
        codes = pd.factorize(plain.str.casefold(), sort=True)[0]
        if codes.max() < 1:
            raise InputError(
                f"data.providers: the column '{labels.name}' names {codes.max() + 1} provider(s) of the logged items; "
                "a comparison needs two. Do the log and the item table spell their ids alike?"
            )
        is_named = codes >= 0
        first_spellings = plain[is_named].groupby(codes[is_named]).first()
        return cls(tuple(first_spellings), codes)

    def indices_of(self, labels: pd.Series) -> Ints:
        """Return the index of each label's provider, or -1 if it is none of these."""
        return pd.Index(self.names).str.casefold().get_indexer(_plain(labels).str.casefold())

    def totals(self, by_item: Floats | Ints | Bools) -> Floats:
        """Add up a value of each item by provider. Items without a provider are left out."""
        return np.bincount(self.of_items + 1, by_item, len(self.names) + 1)[1:].astype(float)


def _plain(labels: pd.Series) -> pd.Series:
    return labels.str.normalize("NFKC").str.strip().replace("", None)


def cluster_items(counts: Ints | Floats) -> Ints:
    """Return each item's cluster, as an index into ITEM_CLUSTERS, from its number or share of events.

    With the items in order of popularity, those within the first 40% of events are Blockbusters, those within 80% are
    Diverse, and the rest are Niche. The top item is always a Blockbuster.
    """
    order = np.argsort(-counts, kind="stable")
    running_fifths = 5 * np.cumsum(counts[order])  # whole numbers, so that exactly 40% is inside
    total = counts.sum()
    clusters = np.empty(len(counts), dtype=np.int8)
    clusters[order] = (running_fifths > 2 * total).astype(np.int8) + (running_fifths > 4 * total)
    clusters[order[0]] = 0
    return clusters


def cluster_users(train: Events, event_clusters: Ints, head_from: float, tail_below: float) -> Ints:
    """Return each user's cluster, which follows from the Blockbusters' share of their training events.

    `event_clusters` has the item cluster of each event. Anonymous visitors and users without a training event have no
    such share, and get `NO_CLUSTER`.
    """
    counts = train.user_counts()
    share = train[event_clusters == 0].user_counts() / np.maximum(counts, 1)
    has_no_history = train.is_anonymous(np.arange(train.n_users)) | (counts == 0)
    cases = [has_no_history, share >= head_from, share < tail_below]
    return np.select(cases, [NO_CLUSTER, 0, 2], 1).astype(np.int8)


def populations(clusters: Ints) -> Iterator[tuple[str, Bools]]:
    """Yield the name and the mask of all users together, and then of each user cluster."""
    yield "all", np.ones(len(clusters), dtype=bool)
    for index, name in enumerate(USER_CLUSTERS):
        yield name, clusters == index


def top10_share(counts: Ints | Floats) -> float:
    """Return the share of all events that the ten most consumed items have, or NaN if there are no events."""
    return float(np.sort(counts)[-10:].sum() / counts.sum()) if counts.any() else np.nan


def groups_known_from(events: Events, groups: Groups) -> Groups:
    """Return declared groups as they are. If the groups are the item clusters, return those of these events alone."""
    return groups_from_clusters(cluster_items(events.item_counts())) if groups.names == ITEM_CLUSTERS else groups


def groups_from_clusters(item_clusters: Ints) -> Groups:
    """Return the three item clusters as groups."""
    return Groups(ITEM_CLUSTERS, item_clusters[:, None] == np.arange(len(ITEM_CLUSTERS)))
