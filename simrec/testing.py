"""Contracts: checks that every model, ranker, metric, choice rule and audience must pass, simrec's own included.

Call one from a test of your plug-in. Each takes what a scenario would name, or the class or function itself, and its
settings. It raises AssertionError, with the rule that was broken.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from simrec.audience import AudiencePlugin, AudienceSettings, Shown
from simrec.core import plugins
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.data import Events, Features, Groups
from simrec.metrics import Lists
from simrec.models import Model, Training
from simrec.rankers import RankerContext
from simrec.ranking import Candidates, History, Holdout, Query, rank_discounts
from simrec.scenario import Scenario, load_scenario

_N_USERS = 200
_N_NEW_USERS = 20
_N_ITEMS = 40
_K = 5
_FIRST_TIME = 1_704_067_200  # 1 January 2024
_DAY = 86_400
_WEEK = 7 * _DAY
_ITEM_IDS = tuple(f"item {number}" for number in range(_N_ITEMS))


def check_model(model: Any, **settings: Any) -> None:
    """Check a model, by fitting it to a small log with dates and updating it on the same log a week later.

    The log has an item that nobody has consumed, a user who has consumed all others, and one who has consumed none.
    Queries have times and the users' recent events. The model must give a finite score for each row and item, take
    its random numbers from `training.rng`, score new users after an update, and survive being copied and pickled.

    Args:
        model: The model's class, its dotted path, or the name of a built-in model.
        **settings: The model's keys, as a scenario would give them. A list is one value here, and not a sweep.

    Raises:
        AssertionError: The model broke a rule, or raised an error.
    """
    with _checked_scenario({"model": _named(model, settings)}) as scenario:
        (policy,) = scenario.policies.values()
        first = policy.model.build()
        first.fit(_training(scenario))
        second = policy.model.build()
        second.fit(_training(scenario))
        _check_scores(first, second, _query(_training(scenario).events))
        _check_update(first, scenario)


def _check_scores(model: Model, twin: Model, query: Query) -> None:
    """Check the scores of a model, given a twin that was fitted in the same way."""
    scores = model.score(query)
    _require(scores.shape == (_N_USERS, _N_ITEMS) and np.isfinite(scores).all(), "scores are users x items numbers")
    _require(np.array_equal(scores, twin.score(query)), "all randomness comes from training.rng")
    is_deterministic = np.array_equal(scores, model.score(query))
    if is_deterministic:
        rows = np.arange(_N_USERS)[::-3]
        agree = np.allclose(model.score(query[rows]), scores[rows], rtol=1e-3, atol=1e-4)
        _require(agree, "row n of the scores belongs to users[n]")
    model.score(query)[:] = np.nan
    _require(np.isfinite(model.score(query)).all(), "the scores may be overwritten")


def _check_update(model: Model, scenario: Scenario) -> None:
    """Check that a fitted model, its copy and its pickle all continue alike on a log that has grown."""
    twins = (model, copy.deepcopy(model), cloudpickle.loads(cloudpickle.dumps(model)))
    for twin in twins:
        twin.update(_training(scenario, grown=True), epochs=1)
    query = _query(_training(scenario, grown=True).events)
    scores = [twin.score(query) for twin in twins]
    _require(scores[0].shape == (_N_USERS + _N_NEW_USERS, _N_ITEMS), "new users get scores")
    _require(all(np.array_equal(scores[0], each) for each in scores), "a copy continues as the original does")


def check_ranker(ranker: Any, **settings: Any) -> None:
    """Check a ranker, by giving it tied scores for users with many, few and no candidates.

    Queries have times and the users' recent events. Each list must hold distinct candidates, and the same generator
    must give the same lists.

    Args:
        ranker: The ranker's class, its dotted path, or the name of a built-in ranker.
        **settings: The ranker's keys, as a scenario would give them. A list is one value here, and not a sweep.

    Raises:
        AssertionError: The ranker broke a rule, or raised an error.
    """
    with _checked_scenario({"model": "mostpop", "ranker": _named(ranker, settings)}) as scenario:
        (policy,) = scenario.policies.values()
        events = _training(scenario).events
        scores = np.random.default_rng(0).integers(20, size=(_N_USERS, _N_ITEMS)).astype(np.float32)
        usual = _query(events)
        most_items = np.arange(2, _N_ITEMS)
        candidates = usual.candidates.without(np.full(len(most_items), 2), most_items)  # user 2 has at most two left
        query = Query(usual.users, candidates, usual.history)

        def scorer(block: Query) -> Floats:
            return scores[block.users]

        def make_lists() -> Ints:
            rng = np.random.default_rng(1)
            built = policy.ranker.build()
            built.receive(RankerContext(_ITEM_IDS, events.item_rates(), _training(scenario).groups, None, {}))
            built.observe(events)
            built.tune(scorer, Holdout.of(events[::5], candidates, _K, usual.history), rng)
            return built.rank(scorer, query, _K, rng)

        lists = make_lists()
        _require(np.array_equal(lists, make_lists()), "all randomness comes from rng")
        for row, hidden in zip(lists, candidates.hidden.toarray(), strict=True):
            items = row[row != NO_ITEM]
            _require(len(set(items)) == len(items) and not hidden[items].any(), "a list holds distinct candidates")


def check_metric(metric: Any, **settings: Any) -> None:
    """Check a metric, by measuring full, short and empty lists, and those of users who want no item.

    The metric must return one number or None, and the same one for the same lists.

    Args:
        metric: The metric's function, or its dotted path.
        **settings: The metric's keys, as a scenario would give them.

    Raises:
        AssertionError: The metric broke a rule, or raised an error.
    """
    with _checked_scenario({"model": "mostpop"}, metrics={"checked": {"name": metric, **settings}}) as scenario:
        events = _training(scenario).events
        measure = scenario.metrics["checked"].measure
        short = _short_lists()
        full = np.tile(short[_K], (_N_USERS, 1))
        consumed = events.pairs()
        nothing = events[:0].pairs()
        for items, wanted in ((full, consumed), (short, consumed), (full, nothing)):
            lists = Lists(items, wanted, events.item_counts(), _ITEM_IDS)
            _require(np.array_equal(measure(lists), measure(lists), equal_nan=True), "it uses no chance")


def check_choice(rule: Any, **settings: Any) -> None:
    """Check a choice rule, by showing it full, short and empty lists of unattractive and of attractive items.

    The rule must take more items as attraction rises, use only the generator that it is given, and keep no state.

    Args:
        rule: The rule's class, or its dotted path.
        **settings: The rule's keys, as a scenario would give them.

    Raises:
        AssertionError: The choice rule broke a rule of this contract, or raised an error.
    """
    with _checked_scenario({"model": "mostpop"}, world={"choice": {"name": rule, **settings}}) as scenario:
        lists = _short_lists()
        choose = scenario.world.click_model()
        assert choose

        def taken(attraction: float) -> Bools:
            attractions = attraction * (lists != NO_ITEM)
            no_slots = np.zeros(lists.shape, bool)
            shown = Shown(np.arange(_N_USERS), lists, attractions, rank_discounts(_K), no_slots)
            return choose(shown, np.random.default_rng(0))

        _require(
            np.array_equal(taken(0.5), taken(0.5)), "all randomness comes from rng, and nothing is kept between calls"
        )
        _require(taken(0.001).sum() < taken(0.9).sum(), "more is taken as attraction rises")


def check_audience(audience: Any, **settings: Any) -> None:
    """Check an audience, by beginning it twice and asking for its appeal and its visits.

    The same generators must give the same answers, also from a copy, and each row of appeal must belong to its user.

    Args:
        audience: The audience's class, or its dotted path.
        **settings: The audience's keys, as a scenario would give them.

    Raises:
        AssertionError: The audience broke a rule, or raised an error.
    """
    with _as_assertions():
        world = AudienceSettings.model_validate({"audience": {"name": audience, **settings}})
    assert world.audience
    with _as_assertions(), plugins.loaded({"world.audience": world.audience}, [Path.cwd()]):
        first = AudiencePlugin(world.audience)
        second = AudiencePlugin(world.audience)
        first.begin(np.random.default_rng(0))
        second.begin(np.random.default_rng(0))
        copied = copy.deepcopy(first)
        agents = np.arange(min(first.n_users, _N_USERS))[:, None]

        def answers(plugin: AudiencePlugin) -> list[Any]:
            arrays = [plugin.of(agents), plugin.visits(1, np.random.default_rng(1)), plugin.arrivals, plugin.clusters]
            return [np.asarray(array).tolist() for array in arrays]

        _require(answers(first) == answers(second) == answers(copied), "all randomness comes from rng")
        _require(np.allclose(first.of(agents[::-3]), first.of(agents)[::-3]), "row n of the appeal belongs to users[n]")


def _query(events: Events) -> Query:
    """Return a query for every user, a day after the log's last event."""
    assert events.times is not None
    candidates = Candidates.unconsumed(events).at(events.times.max() + _DAY)
    return Query(np.arange(events.n_users), candidates, History.of(events))


