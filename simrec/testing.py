"""The contracts that every kind of plug-in must pass, simrec's own included.

Each function takes what a scenario would name, or the class or function itself, and its settings. It raises
AssertionError, with the rule that was broken.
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
from simrec.ranking import Candidates, History, Holdout, Query, rank_discounts
from simrec.scenario import Scenario, load_scenario

_N_USERS = 200
_N_NEW_USERS = 20
_N_ITEMS = 40
_K = 5
_FIRST_TIME = 1_704_067_200  # 1 January 2024
_WEEK = 7 * 86_400
_ITEM_IDS = tuple(f"item {number}" for number in range(_N_ITEMS))


def check_model(model: Any, **settings: Any) -> None:
    """Fit a model to a small log with dates, and update it on the same log a week later.

    The log has an item that nobody has had, a user who has had all others, and one who has had none.
    """
    with _contract({"model": _named(model, settings)}) as scenario:
        (policy,) = scenario.policies.values()
        query = _query(_training(scenario).events)

        def fitted() -> Model:
            fresh = policy.model.build()
            fresh.fit(_training(scenario))
            return fresh

        first, second = fitted(), fitted()
        scores = first.score(query)
        _require(scores.shape == (_N_USERS, _N_ITEMS) and np.isfinite(scores).all(), "scores are users x items numbers")
        _require(np.array_equal(scores, second.score(query)), "all chance comes from training.rng")
        if np.array_equal(scores, first.score(query)):  # unless its scores are drawn anew each time
            some = first.score(query[np.arange(_N_USERS)[::-3]])
            _require(np.allclose(some, scores[::-3], 1e-3, 1e-4), "row n of the scores belongs to users[n]")
        first.score(query)[:] = np.nan
        _require(np.isfinite(first.score(query)).all(), "the scores may be overwritten")

        twins = (first, copy.deepcopy(first), cloudpickle.loads(cloudpickle.dumps(first)))
        grown = _N_USERS + _N_NEW_USERS
        for twin in twins:
            twin.update(_training(scenario, grown=True), epochs=1)
        later = [twin.score(_query(_training(scenario, grown=True).events)) for twin in twins]
        _require(later[0].shape == (grown, _N_ITEMS), "new users get scores")
        _require(all(np.array_equal(later[0], each) for each in later), "a copy continues as the original does")


def check_ranker(ranker: Any, **settings: Any) -> None:
    """Rank tied scores, for users with many, few and no candidates."""
    with _contract({"model": "mostpop", "ranker": _named(ranker, settings)}) as scenario:
        (policy,) = scenario.policies.values()
        events = _training(scenario).events
        scores = np.random.default_rng(0).integers(20, size=(_N_USERS, _N_ITEMS)).astype(np.float32)
        candidates = Candidates.unconsumed(events).without(np.full(_N_ITEMS - 2, 2), np.arange(2, _N_ITEMS))

        def scorer(query: Query) -> Floats:
            return scores[query.users]

        def lists() -> Ints:
            made, rng = policy.ranker.build(), np.random.default_rng(1)
            made.observe(events)
            made.tune(scorer, Holdout.of(events[::5], candidates, _K), rng)
            return made.rank(scorer, Query(np.arange(_N_USERS), candidates), _K, rng)

        first = lists()
        _require(np.array_equal(first, lists()), "all chance comes from rng")
        for row, hidden in zip(first, candidates.hidden.toarray(), strict=True):
            items = row[row != NO_ITEM]
            _require(len(set(items)) == len(items) and not hidden[items].any(), "a list holds distinct candidates")


def check_metric(metric: Any, **settings: Any) -> None:
    """Measure full lists, short ones and empty ones, of users who may want nothing."""
    with _contract({"model": "mostpop"}, metrics={"checked": {"name": metric, **settings}}) as scenario:
        events = _training(scenario).events
        own = scenario.metrics["checked"]
        short = _short_lists()
        full = np.tile(short[_K], (_N_USERS, 1))
        for items, wanted in ((full, events.pairs()), (short, events.pairs()), (full, events[:0].pairs())):
            lists = Lists(items, wanted, events.item_counts(), _ITEM_IDS)
            _require(np.array_equal(own.measure(lists), own.measure(lists), equal_nan=True), "it uses no chance")


def check_choice(rule: Any, **settings: Any) -> None:
    """Show it full, short and empty lists, of little and of much attraction."""
    with _contract({"model": "mostpop"}, world={"choice": {"name": rule, **settings}}) as scenario:
        lists, choose = _short_lists(), scenario.world.rule()
        assert choose

        def taken(attraction: float) -> Bools:
            shown = Shown(
                np.arange(_N_USERS), lists, attraction * (lists != NO_ITEM), rank_discounts(_K), lists < NO_ITEM
            )
            return choose(shown, np.random.default_rng(0))

        _require(np.array_equal(taken(0.5), taken(0.5)), "all chance comes from rng, and nothing is kept between calls")
        _require(taken(0.001).sum() < taken(0.9).sum(), "more is taken as attraction rises")


def check_audience(audience: Any, **settings: Any) -> None:
    """Begin it twice, and ask for its appeal and its visits."""
    with _as_assertions():
        world = AudienceSettings.model_validate({"audience": {"name": audience, **settings}})
    assert world.audience
    with _as_assertions(), plugins.loaded({"world.audience": world.audience}, [Path.cwd()]):
        first, second = AudiencePlugin(world.audience), AudiencePlugin(world.audience)
        for each in (first, second):
            each.begin(np.random.default_rng(0))
        agents = np.arange(min(first.n_users, _N_USERS))[:, None]
        answers = [
            [each.of(agents), each.visits(1, np.random.default_rng(1)), each.arrivals, each.clusters]
            for each in (first, second, copy.deepcopy(first))
        ]
        plain = [[np.asarray(part).tolist() for part in answer] for answer in answers]
        _require(plain[0] == plain[1] == plain[2], "all chance comes from rng")
        _require(np.allclose(first.of(agents[::-3]), first.of(agents)[::-3]), "row n of the appeal belongs to users[n]")


def _query(events: Events) -> Query:
    """Return a query for every user, a day after the log's last event."""
    assert events.times is not None
    candidates = Candidates.unconsumed(events).at(events.times.max() + _WEEK / 7)
    return Query(np.arange(events.n_users), candidates, History.of(events))


def _short_lists() -> Ints:
    full = (np.arange(_N_USERS)[:, None] + np.arange(_K)) % _N_ITEMS
    return np.where(np.arange(_K) < np.arange(_N_USERS)[:, None] % (_K + 1), full, NO_ITEM)


def _named(part: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """A list is one value here, and no sweep."""
    return {"name": part} | {key: [v] if isinstance(v, list | tuple) else v for key, v in settings.items()}


@contextmanager
def _contract(policy: dict[str, Any], **more: Any) -> Iterator[Scenario]:
    with _as_assertions():
        scenario = load_scenario({"data": {"source": "psm-like"}, "policies": {"checked": policy}, **more})
        with plugins.loaded(scenario.plugins, [Path.cwd()]), threadpool_limits(1):
            yield scenario


@contextmanager
def _as_assertions() -> Iterator[None]:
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
