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
    Memory,
    PluginRankerSettings,
    Ranker,
    RankerContext,
    RankerSettings,
    Rules,
    RuleSettings,
    TopKSettings,
    Tuning,
)
from simrec.ranking import History, Query, RememberedRankings, Scorer, SharedRanking


def _read_fallback(given: Any) -> Any:
    """Validate a policy's `fallback`, and turn a mapping into MostPop's settings."""
    if isinstance(given, MostPopSettings) or given in ("mostpop", "mean_user"):
        return given
    if not isinstance(given, dict) or given.get("name") != "mostpop":
        raise mistake(f"should be 'mostpop', 'mean_user' or like {{name: mostpop, window: 7d}}; found {given!r}.")
    return MostPopSettings.model_validate(given)


class PolicySettings(Settings):
    """A policy is one way of recommending: a model scores the items, and a ranker turns the scores into lists."""

    model: Annotated[SerializeAsAny[ModelSettings], by_name("model", MODELS, PluginModelSettings.for_name)]
    """The model that scores the items. Give the name of a built-in model, such as `fm`, or the dotted path of a
    plug-in. To change its settings, give a mapping with its `name`, such as `{name: fm, dim: 32}`."""
    ranker: Annotated[SerializeAsAny[RankerSettings], by_name("ranker", RANKERS, PluginRankerSettings.for_name)] = (
        TopKSettings()
    )
    """The ranker that turns the scores into lists. Like the model, it is a name, the dotted path of a plug-in, or a
    mapping with a `name` and settings, such as `{name: gumbel, pool: 50}`."""
    fallback: Annotated[Literal["mostpop", "mean_user"] | MostPopSettings, BeforeValidator(_read_fallback)] = "mostpop"
    """What a user with no training events gets. `mostpop` lists the most popular items, and
    `{name: mostpop, window: 7d}` those of a recent window. `mean_user` puts the mean of all users' scores through the
    policy's ranker."""
    rules: RuleSettings | None = None
    """Editorial rules for every list: pinned items, blocked items, and quotas for item groups."""

    @property
    def parts(self) -> tuple["PolicySettings", ...]:
        """The plain policies of which this one is made: itself, or a page's rows."""
        return (self,)

    @property
    def layout(self) -> tuple[int, ...]:
        """The length of each row of a page. A plain list has none."""
        return ()

    @property
    def needs_validation(self) -> bool:
        """Whether a ranker is tuned on validation events."""
        return any(part.ranker.needs_validation for part in self.parts)

    @property
    def is_stochastic(self) -> bool:
        """Whether the same request may get another list."""
        return any(part.model.is_random or part.ranker.lists != "fixed" for part in self.parts)

    @property
    def window(self) -> str | None:
        """The window of recent time that the policy's MostPop counts, as its model or else as its fallback."""
        return next((each.window for each in self._mostpops if each.window), None)

    @property
    def recency(self) -> str | None:
        """That window, or else the half-life of the policy's MostPop. None means that it ignores the events' ages."""
        return self.window or next((each.half_life for each in self._mostpops if each.half_life), None)

    @property
    def _mostpops(self) -> list[MostPopSettings]:
        return [
            each for part in self.parts for each in (part.model, part.fallback) if isinstance(each, MostPopSettings)
        ]

    @property
    def knows_propensities(self) -> bool:
        """Whether the probability of each item in each slot can be computed."""
        if self.model.is_random:
            return not self.rules and self.ranker.name in ("topk", "gumbel", "epsilon")
        return self.ranker.lists == "fixed" or (self.ranker.lists == "drawn" and not self.rules)

    def build(
        self, model: Model, training: Training, seen: Bools | None = None, memory: Memory | None = None
    ) -> "Policy":
        """Return the policy that serves from this fitted model. The arguments are those of `Policy`."""
        return Policy(self, model, training, seen, memory)


def training_for(model: Model, training: Training) -> Training:
    """Return what the model is fitted to. Too few validation users are left out, so that they stop no fit early."""
    if training.validation and not training.validation.can_tune:
        training = replace(training, validation=None)
    return training.as_seen_by(model)


class _Fallback(NamedTuple):
    """The ranker and scorer for the users whom the model has not seen."""

    ranker: Ranker
    scorer: Scorer


