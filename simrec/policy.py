"""A policy: a model, a ranker, editorial rules, and what users get whom the model has not seen."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints, blocks
from simrec.core.settings import Settings, by_name, mistake
from simrec.metrics import Popularity
from simrec.models import MODELS, Model, ModelSettings, MostPopSettings, PluginModelSettings, Training
from simrec.rankers import (
    RANKERS,
    PluginRankerSettings,
    Ranker,
    RankerSettings,
    Rules,
    RuleSettings,
    TopKSettings,
    Tuning,
)
from simrec.ranking import Candidates, Scorer, remembering, widened


def _fallback(given: Any) -> Any:
    if isinstance(given, MostPopSettings) or given in ("mostpop", "mean_user"):
        return given
    if not isinstance(given, dict) or given.get("name") != "mostpop":
        raise mistake(f"should be 'mostpop', 'mean_user' or like {{name: mostpop, window: 7d}}; found {given!r}.")
    return MostPopSettings.model_validate(given)


class PolicySettings(Settings):
    model: Annotated[SerializeAsAny[ModelSettings], by_name("model", MODELS, PluginModelSettings.for_name)]
    ranker: Annotated[SerializeAsAny[RankerSettings], by_name("ranker", RANKERS, PluginRankerSettings.for_name)] = (
        TopKSettings()
    )
    fallback: Annotated[Literal["mostpop", "mean_user"] | MostPopSettings, BeforeValidator(_fallback)] = "mostpop"
    rules: RuleSettings | None = None

    @property
    def window(self) -> str | None:
        """Of the recent time that its MostPop counts, as its model or else as its fallback."""
        windows = (part.window for part in (self.model, self.fallback) if isinstance(part, MostPopSettings))
        return next(filter(None, windows), None)

    @property
    def knows_propensities(self) -> bool:
        """Whether the probability of each item in each slot can be computed."""
        if self.model.name == "random":
            return not self.rules and self.ranker.name in ("topk", "gumbel", "epsilon")
        return self.ranker.lists == "fixed" or (self.ranker.lists == "drawn" and not self.rules)


def training_for(model: Model, training: Training) -> Training:
    """Return what the model is fitted to. Too few validation users are left out, so that they stop no fit early."""
    if training.validation and not training.validation.can_tune:
        training = replace(training, validation=None)
    return training.as_seen_by(model)


class Policy:
    """Serves lists from a model that has just been trained. Policies may share one model."""

    def __init__(
        self,
        settings: PolicySettings,
        model: Model,
        training: Training,
        seen: Bools | None = None,
    ) -> None:
        """`seen` marks the users whom the model knows, where those are more than the users of `training`."""
        self.settings, self.model, events = settings, model, training.events
        self.popularity = Popularity.of(events)
        self._seen = events.signed_in().user_counts() > 0 if seen is None else seen
        self._rules = settings.rules and Rules(settings.rules, training.item_ids, training.groups)
        self._ranker = settings.ranker.build()
        self._ranker.observe(events.signed_in())
        self._scorer = widened(model.scorer, events.n_items)
        self._fallback = self._fallback_for(training)
        validation = training.validation
        if validation and self._rules:
            validation = replace(validation, candidates=self._rules.for_ranker(validation.candidates))
        self.tuning: Tuning = {
            "epoch_kept": model.epoch_kept,
            **self._ranker.tune(self._scorer, validation, training.rng),
        }
        if settings.ranker.needs_validation and validation and not validation.can_tune:
            self.tuning["untuned_temperature"] = True

    def remember_rankings(self, users: Ints) -> None:
        """From now on only these users are served, all at one moment, and their candidates only grow fewer."""
        if self.model.scores_are_fixed:
            self._scorer = remembering(self._scorer, users)
        self._fallback = self._fallback[0], remembering(self._fallback[1], users)

    def falls_back(self, users: Ints) -> Bools:
        return ~self._seen[users] & self.model.personal

    def lists(self, users: Ints, candidates: Candidates, k: int, rng: np.random.Generator) -> Ints:
        """One list for each user. Row n of `candidates` belongs to `users[n]`."""
        lists = np.empty((len(users), k), np.int32)
        unseen = self.falls_back(users)
        lists[~unseen] = self._rank(self._ranker, self._scorer, users[~unseen], candidates[~unseen], k, rng)
        if unseen.any():
            lists[unseen] = self._rank(*self._fallback, users[unseen], candidates[unseen], k, rng)
        return lists

    def chances(self, users: Ints, candidates: Candidates, lists: Ints) -> Floats:
        """For each slot of `lists`, the probability that this policy shows that item there."""
        settings, is_filled = self.settings, lists != NO_ITEM
        if not settings.knows_propensities:
            return np.full(lists.shape, np.nan)
        if settings.model.name == "random":
            return is_filled / np.maximum(candidates.sizes(), 1)[:, None]
        chances, unseen = np.zeros(lists.shape), self.falls_back(users)
        for rows, (ranker, scorer) in ((~unseen, (self._ranker, self._scorer)), (unseen, self._fallback)):
            given = scorer, users[rows], candidates[rows]
            if ranker is self._ranker and settings.ranker.lists == "drawn":
                chances[rows] = ranker.chances(*given, lists[rows])
            else:
                chances[rows] = self._rank(ranker, *given, lists.shape[1], np.random.default_rng(0)) == lists[rows]
        return chances * is_filled

    def _rank(
        self, ranker: Ranker, scorer: Scorer, users: Ints, candidates: Candidates, k: int, rng: np.random.Generator
    ) -> Ints:
        if not (rules := self._rules):
            return ranker.rank(scorer, users, candidates, k, rng)
        depth = self.settings.ranker.depth(k) if rules.settings.quotas and ranker is self._ranker else k
        ranked = ranker.rank(scorer, users, rules.for_ranker(candidates), depth, rng)
        return rules.apply(ranked, scorer, users, candidates, k)

    def _fallback_for(self, training: Training) -> tuple[Ranker, Scorer]:
        fallback, seen = self.settings.fallback, np.flatnonzero(self._seen)
        if fallback == "mean_user" and len(seen):
            sums = [self._scorer(seen[rows]).sum(axis=0) for rows in blocks(len(seen), training.events.n_items)]
            mean = np.sum(sums, axis=0) / len(seen)
            return self._ranker, lambda users: np.tile(mean, (len(users), 1))
        mostpop = (fallback if isinstance(fallback, MostPopSettings) else MostPopSettings()).build()
        mostpop.fit(training)
        return TopKSettings().build(), mostpop.scorer
