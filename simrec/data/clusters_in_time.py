"""Item clusters in a catalogue that moves. An item's cluster then depends on its share at the time."""

from dataclasses import replace

import numpy as np

from simrec.core.arrays import Ints
from simrec.data import clusters
from simrec.data.dataset import Dataset
from simrec.data.events import Events
from simrec.data.life_cycles import LifeCycles
from simrec.data.settings import DataSettings


def clusters_at_events(events: Events, life_cycles: LifeCycles) -> Ints:
    """Return the cluster that each event's item had in the event's own period."""
    by_period = np.array([clusters.cluster_items(shares) for shares in life_cycles.shares])
    return by_period[life_cycles.periods.of_events(events), events.items]


def with_clusters_in_time(dataset: Dataset, settings: DataSettings) -> Dataset:
    """Return a data set that is split by time with clusters that follow time, if its catalogue moves.

    Lists are judged by the items' clusters at the time of the test events. Models may not know those, and get the
    clusters of the last training events.
    """
    life_cycles = dataset.life_cycles
    if life_cycles is None:
        return dataset
    train, test = dataset.split.train, dataset.split.test
    events_by_period = np.bincount(life_cycles.periods.of_events(test), minlength=life_cycles.periods.count)
    item_clusters = clusters.cluster_items(events_by_period @ life_cycles.shares)
    at_events = clusters_at_events(train, life_cycles)
    user_clusters = clusters.cluster_users(train, at_events, settings.short_head_from, settings.long_tail_below)
    dataset = replace(dataset, item_clusters=item_clusters, user_clusters=user_clusters)
    if settings.groups:
        return dataset
    groups = clusters.groups_from_clusters(item_clusters)
    return replace(dataset, groups=groups, training_groups=clusters.groups_known_from(train[-len(test) :], groups))
