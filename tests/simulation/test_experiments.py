"""Choice rules, supplied audiences, A/B tests, and learning from the propensities of lists."""

from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, hiding, page_text, run, scorer_of, small_scenario
from scipy import stats

import simrec
from simrec.audience.click_models import cascade, clicks
from simrec.data import Impressions
from simrec.models import FMSettings, Training
from simrec.rankers import RANKERS
from simrec.ranking import Query
from simrec.scenario import load_scenario
from simrec.simulation.off_policy import Estimator
from simrec.testing import check_audience, check_choice

pytestmark = pytest.mark.usefixtures("quick_runs")


@pytest.mark.parametrize(
    ("rule", "expected"), [(clicks, [0.5, 0.4 * 0.5, 0.25]), (cascade, [0.5, 0.5 * 0.4 * 0.5, 0.5 * 0.6 * 0.25])]
)
def test_the_probability_of_taking_each_slot(rule, expected):
    lists = np.zeros((100_000, 3), int)
    shown = simrec.Shown(lists[:, 0], lists, lists + np.array([0.5, 0.4, 1]), np.array([1, 0.5, 0.25]), lists > 0)
    taken = rule(shown, np.random.default_rng(0))
    assert taken.mean(axis=0).tolist() == pytest.approx(expected, abs=0.005)
    assert taken[:, :2].all(axis=1).mean() == pytest.approx(0.1 * (rule is clicks), abs=0.005)


class FirstOnly:
    """A choice rule that looks only at the first slot."""

    def choose(self, shown, rng):
        return (rng.random(shown.lists.shape) < shown.attraction) & (np.arange(shown.lists.shape[1]) == 0)


@pytest.mark.parametrize("choice", ["cascade", "clicks", FirstOnly])
def test_every_rule_is_calibrated_to_the_declared_shares(small_log, tmp_path, no_report, choice):
    world = {"taste_dim": 4, "choice": choice, "list_share": 0.3, "repeats": True, "volume": 6}
    scenario = small_scenario(small_log, world=world, policies={"mostpop": {"model": "mostpop"}})
    results = run(scenario, "simulation={rounds: 1, replicates: 1, arms: {a: mostpop}, sensitivity: {}}", out=tmp_path)
    events = pd.read_parquet(tmp_path / "events")
    n_expected = 6 * results.dataset["interactions"]
    assert events["rank"].notna().mean() == pytest.approx(0.3, abs=0.015)
    assert len(events) == pytest.approx(n_expected, abs=4 * np.sqrt(n_expected))
    assert (events["rank"].max() == 1) == (choice is FirstOnly)

    # Half of the visits take something, and only `clicks` can take several items. The excess is about 0.008, which is
    # two standard errors of a count of events, so it is read from the calibrated number of visits.
    n_visits = results.manifest["calibration"]["base"]["replicates"][0]["visits"]
    items_per_visit = n_expected / n_visits
    if choice == "clicks":
        assert items_per_visit > 0.504
    else:
        assert items_per_visit == pytest.approx(0.5, abs=0.001)


def enumerated(ranker, scores, k):
    """Return the probability of each item in each slot, summed over every possible list."""
    propensities = np.zeros((len(scores), k))
    settings = ranker.settings
    open_items = [item for item in np.argsort(-scores) if scores[item] > -np.inf][: getattr(settings, "pool", None)]
    for order in permutations(open_items, min(k, len(open_items))):
        probability = 1.0
        left = list(open_items)
        for item in order:
            if settings.name == "gumbel":
                probability /= np.exp(np.minimum((scores[left] - scores[item]) / settings.temperature, 200)).sum()
            else:
                probability *= settings.epsilon / len(left) + (1 - settings.epsilon) * (item == left[0])
            left.remove(item)
        propensities[order, range(len(order))] += probability
    return propensities


@pytest.mark.parametrize("hidden", [[2], [0, 1, 2, 3, 4]])
@pytest.mark.parametrize(
    ("name", "settings"),
    [("gumbel", {"temperature": t, "pool": 5}) for t in (0.001, 0.3, 50.0)] + [("epsilon", {"epsilon": 0.3})],
)
def test_propensities_match_enumeration(name, settings, hidden):
    ranker = RANKERS[name](**settings).build()
    scores = np.random.default_rng(0).normal(size=7)
    lists = (np.arange(7)[:, None] + np.arange(3)) % 7
    found = ranker.propensities(scorer_of([scores]), Query(np.zeros(7, int), hiding([hidden] * 7, 7)), lists)
    scores[hidden] = -np.inf
    np.testing.assert_allclose(found, enumerated(ranker, scores, 3)[lists, range(3)], rtol=1e-3, atol=1e-5)