def _short_lists() -> Ints:
    """Return a list for each user. Their lengths go from 0 to _K, over and over."""
    users = np.arange(_N_USERS)[:, None]
    slots = np.arange(_K)
    lengths = users % (_K + 1)
    return np.where(slots < lengths, (users + slots) % _N_ITEMS, NO_ITEM)


def _named(name: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Return a scenario's mapping for a model or ranker. Each list is put inside another, so that it is no sweep."""
    values = {key: [value] if isinstance(value, list | tuple) else value for key, value in settings.items()}
    return {"name": name} | values


@contextmanager
def _checked_scenario(policy: dict[str, Any], **sections: Any) -> Iterator[Scenario]:
    """Yield a scenario with this one policy, while its plug-ins are loaded and errors are turned into assertions."""
    with _as_assertions():
        scenario = load_scenario({"data": {"source": "psm-like"}, "policies": {"checked": policy}, **sections})
        with plugins.loaded(scenario.plugins, [Path.cwd()]), threadpool_limits(1):
            yield scenario


@contextmanager
def _as_assertions() -> Iterator[None]:
    """Raise simrec's errors about input and plug-ins as AssertionError, which test runners report as failures."""
    try:
        yield
    except InputError as error:
        raise AssertionError(str(error)) from error


def _require(holds: bool | np.bool_, rule: str) -> None:
    if not holds:
        raise AssertionError(f"Broken: {rule}.")


def _training(scenario: Scenario, grown: bool = False) -> Training:
    """Return what a model gets in round 1, or in round 2, once the log has `grown` by a week and by new users."""
    rng = np.random.default_rng(0)
    n_users = _N_USERS + _N_NEW_USERS
    consumed = rng.random((n_users, _N_ITEMS)) < np.linspace(0.4, 0, _N_ITEMS)
    consumed[0, :-1] = True
    consumed[1] = False
    users, items = rng.permutation(np.argwhere(consumed)).T

    # The first user must have had all of their items before round 1.
    is_late = (users >= _N_USERS) | ((users > 0) & (rng.random(len(users)) < 0.1))
    weeks = np.where(is_late, rng.uniform(10, 11, len(users)), rng.uniform(0, 10, len(users)))
    events = Events(users, items, n_users, _N_ITEMS, times=_FIRST_TIME + _WEEK * weeks)
    events = events if grown else replace(events[~is_late], n_users=_N_USERS)
    events = events[np.argsort(np.asarray(events.times))]

    groups = Groups(("first", "second"), np.arange(_N_ITEMS)[:, None] % 2 == np.arange(2))
    traits = consumed[: events.n_users, :2]
    features = Features(
        {name: sparse.csr_array(traits, dtype=np.float32) for name in scenario.feature_columns("user")},
        {name: sparse.csr_array(groups.members, dtype=np.float32) for name in scenario.feature_columns("item")},
        _ITEM_IDS,
    )
    return Training(events, groups, np.random.default_rng(0), features=features, round=2 if grown else 1)
