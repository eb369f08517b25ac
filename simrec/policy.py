"""A policy: a model, a ranker, editorial rules, and what users get whom the model has not seen."""

from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple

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
from simrec.ranking import History, Query, Scorer, remembering, widened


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
        if self.model.is_random:
            return not self.rules and self.ranker.name in ("topk", "gumbel", "epsilon")
        return self.ranker.lists == "fixed" or (self.ranker.lists == "drawn" and not self.rules)


def training_for(model: Model, training: Training) -> Training:
    """Return what the model is fitted to. Too few validation users are left out, so that they stop no fit early."""
    if training.validation and not training.validation.can_tune:
        training = replace(training, validation=None)
    return training.as_seen_by(model)


class _Fallback(NamedTuple):
    """What serves the users whom the model has not seen."""

    ranker: Ranker
    scorer: Scorer
    is_static: bool
    """Whether its scores stay the same throughout a round."""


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
        self._scorer = widened(model.score, events.n_items)
        self._fallback = self._fallback_for(training)
        validation = training.validation
        if validation and self._rules:
            validation = replace(validation, query=self._rules.for_ranker(validation.query))
        self.tuning: Tuning = {
            "epoch_kept": model.epoch_kept,
            **self._ranker.tune(self._scorer, validation, training.rng),
        }
        if settings.ranker.needs_validation and validation and not validation.can_tune:
            self.tuning["untuned_temperature"] = True

    def remember_rankings(self, users: Ints) -> None:
        """From now on only these users are served, all at one moment, and their candidates only grow fewer."""
        if self.model.scores_depend_on_user_alone:
            self._scorer = remembering(self._scorer, users)
        if self._fallback.is_static:
            self._fallback = self._fallback._replace(scorer=remembering(self._fallback.scorer, users))

    def falls_back(self, users: Ints) -> Bools:
        return ~self._seen[users] & self.model.personal

    def lists(self, query: Query, k: int, rng: np.random.Generator) -> Ints:
        """Return a list of k items for each row of the query, which ends in NO_ITEM where candidates run out."""
        lists = np.empty((len(query), k), np.int32)
        unseen = self.falls_back(query.users)
        lists[~unseen] = self._rank(self._ranker, self._scorer, query[~unseen], k, rng)
        if unseen.any():
            lists[unseen] = self._rank(self._fallback.ranker, self._fallback.scorer, query[unseen], k, rng)
        return lists

    def propensities(self, query: Query, lists: Ints) -> Floats:
        """Return, for each slot of `lists`, the probability that this policy shows that item there."""
        is_filled = lists != NO_ITEM
        if not self.settings.knows_propensities:
            return np.full(lists.shape, np.nan)
        if self.settings.model.is_random:
            return is_filled / np.maximum(query.candidates.sizes(), 1)[:, None]
        propensities = np.zeros(lists.shape)
        unseen = self.falls_back(query.users)
        routes = ((~unseen, self._ranker, self._scorer), (unseen, self._fallback.ranker, self._fallback.scorer))
        for rows, ranker, scorer in routes:
            if ranker is self._ranker and self.settings.ranker.lists == "drawn":
                propensities[rows] = ranker.propensities(scorer, query[rows], lists[rows])
            else:
                own_lists = self._rank(ranker, scorer, query[rows], lists.shape[1], np.random.default_rng(0))
                propensities[rows] = own_lists == lists[rows]
        return propensities * is_filled

    def _rank(self, ranker: Ranker, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        rules = self._rules
        if not rules:
            return ranker.rank(scorer, query, k, rng)
        depth = self.settings.ranker.depth(k) if rules.settings.quotas and ranker is self._ranker else k
        ranked = ranker.rank(scorer, rules.for_ranker(query), depth, rng)
        return rules.apply(ranked, scorer, query, k)

    def _fallback_for(self, training: Training) -> _Fallback:
        fallback = self.settings.fallback
        seen = np.flatnonzero(self._seen)
        if fallback == "mean_user" and len(seen):
            everyone = Query.for_users(seen, training.events.n_items, History.of(training.events))
            sums = [self._scorer(everyone[rows]).sum(axis=0) for rows in blocks(len(seen), everyone.n_items)]
            mean = np.sum(sums, axis=0) / len(seen)
            return _Fallback(self._ranker, lambda query: np.tile(mean, (len(query), 1)), is_static=True)
        mostpop = (fallback if isinstance(fallback, MostPopSettings) else MostPopSettings()).build()
        mostpop.fit(training)
        return _Fallback(TopKSettings().build(), mostpop.score, mostpop.scores_depend_on_user_alone)
