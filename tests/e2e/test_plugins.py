"""Users' own models, rankers and metrics, and the models of `implicit`."""

import pkgutil
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, groups_of, run, scores_of, small_scenario, two_camps
from plugin_twins import TWINS, twins_scenario
from scipy import sparse

import simrec
from simrec.models import MODELS, Model, PluginModelSettings, Training
from simrec.testing import check_metric, check_model, check_ranker

pytestmark = pytest.mark.usefixtures("few_figures")


def test_an_edited_plug_in_does_not_replace_the_earlier_results(tmp_path, small_log, no_report):
    options = {"overrides": ["simulation=null"], "out": tmp_path / "run", "jobs": 1, "progress": False}
    simrec.run(twins_scenario(tmp_path, small_log), **options)
    with pytest.raises(simrec.InputError, match="--overwrite"):
        simrec.run(twins_scenario(tmp_path, small_log, TWINS.replace("np.prod", "-np.prod")), **options)


class Counting:
    """A model that misbehaves from the third round on, when the log has grown past `limit`."""

    def __init__(self, fault=None, limit=3500):
        self.fault = fault
        self.limit = limit

    def fit(self, training):
        self.matrix = training.matrix
        self.faulty = len(training.events) > self.limit
        if self.faulty and self.fault == "lock":
            self.lock = threading.Lock()

    def score(self, users):
        scores = (self.matrix[users] @ self.matrix.T @ self.matrix).toarray()
        faults = {
            "shape": lambda: scores[:, 1:],
            "nan": lambda: scores * np.nan,
            "exception": lambda: 1 / 0,
            "offset": lambda: scores + np.float64(1e14),
            "randomness": lambda: scores + np.random.default_rng().random(),
            "order": lambda: scores[np.argsort(users)],
        }
        return faults[self.fault]() if self.faulty and self.fault in faults else scores


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", r"gave scores of shape \(\d+, 59\)"),
        ("nan", "gave NaN"),
        ("exception", r"failed in score \(test_plugins.py, line \d+\): ZeroDivisionError"),
    ],
)
def test_a_fault_is_reported_with_the_name_and_the_round(small_log, quick_runs, fault, message):
    policies = {"mostpop": {"model": "mostpop"}, "own": {"model": {"name": Counting, "fault": fault}}}
    simulation = {"rounds": 4, "replicates": 1, "arms": {"stay": "mostpop", "own": "own"}, "sensitivity": {}}
    scenario = small_scenario(small_log, policies=policies, simulation=simulation)
    with pytest.raises(simrec.InputError, match=f"^Round 3: The model test_plugins.Counting {message}"):
        run(scenario)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("nowhere.Model", "there is no nowhere.py in"),
        ("test_plugins.Missing", "has no attribute 'Missing'"),
        ({"name": "test_plugins.Counting", "limt": 3}, "unexpected keyword argument 'limt'"),
        ("collections.Counter", "has no method fit"),
        ({"name": "implicit.als.AlternatingLeastSquares", "facors": 3}, "unexpected keyword argument 'facors'"),
    ],
)
def test_a_plug_in_that_cannot_be_made_is_refused_before_the_log_is_read(model, message):
    with pytest.raises(simrec.InputError, match=f"^policies.own.model: The model .*{message}"):
        simrec.run({"data": {"source": "missing.csv"}, "policies": {"own": {"model": model}}})


def test_a_model_that_is_fitted_afresh_has_forgotten_users_outside_its_window(small_log, quick_runs):
    def fallback_share(model):
        simulation = {
            "rounds": 3,
            "replicates": 1,
            "arms": {"own": "own"},
            "training": {"window": 1},
            "sensitivity": {},
        }
        world = {"turnover": 0, "taste_dim": 4}
        rounds = run(
            small_scenario(small_log, policies={"own": {"model": model}}, world=world, simulation=simulation)
        ).rounds
        return rounds.query("users == 'all' and metric == 'fallback_share' and round == 3")["value"].item()

    assert fallback_share(Counting) > fallback_share("ease") + 0.1


class Refitting(Counting, Model):
    """A model that inherits the `update` that only fits again."""