class Fixed:
    """An audience in which everyone is alike, and visits often."""

    n_users = 50
    n_items = 12

    def __init__(self, visits=40):
        self.n_visits = visits

    def begin(self, rng):
        self.liking = np.linspace(0.6, 0.05, self.n_items)

    def appeal(self, users):
        return np.tile(self.liking, (len(users), 1))

    def visits(self, round_number, rng):
        return np.full(self.n_users, self.n_visits)


class Ordered:
    """A model that ranks the items by their index, and records what it is trained on."""

    personal = False
    given: ClassVar[list] = []

    def __init__(self, direction=-1, oracle=False, label=""):
        self.direction = direction
        self.oracle = oracle
        self.label = label

    def fit(self, training):
        self.given.append((self.label, training))

    def score(self, users):
        return np.tile(self.direction * np.arange(12.0), (len(users), 1))


def supplied(policies, **simulation):
    return {
        "world": {"audience": Fixed, "choice": "clicks", "repeats": True},
        "policies": policies,
        "simulation": {"rounds": 1, "replicates": 1, "k": 3, "arms": {name: name for name in policies}} | simulation,
    }


BEST = {"model": Ordered}
WORST = {"model": {"name": Ordered, "direction": 1}}
GUMBEL = {"model": Ordered, "ranker": {"name": "gumbel", "temperature": 4}}
WORTH = {"best": 0.6 + 0.55 / np.log2(3) + 0.5 / 2, "worst": 0.05 + 0.1 / np.log2(3) + 0.15 / 2}


def test_stored_probabilities_match_observed_frequencies(tmp_path, no_report):
    policies = {"gumbel": GUMBEL, "epsilon": BEST | {"ranker": {"name": "epsilon", "epsilon": 0.5}}, "best": BEST}
    run(supplied(policies | {"random": {"model": "random"}}, impressions=True), out=tmp_path)
    shown, events = (pd.read_parquet(tmp_path / name) for name in ("impressions", "events"))
    columns = ["arm", "user", "item", "rank"]
    assert shown.loc[shown["taken"], columns].to_numpy().tolist() == events[columns].to_numpy().tolist()
    assert (shown.loc[shown["arm"] == "best", "probability"] == 1).all()
    for _, slot in shown[shown["arm"] != "best"].groupby(["arm", "rank"]):
        observed = slot.groupby("item").size()
        stored = slot.groupby("item")["probability"].first().astype(float)
        assert stored.sum() == pytest.approx(1, abs=1e-4)
        assert stats.chisquare(observed, 2000 * stored / stored.sum()).pvalue > 0.001
        wrong = stored * np.resize([1, 1.5], 12)
        assert stats.chisquare(observed, 2000 * wrong / wrong.sum()).pvalue < 0.001


def test_snips_agrees_with_the_truth_and_says_when_it_cannot():
    results = run(supplied({"gumbel": GUMBEL, "best": BEST, "worst": WORST}, estimate=["best", "worst"], replicates=8))
    estimates = results.estimates.groupby(["arm", "policy"])[["support", "ips", "snips", "truth"]].mean()
    for policy, worth in WORTH.items():
        support, ips, snips, truth = estimates.loc["gumbel", policy]
        assert [support, snips, truth] == pytest.approx([1, worth, worth], abs=0.04)
        by_replicate = results.estimates.query("arm == 'gumbel' and policy == @policy")["ips"]
        assert abs(ips - worth) < 3 * by_replicate.sem() < 0.12
    assert estimates.loc["best", "worst"].tolist() == pytest.approx(
        [0, np.nan, np.nan, WORTH["worst"]], abs=0.02, nan_ok=True
    )
    assert "no support" in page_text(results)


