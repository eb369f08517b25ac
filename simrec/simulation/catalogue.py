"""What is known about a replicate's items, including those that will arrive during the run."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.data import ITEM_CLUSTERS, Dataset, Features, Groups, Providers, invented_ids
from simrec.data.clusters import cluster_items, groups_from_clusters
from simrec.data.life_cycles import Premieres, Upcoming
from simrec.dynamics.catalogue_changes import CatalogueChanges


@dataclass(frozen=True)
class Catalogue:
    """Every array covers all items of the run. Those of the log come first, and the others in order of arrival."""

    groups: Groups
    share_groups: Groups
    """The groups whose shares of plays and of list slots are measured."""
    features: Features
    """The items' ids and features, and with them the features of the log's users."""
    clusters: Ints
    """For each item, its index in ITEM_CLUSTERS."""
    providers: Providers | None
    first_rounds: Ints
    """The round in which each item arrives; 0 for the log's items."""
    premiere_of: Ints
    """For each premiere, the logged item whose life cycle it repeats. Other items have `NO_ITEM`."""
    shares_by_round: Floats | None = None
    """Where the catalogue moves: the items' shares in the log's last period, and then those drawn for each round."""
    changes: CatalogueChanges | None = None

    @classmethod
    def of_log(cls, dataset: Dataset) -> Catalogue:
        """Return the catalogue of the log's items alone."""
        n_items = dataset.events.n_items
        return cls(
            groups=dataset.groups,
            share_groups=dataset.share_groups,
            features=dataset.features,
            clusters=dataset.item_clusters,
            providers=dataset.providers,
            first_rounds=np.zeros(n_items, int),
            premiere_of=np.full(n_items, NO_ITEM),
        )

    def in_round(self, number: int) -> Catalogue:
        """Return the catalogue with the clusters of a round. They follow the drawn shares, and so no arm's lists."""
        if self.shares_by_round is None:
            return self
        return self._with_clusters(cluster_items(self.shares_by_round[max(number, 0)]))

    def with_premieres(self, premieres: Premieres, first_rounds: Ints, upcoming: Upcoming | None) -> Catalogue:
        """Add premieres. Each is like the logged one that it repeats, but for an announced id, groups and provider."""
        logged_ids = self.features.item_ids
        n_logged = len(logged_ids)
        taken = [*logged_ids, *(upcoming.ids if upcoming else ())]
        invented = iter(invented_ids("premiere-", len(first_rounds), taken))
        ids = [upcoming.ids[index] if upcoming and index != NO_ITEM else next(invented) for index in premieres.upcoming]
        catalogue = self._copies(np.concatenate([np.arange(n_logged), premieres.originals]), (*logged_ids, *ids))

        known = np.flatnonzero(premieres.upcoming != NO_ITEM)
        if upcoming and upcoming.groups is not None:
            catalogue.groups.members[n_logged + known] = upcoming.groups[premieres.upcoming[known]]
        if upcoming and upcoming.share_groups is not None:
            catalogue.share_groups.members[n_logged + known] = upcoming.share_groups[premieres.upcoming[known]]
        if upcoming and upcoming.providers is not None and catalogue.providers:
            catalogue.providers.of_items[n_logged + known] = upcoming.providers[premieres.upcoming[known]]
        return replace(
            catalogue,
            first_rounds=np.concatenate([self.first_rounds, first_rounds]),
            premiere_of=np.concatenate([self.premiere_of, premieres.originals]),
        )

    def with_changes(self, changes: CatalogueChanges) -> Catalogue:
        """Add a scenario's new items. Each is Niche, and has its original's groups, features and provider."""
        is_new = changes.is_new
        ids = np.array(self.features.item_ids, object)[changes.originals]
        ids[is_new] = invented_ids("new-item-", int(is_new.sum()), list(self.features.item_ids))
        copies = self._copies(changes.originals, tuple(ids))
        shares = self.shares_by_round
        return replace(
            copies._with_clusters(np.where(is_new, ITEM_CLUSTERS.index("niche"), copies.clusters).astype(np.int8)),
            first_rounds=changes.first_rounds,
            premiere_of=self.premiere_of[changes.originals],
            shares_by_round=None if shares is None else shares[:, changes.originals] * ~is_new,
            changes=changes,
        )

    def _copies(self, originals: Ints, ids: tuple[str, ...]) -> Catalogue:
        """Return a catalogue whose item n has the id `ids[n]`, and is otherwise described as `originals[n]` is."""
        item_features = {name: matrix[originals] for name, matrix in self.features.items.items()}
        return replace(
            self,
            groups=Groups(self.groups.names, self.groups.members[originals]),
            share_groups=Groups(self.share_groups.names, self.share_groups.members[originals]),
            features=replace(self.features, items=item_features, item_ids=ids),
            clusters=self.clusters[originals],
            providers=replace(self.providers, of_items=self.providers.of_items[originals]) if self.providers else None,
        )

    def _with_clusters(self, clusters: Ints) -> Catalogue:
        """Replace the clusters, and with them the groups unless the scenario declares its own."""
        groups = groups_from_clusters(clusters) if self.groups.names == ITEM_CLUSTERS else self.groups
        return replace(self, clusters=clusters, groups=groups)