class Policy:
    """A policy makes lists from a model that has just been trained. Several policies may share one model.

    Attributes:
        settings: The policy's keys in the scenario.
        model: The trained model.
        popularity: The items' popularity in the training events.
        tuning: The values that were chosen on validation events, by name.
    """

    def __init__(
        self,
        settings: PolicySettings,
        model: Model,
        training: Training,
        seen: Bools | None = None,
        memory: Memory | None = None,
    ) -> None:
        """Build the ranker, the rules and the fallback, and tune the ranker.

        Args:
            settings: The policy's keys in the scenario.
            model: A model that has been fitted.
            training: The events that it was fitted to, with any anonymous events and validation events.
            seen: A mask of the users whom the model knows. By default they are those with a training event.
            memory: What the ranker kept from earlier rounds. It adds to that.
        """
        events = training.events
        self.settings = settings
        self.model = model
        self.popularity = Popularity.of(events)
        self._seen = events.signed_in().user_counts() > 0 if seen is None else seen
        self._rules = Rules(settings.rules, training.item_ids, training.groups) if settings.rules else None
        self._ranker = settings.ranker.build()
        memory = {} if memory is None else memory
        self._ranker.receive(
            RankerContext(training.item_ids, self.popularity.rates, training.groups, training.providers, memory)
        )
        self._ranker.observe(events.signed_in())
        self._scorer = model.scorer(events.n_items)
        self._fallback = self._fallback_for(training)
        self.tuning = self._tune(training)

    def _tune(self, training: Training) -> Tuning:
        """Tune the ranker, and return all that it and the model chose on validation events."""
        validation = training.validation
        if validation and self._rules:
            validation = replace(validation, query=self._rules.for_ranker(validation.query))
        return self.model.tuned | self._ranker.tune(self._scorer, validation, training.rng)

    def adapt(self, query: Query, k: int) -> None:
        """Show the ranker a request of everyone who is about to be served, if its lists depend on that."""
        if self.settings.ranker.adapts:
            query = query[~self.falls_back(query)]
            n_free = k - (len(self._rules.pinned) if self._rules else 0)
            self.tuning |= self._ranker.adapt(
                self._scorer, self._rules.for_ranker(query) if self._rules else query, max(n_free, 1)
            )

    def remember_rankings(self, users: Ints) -> None:
        """Cache these users' rankings from now on, where the scores allow it.

        The caller promises to ask only for these users, all at one time, and that their candidates only grow fewer.
        """
        if self.model.scores_depend_on_user_alone:
            is_shared = not self.model.personal
            self._scorer = SharedRanking(self._scorer) if is_shared else RememberedRankings(self._scorer, users)
        self._fallback = self._fallback._replace(scorer=SharedRanking(self._fallback.scorer))

    def falls_back(self, query: Query) -> Bools:
        """Return which rows get the fallback: the model has not seen the user, or needs an earlier event of theirs."""
        unseen = ~self._seen[query.users] & (self.model.personal and not self.model.serves_newcomers)
        if self.model.is_sequential:
            unseen |= query.recent_events(1).items[:, 0] == NO_ITEM
        return unseen

    def lists(self, query: Query, k: int, rng: np.random.Generator) -> Ints:
        """Make a list for each row of a query.

        Args:
            query: The user, time and candidates of each row.
            k: The length of a list.
            rng: The source of the ranker's random numbers.

        Returns:
            A rows x k array of items, with NO_ITEM in the slots that no candidate can fill.
        """
        unseen = self.falls_back(query)
        if not unseen.any():
            return self._rank(self._ranker, self._scorer, query, k, rng)
        lists = np.empty((len(query), k), np.int32)
        lists[~unseen] = self._rank(self._ranker, self._scorer, query[~unseen], k, rng)
        lists[unseen] = self._rank(self._fallback.ranker, self._fallback.scorer, query[unseen], k, rng)
        return lists

    def scores(self, query: Query, lists: Ints) -> Floats:
        """Return the score of each listed item, by the model or by the fallback. A random model's are NaN."""
        scores = np.full(lists.shape, np.nan, np.float32)
        unseen = self.falls_back(query)
        for is_own, scorer in ((~unseen, self._scorer), (unseen, self._fallback.scorer)):
            rows = np.flatnonzero(is_own & (not self.settings.model.is_random))
            own = query[rows]
            for block in blocks(len(rows), query.n_items):
                scores[rows[block]] = np.take_along_axis(scorer(own[block]), lists[rows[block]], axis=1)
        return scores

    def propensities(self, query: Query, lists: Ints) -> Floats:
        """Return the probability that this policy shows each item of `lists` in that slot.

        Args:
            query: The user, time and candidates of each row.
            lists: A rows x k array of items, which another policy may have made.

        Returns:
            A rows x k array, with 0 for empty slots. It is all NaN unless `settings.knows_propensities`.
        """
        is_filled = lists != NO_ITEM
        if not self.settings.knows_propensities:
            return np.full(lists.shape, np.nan)
        if self.settings.model.is_random:
            return is_filled / np.maximum(query.candidates.sizes(), 1)[:, None]
        propensities = np.zeros(lists.shape)
        unseen = self.falls_back(query)
        routes = ((~unseen, self._ranker, self._scorer), (unseen, self._fallback.ranker, self._fallback.scorer))
        for rows, ranker, scorer in routes:
            if ranker is self._ranker and self.settings.ranker.lists == "drawn":
                propensities[rows] = ranker.propensities(scorer, query[rows], lists[rows])
            else:
                own_lists = self._rank(ranker, scorer, query[rows], lists.shape[1], np.random.default_rng(0))
                propensities[rows] = own_lists == lists[rows]
        return propensities * is_filled

    def _rank(self, ranker: Ranker, scorer: Scorer, query: Query, k: int, rng: np.random.Generator) -> Ints:
        """Return the lists of the policy's own ranker or of its fallback's, after the editorial rules."""
        rules = self._rules
        if not rules:
            return ranker.rank(scorer, query, k, rng)
        depth = self.settings.ranker.depth(k) if rules.settings.quotas and ranker is self._ranker else k
        ranked = ranker.rank(scorer, rules.for_ranker(query), depth, rng)
        return rules.apply(ranked, scorer, query, k)

    def _fallback_for(self, training: Training) -> _Fallback:
        """Build the fallback. If the model has seen nobody, there is no mean user, and MostPop takes its place."""
        fallback = self.settings.fallback
        seen = np.flatnonzero(self._seen)
        if fallback == "mean_user" and len(seen):
            everyone = Query.for_users(seen, training.events.n_items, History.of(training.events))
            sums = [self._scorer(everyone[rows]).sum(axis=0) for rows in blocks(len(seen), everyone.n_items)]
            mean = np.sum(sums, axis=0) / len(seen)
            return _Fallback(self._ranker, lambda query: np.tile(mean, (len(query), 1)))
        mostpop = (fallback if isinstance(fallback, MostPopSettings) else MostPopSettings()).build()
        mostpop.fit(training)
        return _Fallback(TopKSettings().build(), mostpop.score)
