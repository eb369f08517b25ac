"""Users' own models, rankers and metrics, and the models of `implicit`."""

import pkgutil
import sys
import textwrap
import threading
import warnings

import loky
import numpy as np
import pandas as pd
import pytest
from helpers import events_of, groups_of, run, scores_of, small_scenario, two_camps
from ruamel.yaml import YAML
from scipy import sparse

import simrec
from simrec.models import MODELS, Model, PluginModelSettings, Training
from simrec.testing import check_metric, check_model, check_ranker

pytestmark = pytest.mark.usefixtures("few_figures")

TWINS = """
    import numpy as np

    class Popular:
        personal = False

        def __init__(self, signs):
            self.sign = np.prod(signs)

        def fit(self, training):
            self.counts = self.sign * np.log1p(training.matrix.sum(axis=0))
            training.events.items[:] = 0

        def score(self, users):
            return np.broadcast_to(self.counts, (len(users), len(self.counts)))

    class Best:
        def rank(self, scores, users, k, rng):
            return np.argsort(-scores, kind="stable")[:, :k]

    def covered(lists, scale):
        return scale * len(set(lists.items.ravel()) - {-1}) / len(lists.item_ids)
"""


def twins_scenario(folder, log, code=TWINS):
    folder.mkdir(exist_ok=True)
    (folder / "twins.py").write_text(textwrap.dedent(code), encoding="utf-8")
    twin = {"model": {"name": "twins.Popular", "signs": [[-1, -1]]}, "ranker": "twins.Best"}
    scenario = small_scenario(
        log,
        policies={"twin": twin, "mostpop": {"model": "mostpop"}},
        metrics={"covered": {"name": "twins.covered", "scale": -1, "better": "lower"}},
        simulation={
            "rounds": 3,
            "replicates": 2,
            "arms": {"stay": "mostpop", "own": {1: "mostpop", 2: "twin"}},
            "sensitivity": {},
        },
    )
    YAML().dump(scenario, folder / "s.yaml")
    return folder / "s.yaml"


def test_plug_ins_that_copy_built_in_ones_give_their_results_in_workers(tmp_path, small_log, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # One worker process shows as much as two, and each takes seconds to start.
    pool_of = loky.get_reusable_executor
    monkeypatch.setattr(loky, "get_reusable_executor", lambda _, **options: pool_of(1, **options))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)  # it is drawn below
        results = simrec.run(twins_scenario(tmp_path / "a", small_log), jobs=2, progress=False)
    assert (results.effects["difference"].dropna() == 0).all()
    assert "covered" in set(results.effects["metric"])
    offline = results.offline.pivot(index=["users", "metric"], columns="policy", values="value").dropna()
    assert offline.iloc[:, 0].equals(offline.iloc[:, 1])
    for table in (results.offline, results.offline_valid, results.rounds):
        own, built_in = (table.loc[table["metric"] == name, "value"].to_numpy() for name in ("covered", "agg_div"))
        np.testing.assert_allclose(own, -built_in)

    # Another file of the same name, which neither this process nor its workers may confuse with the first.
    reversed_twins = twins_scenario(tmp_path / "b", small_log, TWINS.replace("np.prod", "-np.prod"))

    class FromANotebook(Counting):
        pass

    second = YAML().load(reversed_twins) | {"simulation": None, "plugin_folder": str(reversed_twins.parent)}
    second["policies"]["local"] = {"model": FromANotebook}
    here, other = (run(second, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(here.offline, other.offline)
    assert other.offline.query("users == 'all' and metric == 'hr'")["value"].diff().iloc[1] > 0.2

    stored = run(results.folder / "scenario.yaml")
    assert stored.manifest["contents"] == results.manifest["contents"]
    (tmp_path / "a" / "twins.py").write_text("raise SystemExit('imported')", encoding="utf-8")
    assert simrec.redraw(results.folder).exists()
    assert "covered, lower is better" in (results.folder / "figures" / "own_metric_covered.svg").read_text("utf-8")
    assert "twins" not in sys.modules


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
    assert {name for name, settings in MODELS.items() if not settings().build().continues} == {"random", "mostpop"}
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
