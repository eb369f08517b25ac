"""A policy: a model, a ranker, and what users get whom the model has not seen."""

from typing import Annotated, Literal

import numpy as np
from pydantic import SerializeAsAny

from simrec.base.arrays import Bools, Floats, Ints, blocks
from simrec.base.settings import Settings, by_name
from simrec.data import Events
from simrec.models import MODELS, Model, ModelSettings, PluginModelSettings
from simrec.models.baselines import popularity_scores
from simrec.ranking import Candidates, Holdout, Scorer, top_items
from simrec.serving import RANKERS, PluginRankerSettings, RankerSettings, TopKSettings, Tuning


class PolicySettings(Settings):
    model: Annotated[SerializeAsAny[ModelSettings], by_name("model", MODELS, PluginModelSettings.for_name)]
    ranker: Annotated[SerializeAsAny[RankerSettings], by_name("ranker", RANKERS, PluginRankerSettings.for_name)] = (
        TopKSettings()
    )
    fallback: Literal["mostpop", "mean_user"] = "mostpop"


class Policy:
    """Serves lists from a model that has just been trained on `events`. Policies may share one model."""

    def __init__(
        self,
        settings: PolicySettings,
        model: Model,
        events: Events,
        validation: Holdout | None,
        rng: np.random.Generator,
        seen: Bools | None = None,
    ) -> None:
        """`seen` marks the users whom the model knows, where those are more than the users of `events`."""
        self.settings, self.model = settings, model
        self.training_counts = events.item_counts()
        self._seen = events.user_counts() > 0 if seen is None else seen
        self._ranks_the_unseen = settings.fallback == "mean_user" and bool(self._seen.any())
        self._fallback_scores = self._mean_user() if self._ranks_the_unseen else popularity_scores(events)
        self._ranker = settings.ranker.build()
        self._ranker.observe(events)
        self.tuning: Tuning = {
            "epoch_kept": model.epoch_kept,
            **self._ranker.tune(model.score, validation, rng),
        }

    def falls_back(self, users: Ints) -> Bools:
        return ~self._seen[users] & self.model.personal

    def lists(self, users: Ints, candidates: Candidates, k: int, rng: np.random.Generator) -> Ints:
        """One list for each user. Row n of `candidates` belongs to `users[n]`."""
        lists = np.empty((len(users), k), np.int32)
        unseen = self.falls_back(users)
        lists[~unseen] = self._ranker.rank(self.model.score, users[~unseen], candidates[~unseen], k, rng)
        if unseen.any():
            query = (self._fallback_scorer(), users[unseen], candidates[unseen], k)
            lists[unseen] = self._ranker.rank(*query, rng) if self._ranks_the_unseen else top_items(*query).items
        return lists

    def _fallback_scorer(self) -> Scorer:
        return lambda users: np.tile(self._fallback_scores, (len(users), 1))

    def _mean_user(self) -> Floats:
        seen, n_items = np.flatnonzero(self._seen), len(self.training_counts)
        sums = [self.model.score(seen[rows]).sum(axis=0) for rows in blocks(len(seen), n_items)]
        return np.sum(sums, axis=0) / len(seen)