@pytest.mark.parametrize(("n_times", "estimates"), [(10, [1, 2 / 3]), (1, [np.nan] * 2)])
def test_ips_and_snips_by_hand_and_not_from_a_handful_of_takes(n_times, estimates):
    lists = np.zeros((4, 1), int)
    estimator = Estimator(n_visits=4 * n_times, k=1)
    propensities = np.array([[0.5], [0.5], [0.25], [0.25]])
    taken = np.array([[1], [0], [1], [0]]) > 0
    for _ in range(n_times):  # the weights are 2, 2, 2 and 0
        estimator.add_shown(
            Impressions(lists[:, 0], lists[:, 0], lists, propensities, taken), np.array([[1], [1], [0.5], [0]])
        )
        estimator.add_wanted(lists, np.full((4, 1), 0.5), n_taken=3)
    assert list(estimator.result().values()) == pytest.approx([1, *estimates, 0.75], nan_ok=True)


def test_clusters_are_assigned_whole(tmp_path, no_report, monkeypatch):
    monkeypatch.setattr(Fixed, "clusters", np.arange(50) % 5, raising=False)
    test = {"control": "best", "treatment": "best", "assign": "clusters"}
    run(supplied({"best": BEST}, tests={"ab": test}, arms={"test": "ab"}), out=tmp_path)
    events = pd.read_parquet(tmp_path / "events").query("arm == 'test'")
    groups_by_cluster = events.groupby(events["user"].astype(int) % 5)["group"].unique().map(tuple)
    assert sorted(groups_by_cluster) == [("control",)] * 3 + [("treatment",)] * 2


def test_the_contracts_of_rules_and_audiences(monkeypatch):
    check_choice(FirstOnly)
    check_audience(Fixed)
    monkeypatch.setattr(FirstOnly, "choose", lambda _, shown, rng: shown.lists >= 0)
    monkeypatch.setattr(Fixed, "begin", lambda self, _: setattr(self, "liking", np.random.default_rng().random(12)))
    with pytest.raises(AssertionError, match="as attraction rises"):
        check_choice(FirstOnly)
    with pytest.raises(AssertionError, match="comes from rng"):
        check_audience(Fixed)


@pytest.mark.parametrize(
    ("study", "arms", "least_consumption"),
    [("homogenisation", "{a: repeated-content}", 1), ("symbiosis", "{a: item-cf - ideal co-diverted}", 0.8)],
)
def test_a_replication_runs_past_its_start_up(study, arms, least_consumption):
    scenario = Path(__file__).parents[2] / "analysis" / "replications" / f"{study}.yaml"
    rounds = run(scenario, f"simulation.arms={arms}", "simulation.rounds=12", "simulation.replicates=1").rounds
    assert (
        rounds.query("users == 'all' and metric == 'consumption' and round == 12")["value"].min() >= least_consumption
    )


def test_inverse_propensity_undoes_exposure():
    """Items 0 and 1 are liked alike, but 0 was shown four times as often. Item 2 was found by browsing."""
    events = events_of([[0]] * 1600 + [[1]] * 400 + [[2]] * 500, 30)
    events = replace(events, propensities=np.float32([0.8, 0.2, np.nan])[events.items])

    def shares(**settings):
        model = FMSettings(dim=1, l2=0.0, epochs=1, **settings).build()
        drawn = []
        add_gradients = model.add_gradients

        def recorded(users, items):
            drawn.append(items[:, 0])
            add_gradients(users, items)

        model.add_gradients = recorded
        model.fit(Training(events, None, np.random.default_rng(0)))
        return np.bincount(np.concatenate(drawn)).tolist()

    assert shares() == [1600, 400, 500]
    assert shares(inverse_propensity=True) == pytest.approx([1000, 1000, 500], rel=0.04)
    assert shares(inverse_propensity=True, least_propensity=0.4) == pytest.approx([1333, 667, 500], rel=0.04)


@pytest.fixture(scope="module")
def ab_test(tmp_path_factory, few_figures):
    """The results of an A/B test whose groups cannot affect each other."""
    test = {"control": "worst", "treatment": "best", "share": 0.2}
    scenario = supplied({"best": BEST, "worst": WORST}, tests={"ab": test}, arms={"test": "ab"}, rounds=2, replicates=6)
    return run(scenario, out=tmp_path_factory.mktemp("ab_test"))


