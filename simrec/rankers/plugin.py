"""A ranker of the user's own: any class with `rank(scores, users, k, rng)`."""

import copy

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Ints
from simrec.core.plugins import Adapter, PluginSettings
from simrec.data import Events
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.ranking import Query, Scorer, candidate_scores


class PluginRankerSettings(RankerSettings, PluginSettings):
    lists = "unknown"
    kind = "ranker"
    methods = ("rank",)

    def build(self) -> "PluginRanker":
        return PluginRanker(self)


class PluginRanker(Adapter, Ranker):
    def observe(self, events: Events) -> None:
        if hasattr(self.plugin, "observe"):
            with self.settings.guarded("observe"):
                self.plugin.observe(copy.deepcopy(events))

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists, length = np.full((len(query), k), NO_ITEM, np.int32), min(k, query.n_items)
        for rows, scores in candidate_scores(scorer, query):
            allowed = scores > -np.inf
            with self.settings.guarded("rank"):
                given = np.asarray(self.plugin.rank(scores, query.users[rows].copy(), length, rng))
            lists[rows, :length] = self._checked(given, allowed, length)
        return lists

    def _checked(self, lists: Ints, allowed: Bools, length: int) -> Ints:
        if lists.shape != (expected := (len(allowed), length)):
            raise self.settings.fault(f"gave lists of shape {lists.shape}, and not users x k, {expected}")
        if lists.dtype.kind not in "iu" or lists.min() < NO_ITEM or lists.max() >= allowed.shape[1]:
            raise self.settings.fault("gave something other than column numbers of the scores, or -1 for no item")
        lists = lists.astype(np.int32)
        kept = (lists != NO_ITEM) & np.take_along_axis(allowed, lists, axis=1)
        ordered = np.sort(np.where(kept, lists, NO_ITEM), axis=1)
        if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != NO_ITEM)).any():
            raise self.settings.fault("put an item twice in one list")
        # A plain argsort runs on into hidden items once the candidates are used up, which is no fault.
        if (((lists != NO_ITEM) & ~kept).any(axis=1) & (kept.sum(axis=1) < allowed.sum(axis=1))).any():
            raise self.settings.fault("listed a hidden item, whose score was minus infinity")
        return np.take_along_axis(np.where(kept, lists, NO_ITEM), np.argsort(~kept, axis=1, kind="stable"), axis=1)
