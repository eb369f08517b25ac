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
from simrec.data.load_report import LoadReport
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT, Split
from simrec.data.times import Period


@dataclass(frozen=True)
class Dataset:
    events: Events
    """The whole prepared log, from which the simulation starts."""
    split: Split
    user_ids: list[str]
    item_ids: list[str]
    titles: list[str]
    item_clusters: Ints
    user_clusters: Ints
    groups: clusters.Groups
    features: Features
    synthetic: bool
    load_report: LoadReport
    period: Period
    timed: bool
    """Whether the log has times, and not just an order of rows."""
    list_share: float | None
    """The share of the events that came from the list, where a column says so."""
    providers: clusters.Providers | None = None
    friends: sparse.csr_array | None = None
    origins: Ints | None = None
    """Where its users were sampled from another log: the one that each is a copy of."""

    @classmethod
    def without_log(
        cls, n_users: int, n_items: int, availability: Availability | None, period: Period, repeats: bool
    ) -> "Dataset":
        """For an audience that is supplied. Its users and items are called by their numbers."""
        nobody = np.zeros(0, np.int32)
        events, item_ids = (
            Events(nobody, nobody, n_users, n_items, np.zeros(0), availability),
            list(map(str, range(n_items))),
        )
        niche = np.full(n_items, clusters.ITEM_CLUSTERS.index("niche"), np.int8)
        return cls(
            *(events, Split(events, events, events, nobody), list(map(str, range(n_users))), item_ids, item_ids),
            item_clusters=niche,
            user_clusters=np.full(n_users, clusters.NO_CLUSTER, np.int8),
            groups=clusters.groups_from_clusters(niche),
            features=Features(item_ids=tuple(item_ids)),
            synthetic=True,
            load_report=LoadReport(keeps_repeats=repeats),
            period=period,
            timed=False,
            list_share=None,
        )

    def require_holdout(self) -> None:
        if not len(self.split.test) or not len(self.split.valid):
            raise InputError(
                f"No user has {MIN_EVENTS_TO_HOLD_OUT} or more different items after preparation, so nothing can "
                "be held out for testing. Check data.columns and the filters."
            )

    def catalogue(self) -> pd.DataFrame:
        """A row for each item."""
        cluster = np.array(clusters.ITEM_CLUSTERS)[self.item_clusters]
        columns = {"item": self.item_ids, "title": self.titles, "item_cluster": cluster}
        return pd.DataFrame(columns).assign(events=self.events.item_counts())

    def summary(self) -> dict[str, Any]:
        counts, names, members = self.split.train.item_counts(), self.groups.names, self.groups.members
        period, availability = self.period, self.events.availability
        tested = np.unique(self.split.test.users)
        return {
            "users": self.events.n_users - len(self.events.anonymous),
            "items": self.events.n_items,
            "interactions": len(self.events),
            "anonymous_events": len(self.events) - len(self.events.signed_in()),
            "repeat_share": self.load_report.repeat_share,
            "items_with_windows": len(
                set(availability.items[np.isfinite([availability.opens, availability.closes]).any(axis=0)])
            )
            if availability
            else 0,
            "top10_share": clusters.top10_share(counts) if counts.any() else None,
            "item_clusters": np.bincount(self.item_clusters, minlength=3).tolist(),
            "user_clusters": np.bincount(self.user_clusters, minlength=3)[:3].tolist(),
            "groups": dict(zip(names, members.sum(axis=0).tolist(), strict=True)),
            "training_events": {
                "item_clusters": np.bincount(self.item_clusters[self.split.train.items], minlength=3).tolist(),
                "user_clusters": np.bincount(self.user_clusters[self.split.train.users], minlength=3)[:3].tolist(),
                "groups": (counts @ members).tolist(),
            },
            "split": {name: len(getattr(self.split, name)) for name in SPLIT_PARTS},
            "tested_users": {
                "all": len(tested),
                **{name: int((self.user_clusters[tested] == n).sum()) for n, name in enumerate(clusters.USER_CLUSTERS)},
            },
            "validation_users": len(np.unique(self.split.valid.users)),
            "untrained_test_share": float((counts[self.split.test.items] == 0).sum() / max(len(self.split.test), 1)),
            "period": [period.in_words(period.start), period.in_words(period.end)] if period.dated else None,
            "list_share": self.list_share,
            "synthetic": self.synthetic,
            "dropped": dict(self.load_report.dropped),
            "notes": self.load_report.notes,
        }

    @cached_property
    def checksum(self) -> str:
        """Of the prepared data, so that the same log saved in another way has the same checksum."""
        digest = hashlib.sha256(json.dumps([self.user_ids, self.item_ids, self.groups.names]).encode())
        for events in (self.events, self.split.valid, self.split.test):
            digest.update(np.stack([events.users, events.items]).astype("<i4").tobytes())
        availability = self.events.availability
        for array in (
            self.groups.members,
            self.events.times,
            *([availability.items, availability.opens, availability.closes] if availability else []),
        ):
            digest.update(np.asarray(array).tobytes())
        if self.providers:
            digest.update(json.dumps([self.providers.names, self.providers.of_items.tolist()]).encode())
        ties = [] if self.friends is None else [self.friends]
        for matrix in (*self.features.users.values(), *self.features.items.values(), *ties):
            digest.update(np.concatenate([matrix.indptr, matrix.indices, matrix.data], dtype="<f8").tobytes())
        return digest.hexdigest()
