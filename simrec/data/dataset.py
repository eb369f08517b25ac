"""A prepared log with its split, clusters, groups and features."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from simrec.core.arrays import Ints
from simrec.core.errors import InputError
from simrec.data import clusters
from simrec.data.availability import Availability
from simrec.data.events import Events
from simrec.data.features import Features
from simrec.data.io.layouts import SPLIT_PARTS
from simrec.data.life_cycles import LifeCycles, Upcoming, fit_life_cycles
from simrec.data.load_report import LoadReport
from simrec.data.segments import Segments
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT, Split
from simrec.data.times import Period


@dataclass(frozen=True)
class Dataset:
    """A prepared log, with all that is known about its users and items."""

    events: Events
    """The whole prepared log, from which the simulation starts."""
    split: Split
    user_ids: list[str]
    """The log's own id of each user index."""
    item_ids: list[str]
    """The log's own id of each item index."""
    titles: list[str]
    """A different label for each item, for people to read."""
    item_clusters: Ints
    """Each item's cluster, as an index into ITEM_CLUSTERS."""
    user_clusters: Ints
    """Each user's cluster, as an index into USER_CLUSTERS, or NO_CLUSTER."""
    groups: clusters.Groups
    """The item groups that the fairness metrics compare."""
    share_groups: clusters.Groups
    """The groups of every column of `data.groups`, each named `COLUMN=VALUE`. Their shares are metrics."""
    segments: Segments
    features: Features
    synthetic: bool
    """Whether simrec invented the log."""
    load_report: LoadReport
    """What was dropped and noted while the log was read."""
    period: Period
    """The span of time that the log covers."""
    timed: bool
    """Whether the log has times, and not just an order of rows."""
    list_share: float | None
    """The share of the events that came from the list, where a column says so."""
    providers: clusters.Providers | None = None
    friends: sparse.csr_array | None = None
    """Who knows whom, of shape (users, users)."""
    origins: Ints | None = None
    """If the users were sampled from another log, the user of that log whom each is a copy of."""
    upcoming: Upcoming | None = None
    """The premieres that the item table announces."""
    training_groups: clusters.Groups | None = None
    """The groups that models get in the offline study, if `groups` would tell them of the test events."""

    @classmethod
    def without_log(
        cls, n_users: int, n_items: int, availability: Availability | None, period: Period, repeats: bool
    ) -> "Dataset":
        """Return a data set without events, for an audience that a plug-in supplies. Its ids are 0, 1 and so on."""
        empty = np.zeros(0, np.int32)
        events = Events(empty, empty, n_users, n_items, np.zeros(0), availability)
        item_ids = [str(item) for item in range(n_items)]
        all_niche = np.full(n_items, clusters.ITEM_CLUSTERS.index("niche"), np.int8)
        return cls(
            events=events,
            split=Split(events, events, events, empty),
            user_ids=[str(user) for user in range(n_users)],
            item_ids=item_ids,
            titles=item_ids,
            item_clusters=all_niche,
            user_clusters=np.full(n_users, clusters.NO_CLUSTER, np.int8),
            groups=clusters.groups_from_clusters(all_niche),
            share_groups=clusters.Groups((), np.zeros((n_items, 0), bool)),
            segments={},
            features=Features(item_ids=tuple(item_ids)),
            synthetic=True,
            load_report=LoadReport(keeps_repeats=repeats),
            period=period,
            timed=False,
            list_share=None,
        )

    def require_holdout(self) -> None:
        """Raise an InputError unless the split has both validation and test events."""
        if not len(self.split.test) or not len(self.split.valid):
            raise InputError(
                f"No user has {MIN_EVENTS_TO_HOLD_OUT} or more different items after preparation, so nothing can "
                "be held out for testing. Check data.columns and the filters."
            )

    def catalogue(self) -> pd.DataFrame:
        """Return a table with each item's id, title, cluster and number of events."""
        cluster = np.array(clusters.ITEM_CLUSTERS)[self.item_clusters]
        columns = {"item": self.item_ids, "title": self.titles, "item_cluster": cluster}
        return pd.DataFrame(columns).assign(events=self.events.item_counts())

    def summary(self) -> dict[str, Any]:
        """Return the facts about the data that a run saves as `dataset.json`."""
        train = self.split.train
        counts = train.item_counts()
        members = self.groups.members
        period = self.period
        tested = np.unique(self.split.test.users)
        tested_by_cluster = dict(zip(clusters.USER_CLUSTERS, _cluster_sizes(self.user_clusters[tested]), strict=True))
        n_untrained = (counts[self.split.test.items] == 0).sum()
        return {
            "users": self.events.n_users - len(self.events.anonymous),
            "items": self.events.n_items,
            "interactions": len(self.events),
            "anonymous_events": len(self.events) - len(self.events.signed_in()),
            "repeat_share": self.load_report.repeat_share,
            "items_with_windows": _n_items_with_limits(self.events.availability),
            "top10_share": clusters.top10_share(counts) if counts.any() else None,
            "item_clusters": _cluster_sizes(self.item_clusters),
            "user_clusters": _cluster_sizes(self.user_clusters),
            "groups": dict(zip(self.groups.names, members.sum(axis=0).tolist(), strict=True)),
            "share_groups": list(self.share_groups.names),
            "segments": {name: int(members.sum()) for name, members in self.segments.items()},
            "training_events": {
                "item_clusters": _cluster_sizes(self.item_clusters[train.items]),
                "user_clusters": _cluster_sizes(self.user_clusters[train.users]),
                "groups": (counts @ members).tolist(),
            },
            "split": {name: len(getattr(self.split, name)) for name in SPLIT_PARTS},
            "tested_users": {"all": len(tested), **tested_by_cluster},
            "validation_users": len(np.unique(self.split.valid.users)),
            "untrained_test_share": float(n_untrained / max(len(self.split.test), 1)),
            "period": [period.in_words(period.start), period.in_words(period.end)] if period.dated else None,
            "list_share": self.list_share,
            "synthetic": self.synthetic,
            "dropped": dict(self.load_report.dropped),
            "notes": self.load_report.notes,
        }

    @cached_property
    def life_cycles(self) -> LifeCycles | None:
        """The items' life cycles, or None if the log has no dates or its catalogue is still."""
        return fit_life_cycles(self.events, self.period)

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of the prepared data, which is the same however the log was saved."""
        digest = hashlib.sha256(json.dumps([self.user_ids, self.item_ids, self.groups.names]).encode())
        for events in (self.events, self.split.valid, self.split.test):
            digest.update(np.stack([events.users, events.items]).astype("<i4").tobytes())
        digest.update(json.dumps([self.share_groups.names, list(self.segments)]).encode())
        arrays: list[Any] = [self.groups.members, self.share_groups.members, *self.segments.values(), self.events.times]
        if availability := self.events.availability:
            arrays += [availability.items, availability.opens, availability.closes]
        if upcoming := self.upcoming:
            digest.update(json.dumps(upcoming.ids).encode())
            described = (upcoming.opens, upcoming.closes, upcoming.groups, upcoming.share_groups, upcoming.providers)
            arrays += [array for array in described if array is not None]
        for array in arrays:
            digest.update(np.asarray(array).tobytes())
        if self.providers:
            digest.update(json.dumps([self.providers.names, self.providers.of_items.tolist()]).encode())
        matrices = [*self.features.users.values(), *self.features.items.values()]
        if self.friends is not None:
            matrices.append(self.friends)
        for matrix in matrices:
            digest.update(np.concatenate([matrix.indptr, matrix.indices, matrix.data], dtype="<f8").tobytes())
        return digest.hexdigest()


def _cluster_sizes(cluster_numbers: Ints) -> list[int]:
    """Count how often each of the three clusters occurs. Users in no cluster are left out."""
    return np.bincount(cluster_numbers, minlength=3)[:3].tolist()


def _n_items_with_limits(availability: Availability | None) -> int:
    if not availability:
        return 0
    has_limit = np.isfinite(availability.opens) | np.isfinite(availability.closes)
    return len(set(availability.items[has_limit]))
