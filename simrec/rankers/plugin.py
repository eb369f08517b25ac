"""A ranker of the user's own: any class with `rank(scores, users, k, rng)`."""

import copy

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Ints
from simrec.core.plugins import Adapter, PluginSettings
from simrec.data import Events
from simrec.rankers.interface import Ranker, RankerSettings
from simrec.ranking import Query, Scorer, candidate_scores


class PluginRankerSettings(RankerSettings, PluginSettings):
    """A ranker of your own, named by the dotted path of its class. Any further keys are passed to that class."""

    lists = "unknown"
    kind = "ranker"
    methods = ("rank",)

    def build(self) -> "PluginRanker":
        return PluginRanker(self)


class PluginRanker(Adapter, Ranker):
    """A ranker that gives blocks of scores to a plug-in, and checks the lists that come back."""

    def observe(self, events: Events) -> None:
        if hasattr(self.plugin, "observe"):
            with self.settings.guarded("observe"):
                self.plugin.observe(copy.deepcopy(events))

    def rank(self, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        lists = np.full((len(query), k), NO_ITEM, np.int32)
        length = min(k, query.n_items)
        for rows, scores in candidate_scores(scorer, query):
            allowed = scores > -np.inf
            with self.settings.guarded("rank"):
                given = np.asarray(self.plugin.rank(scores, query.users[rows].copy(), length, rng))
            lists[rows, :length] = self._checked(given, allowed, length)
        return lists

    def _checked(self, lists: Ints, allowed: Bools, length: int) -> Ints:
        """Return the plug-in's lists with their empty slots at the end, or raise an error if they break a rule.

        `allowed` is rows x items, and marks the candidates.
        """
        expected = (len(allowed), length)
        if lists.shape != expected:
            raise self.settings.fault(f"gave lists of shape {lists.shape}, and not users x k, {expected}")
        if lists.dtype.kind not in "iu" or lists.min() < NO_ITEM or lists.max() >= allowed.shape[1]:
            raise self.settings.fault("gave something other than column numbers of the scores, or -1 for no item")
        lists = lists.astype(np.int32)
        is_filled = lists != NO_ITEM
        is_kept = is_filled & np.take_along_axis(allowed, lists, axis=1)
        kept = np.where(is_kept, lists, NO_ITEM)

        ordered = np.sort(kept, axis=1)
        is_repeat = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != NO_ITEM)
        if is_repeat.any():
            raise self.settings.fault("put an item twice in one list")

        # A plain argsort runs on into hidden items once the candidates are used up, which is no fault.
        has_hidden_item = (is_filled & ~is_kept).any(axis=1)
        has_candidates_left = is_kept.sum(axis=1) < allowed.sum(axis=1)
        if (has_hidden_item & has_candidates_left).any():
            raise self.settings.fault("listed a hidden item, whose score was minus infinity")

        kept_first = np.argsort(~is_kept, axis=1, kind="stable")
        return np.take_along_axis(kept, kept_first, axis=1)
