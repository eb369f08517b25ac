"""The models of Cornac and irspack by dotted path, which also give independent answers for simrec's own."""

import sys

import numpy as np
import pytest
from helpers import events_of, groups_of, scores_of, two_camps

from simrec.models import MODELS, PluginModelSettings, Training
from simrec.ranking import History, Query
from simrec.testing import check_model

EVENTS = events_of(two_camps(100), 61)


def fitted(settings, events=EVENTS, seed=0):
    model = settings.build()
    model.fit(Training(events, groups_of([0], n_items=events.n_items), np.random.default_rng(seed)))
    return model


def all_scores(settings, seed=0):
    return scores_of(fitted(settings, seed=seed), range(100), 61)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cornac.models.BPR", {"max_iter": 2}),
        ("cornac.models.SPop", {}),
        ("irspack.IALSRecommender", {"train_epochs": 2}),
        ("irspack.RP3betaRecommender", {}),
    ],
)
def test_a_librarys_model_passes_the_contract_in_silence(name, options, capsys):
    check_model(name, **options)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "options"),
    [("cornac.models.EASE", {"lamb": 7, "posB": False}), ("irspack.DenseSLIMRecommender", {"reg": 7})],
)
def test_ease_scores_as_the_libraries_do(name, options):
    theirs = all_scores(PluginModelSettings(name=name, **options))
    np.testing.assert_allclose(all_scores(MODELS["ease"](l2=7)), theirs, atol=1e-5)


@pytest.mark.parametrize("name", ["cornac.models.MostPop", "irspack.TopPopRecommender"])
def test_mostpop_counts_as_the_libraries_do(name):
    theirs = all_scores(PluginModelSettings(name=name))
    np.testing.assert_allclose(np.expm1(all_scores(MODELS["mostpop"]())), theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "seed_key"), [("cornac.models.BPR", "seed"), ("irspack.IALSRecommender", "random_seed")]
)
def test_the_seed_comes_from_the_run_unless_the_scenario_gives_one(name, seed_key):
    assert not np.array_equal(*(all_scores(PluginModelSettings(name=name), seed) for seed in (0, 1)))
    assert np.array_equal(*(all_scores(PluginModelSettings(name=name, **{seed_key: 3}), seed) for seed in (0, 1)))


def test_a_model_that_draws_from_the_global_generator_is_repeatable_and_leaves_it_alone(monkeypatch):
    def fit(model, _):
        drawn = np.random.rand(61)  # noqa: NPY002
        model.score = lambda _: drawn

    monkeypatch.setattr("cornac.models.MostPop.fit", fit)
    settings = PluginModelSettings(name="cornac.models.MostPop")
    before = np.random.get_state()  # noqa: NPY002
    np.testing.assert_array_equal(all_scores(settings), all_scores(settings))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_cornacs_sequential_models_get_the_history_oldest_first_with_the_present_round(monkeypatch):
    monkeypatch.setattr("cornac.models.SPop.score", lambda _, user, history_items: [user, *history_items])
    events = events_of([[0, 1, 2, 3], [3, 0]], 4)
    history = History.of(events).followed_by(np.array([1]), np.array([2]), 0.0)
    model = fitted(PluginModelSettings(name="cornac.models.SPop"), events)
    assert model.score(Query.for_users(np.array([1]), 4, history)).tolist() == [[1, 3, 0, 2]]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("cornac.models.BPR", {"factors": 3}, "being made.*unexpected keyword argument 'factors'"),
        ("irspack.IALSRecommender", {"factors": 3}, "being made.*unexpected keyword argument 'factors'"),
        ("cornac.models.GPTop", {}, "learns from baskets"),
    ],
)
def test_mistakes_are_reported_before_the_run(name, options, message):
    with pytest.raises(AssertionError, match=message):
        check_model(name, **options)


@pytest.mark.parametrize("library", ["cornac", "implicit", "irspack"])
def test_a_missing_library_names_its_extra(library, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(AssertionError, match=rf"pip install 'simrec\[{library}\]'"):
        check_model(f"{library}.Model")