def test_a_test_without_interference_measures_the_roll_out(ab_test):
    assert list(ab_test.simulation.arms) == ["test", "all-worst", "all-best"]
    assert simrec.load(ab_test.folder).scenario == ab_test.scenario
    found = ab_test.tests.query("metric == 'consumption'").set_index("quantity")["value"]
    effect = WORTH["best"] - WORTH["worst"]
    expected = {"level": WORTH["worst"], "measured": effect, "true": effect, "bias": 0}
    assert found.to_dict() == pytest.approx(expected, abs=0.04)
    events = pd.read_parquet(ab_test.folder / "events").query("arm == 'test' and replicate == 1")
    assert events.groupby("group")["user"].nunique().to_dict() == {"control": 40, "treatment": 10}
    assert set(events.query("group == 'treatment'")["item"]) == {"0", "1", "2"}
    assert "The gap may be" in (ab_test.folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("measured", "true", "verdict"),
    [
        (2, 6, "understates"),
        (-9, -3, "overstates"),
        (4, -4, "wrong sign"),
        (5, 0, "toward best"),
        (5, 5.5, "gap may be"),
    ],
)
def test_a_tests_verdict(ab_test, measured, true, verdict):
    rows = ab_test.tests.query("metric == 'consumption'")
    values = rows["quantity"].map({"level": 100, "measured": measured, "true": true, "bias": measured - true})
    rows = rows.assign(value=values, low=values - 1, high=values + 1)
    summary = page_text(replace(ab_test, tests=rows))
    assert f"would measure {measured:+.1f}%" in summary
    assert verdict in summary


@pytest.mark.parametrize("design", ["shared", "separate"])
def test_what_each_group_trains_on_and_is_shown(tmp_path, no_report, design):
    policies = {name: {"model": {"name": Ordered, "label": name, "oracle": name == "b"}} for name in "ab"}
    test = {"control": "a", "treatment": "b", "logs": design, "catalogue": design}
    scenario = supplied(policies, tests={"ab": test}, arms={"test": {1: "a", 2: "ab"}}, rounds=3, impressions=True)
    Ordered.given.clear()
    run(scenario, out=tmp_path)
    events = pd.read_parquet(tmp_path / "events").query("arm == 'test'")
    trainings = dict([each for each in Ordered.given if each[1].round == 3][:2])
    for label, group in (("a", "control"), ("b", "treatment")):
        is_visible = (events["group"] == group) | (design == "shared")
        own = events[(events["round"] == 1) | ((events["round"] == 2) & is_visible)]
        assert sorted(trainings[label].events.users) == sorted(own["user"].astype(int))
        assert trainings[label].impressions.taken.sum() == len(own)
    assert (trainings["a"].audience, type(trainings["b"].audience).__name__) == (None, "Fixed")
    items = events.groupby("group")["item"].agg(set)
    assert bool(items["control"] & items["treatment"]) == (design == "shared")


def test_a_test_of_a_policy_against_itself_changes_nothing(small_log):
    scenario = small_scenario(small_log)
    scenario["policies"] = {"fm": scenario["policies"]["fm"]}
    scenario["simulation"] |= {
        "replicates": 1,
        "tests": {"aa": {"control": "fm", "treatment": "fm", "assign": "clusters"}},
    }
    results = run(scenario, "simulation.arms={fm: fm, test: {1: fm, 2: aa, 4: fm}}", "world.logged_under=none")
    assert results.effects["difference"].abs().max() < 1e-6


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("world.choice=cascad", "Did you mean 'cascade'"),
        ("world.audience=my.Audience", "has no log"),
        ("simulation.tests={t: {control: fm, treatment: fn}}", "unknown policy 'fn'"),
        ("simulation.tests={fm: {control: fm, treatment: noisy}}", "also the name of a policy"),
        ("simulation.goal={highest: retention}", "not measured in the loop"),
        ("policies.noisy.rules={blocked: [x]}", "probability of being shown"),
    ],
)
def test_a_mistake_is_named(small_log, override, message):
    with pytest.raises(simrec.InputError, match=message):
        load_scenario(small_scenario(small_log), overrides=["simulation.estimate=fm", override])


@pytest.mark.parametrize(
    ("method", "given", "message"),
    [
        ("appeal", -np.ones((50, 12)), "negative"),
        ("appeal", np.ones(3), "shape"),
        ("visits", np.ones(50), "whole numbers"),
    ],
)
def test_a_faulty_audience_is_named(monkeypatch, method, given, message):
    monkeypatch.setattr(Fixed, method, lambda *_: given)
    with pytest.raises(simrec.InputError, match=f"Round 1: The audience test_experiments.Fixed .*{message}"):
        run(supplied({"best": BEST}))