class Updating(Counting):
    def update(self, training, epochs):
        self.fit(training)


def test_only_a_model_with_its_own_update_continues():
    for name, continues in (("random", False), ("mostpop", False), ("fm", True), ("bpr", True), ("ease", True)):
        assert MODELS[name]().build().continues == continues
    assert not MODELS["mostpop"](window="7d").build().continues
    for plugin, continues in ((Counting, False), (Refitting, False), (IMPLICIT[0], False), (Updating, True)):
        assert PluginModelSettings(name=plugin).build().continues == continues


class Recent(Counting):
    """A model that relies on what a run gives: dates, oldest first, and a log that only grows."""

    def fit(self, training):
        super().fit(training)
        self.events = training.events
        assert (np.diff(self.events.times) >= 0).all()
        assert pd.to_datetime(self.events.times[0], unit="s").year > 2000

    def update(self, training, epochs):
        earlier = self.events
        self.fit(training)
        for name in ("users", "items", "times"):
            assert getattr(self.events, name)[: len(earlier)].tolist() == getattr(earlier, name).tolist()
        assert training.round == 2


def test_a_model_that_uses_times_passes_the_contract():
    check_model(Recent)
    check_model("mostpop", window="7d")


def test_the_contract_passes_a_sound_model_and_names_what_others_break():
    check_model(Counting)
    for fault, rule in {
        "shape": "shape",
        "randomness": "training.rng",
        "order": "row n",
        "offset": "float32",
        "lock": "pickled",
    }.items():
        with pytest.raises(AssertionError, match=rule):
            check_model(Counting, fault=fault, limit=0)


@pytest.mark.parametrize(
    ("rank", "message"),
    [
        (lambda scores, k: np.argsort(scores)[:, :k], "hidden item"),
        (lambda scores, k: np.argsort(-scores)[:, [0] * k], "twice"),
        (lambda scores, k: np.argsort(-scores), "shape"),
        (lambda scores, k: np.sort(-scores)[:, :k], "column numbers"),
    ],
)
def test_a_faulty_ranker_is_caught(rank, message):
    class Ranker:
        def rank(self, scores, users, k, rng):
            return rank(scores, k)

    with pytest.raises(AssertionError, match=message):
        check_ranker(Ranker)


def test_a_metric_gives_one_number_or_none():
    check_metric(lambda lists: None)
    for metric, message in ((lambda lists: np.nan, "gave nan"), (lambda lists: lists.items, "not one number")):
        with pytest.raises(AssertionError, match=message):
            check_metric(metric)


IMPLICIT = [
    "implicit.als.AlternatingLeastSquares",
    "implicit.bpr.BayesianPersonalizedRanking",
    "implicit.lmf.LogisticMatrixFactorization",
    "implicit.nearest_neighbours.BM25Recommender",
    "implicit.nearest_neighbours.CosineRecommender",
]


@pytest.mark.parametrize("name", IMPLICIT)
def test_implicits_models_pass_the_contract_and_score_as_the_library_recommends(name, monkeypatch):
    check_model(name)
    training = Training(events_of(two_camps(), 60), groups_of(range(30), n_items=60), np.random.default_rng(0))
    with warnings.catch_warnings(action="ignore"):  # about BLAS threads
        library_class = type(pkgutil.resolve_name(name)())
    fitted = []
    fit = library_class.fit

    def recorded_fit(library_model, *arguments, **options):
        fitted.append(library_model)
        fit(library_model, *arguments, **options)

    monkeypatch.setattr(library_class, "fit", recorded_fit)
    model = PluginModelSettings(name=name).build()
    model.fit(training)
    users = np.arange(400)
    matrix = sparse.csr_matrix(training.matrix, dtype=float if "neigh" in name else None)
    items, theirs = fitted[-1].recommend(users, matrix, N=3)
    ours = np.where(matrix.toarray(), -np.inf, scores_of(model, users, 60))
    np.testing.assert_allclose(np.take_along_axis(ours, items, axis=1), theirs, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(ours.max(axis=1), theirs[:, 0], rtol=1e-4, atol=1e-5)
