"""Narrowing the forecast by random exposure and by past A/B tests."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import page_text, run, small_scenario, two_camps
from moving_logs import N_ITEMS, N_WEEKS, START, moving_log, true_shares

import simrec
from simrec.audience.fitted.low_rank import DotProduct, LowRankTastes
from simrec.data import DataSettings
from simrec.data.random_exposure import RandomExposure, read_random_exposure
from simrec.experiment.forecast.exposure_fit import Estimate, fit_to_exposure
from simrec.report import write_report
from simrec.scenario import load_scenario

pytestmark = pytest.mark.usefixtures("quick_runs")

POLICIES = {"mostpop": {"model": "mostpop"}, "ease": {"model": "ease"}}


def scenario_with(log, **evidence):
    simulation = {"rounds": 1, "replicates": 1, "arms": {name: name for name in POLICIES}, "draws": 7}
    world = {"taste_dim": 4, "list_share": 0.2, "volume": 1}
    return small_scenario(log, policies=POLICIES, world=world, simulation=simulation, evidence=evidence)


def exposures(n_rows=20_000, own_camp=0.6):
    """The log's users take items of their own camp so much more often, on a log scale, and ignore popularity."""
    rng = np.random.default_rng(0)
    users = rng.integers(400, size=n_rows)
    items = rng.integers(60, size=n_rows)
    taken = rng.random(n_rows) < 0.1 * np.exp(own_camp * (users % 2 == items % 2))
    return pd.DataFrame(
        {"user": [f"u{user}" for user in users], "item": [f"{item:03}" for item in items], "taken": taken * 1}
    )


def simulated_exposure(seed, n_rows=30_000):
    """Return rows from agents with h = 0.7, g = 0.2 and a position discount of 1.5, and those agents' tastes."""
    rng = np.random.default_rng(seed)
    means, vectors, biases = (rng.normal(0, 0.7, shape).astype("f") for shape in ((1000, 2), (200, 2), 200))
    tastes = LowRankTastes(means, 0 * means, DotProduct(vectors), biases, biases)
    users, items, ranks = (rng.integers(n, size=n_rows) for n in (1000, 200, 10))
    logits = 0.7 * (means[users] * vectors[items]).sum(axis=1) + 0.2 * biases[items] - 1.5 * np.log(np.log2(ranks + 2))
    taken = rng.random(n_rows) < rng.uniform(0.02, 0.2, 1000)[users] * np.exp(logits)  # some users take far more
    return RandomExposure(users, items, taken, ranks + 1.0), tastes


def test_the_three_assumptions_are_recovered_with_the_right_standard_errors():
    errors = []
    for seed in range(12):
        shown, tastes = simulated_exposure(seed)
        estimates = fit_to_exposure(shown, tastes, tastes.item_biases, None, np.random.default_rng(0))
        assert list(estimates) == ["affinity_as_taste", "popularity_as_taste", "position_discount"]
        values, standard_errors = np.array(list(estimates.values())).T
        assert values == pytest.approx([0.7, 0.2, 1.5], abs=0.25)
        errors.append((values - [0.7, 0.2, 1.5]) / standard_errors)
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1, abs=0.3)


def test_ranks_that_never_differ_within_a_user_say_nothing_of_the_position_discount():
    shown, tastes = simulated_exposure(0)
    fixed_slots = replace(shown, ranks=shown.users % 5 + 1.0)
    estimates = fit_to_exposure(fixed_slots, tastes, tastes.item_biases, None, np.random.default_rng(0))
    assert [each.value for each in estimates.values()] == pytest.approx([0.7, 0.2], abs=0.25)


@pytest.mark.parametrize(("scale", "value"), [(0.01, None), (0.1, 0.7 / 0.1)])
def test_an_assumption_that_is_left_open_does_not_void_the_others(scale, value):
    """The fitted affinities are `scale` times the true ones, or unrelated to them. Either way, h has a large error."""
    shown, tastes = simulated_exposure(0, n_rows=8000)
    faint = replace(tastes, means=scale * (tastes.means if value else tastes.means[::-1]))
    estimates = fit_to_exposure(shown, faint, tastes.item_biases, None, np.random.default_rng(0))
    assert estimates["popularity_as_taste"].value == pytest.approx(0.2, abs=0.2)
    if value:
        assert estimates["affinity_as_taste"].standard_error > 0.5
        assert estimates["affinity_as_taste"].value == pytest.approx(value, rel=0.3)
    else:
        assert "affinity_as_taste" not in estimates


def test_a_noisy_estimate_that_is_impossibly_large_says_nothing():
    assert not Estimate(2.4, 0.6).says_something("popularity_as_taste")  # it is at most 1
    assert Estimate(2.4, 0.6).says_something("position_discount")


def test_the_report_says_what_weak_evidence_leaves_open(small_log, tmp_path, no_report):
    with mock.patch.object(Estimate, "says_something", lambda _, key: key != "affinity_as_taste"):
        results = run(scenario_with(small_log, random_exposure=exposures()))
    page = write_report(results, tmp_path, lambda tasks: dict.fromkeys(tasks, (b"", b"")))
    text = " ".join(page.read_text("utf-8").split())
    assert "too few to say anything of affinity_as_taste" in text
    assert "several times larger or smaller" in text


def test_random_exposure_moves_the_base_world_and_narrows_the_ranges(small_log, tmp_path, no_report):
    """In the log, an own camp's item has an affinity that is higher by 3, so h is about 0.6 / 3."""
    exposures().to_csv(tmp_path / "shown.csv", index=False)
    without = run(scenario_with(small_log))
    results = run(scenario_with(small_log, random_exposure=str(tmp_path / "shown.csv")), out=tmp_path / "run")
    base = results.assumptions.query("world == 'base'").set_index("setting")["value"]
    assert base[["affinity_as_taste", "popularity_as_taste"]].tolist() == pytest.approx([0.2, 0], abs=0.1)
    assert results.assumptions.query("setting == 'affinity_as_taste'")["value"].max() < 0.45
    widths = [
        each.forecast.query("users == 'all' and metric == 'taste_ndcg'").eval("high - low").item()
        for each in (results, without)
    ]
    assert widths[0] < widths[1] / 2
    pd.testing.assert_frame_equal(results.offline, without.offline)  # no policy trains on it

    page = write_report(simrec.load(tmp_path / "run"), tmp_path, lambda tasks: dict.fromkeys(tasks, (b"", b"")))
    text = " ".join(page.read_text("utf-8").split())
    assert "Before the evidence" in text
    assert f"moves affinity_as_taste from 0.2 to {base['affinity_as_taste']:.2g}" in text
    with pytest.raises(simrec.InputError, match="another"):  # other evidence does not replace these results
        run(scenario_with(small_log, random_exposure=exposures(own_camp=1)), out=tmp_path / "run")


def test_in_a_moving_catalogue_an_item_counts_with_its_popularity_at_the_time():
    """People take what they are shown in proportion to the square root of its present share."""
    rng = np.random.default_rng(0)
    weeks = rng.uniform(0, N_WEEKS, 60_000)
    items = rng.integers(N_ITEMS, size=len(weeks))
    shares = true_shares()[weeks.astype(int), items]
    times = START + pd.to_timedelta(7 * weeks, unit="D")
    shown = pd.DataFrame({"user": rng.integers(1400, size=len(weeks)), "item": [f"{item:03}" for item in items]})
    shown = shown.assign(taken=rng.random(len(weeks)) < np.sqrt(shares), time=times)[shares > 0]
    scenario = {
        "policies": POLICIES,
        "simulation": {"rounds": 1, "replicates": 1, "arms": {"a": "mostpop"}, "uncertain": {}},
    }
    results = run(scenario | {"evidence": {"random_exposure": shown}}, "world.taste_dim=2", data=moving_log())
    assert results.base_settings.popularity_as_taste == pytest.approx(0.5, abs=0.08)
    too_late = shown.assign(time=shown["time"] + pd.Timedelta(weeks=20))
    with pytest.raises(simrec.InputError, match="from before or after the log"):
        run(scenario | {"evidence": {"random_exposure": too_late}}, "world.taste_dim=2", data=moving_log())
    with pytest.raises(simrec.InputError, match="is not a date"):
        run(scenario | {"evidence": {"random_exposure": shown.assign(time=45_300.5)}}, data=moving_log())


def test_it_is_read_alike_however_it_was_saved(small_dataset, tmp_path):
    shown = exposures(2000).assign(rank=np.arange(2000) % 5 + 1)
    shown.to_csv(tmp_path / "plain.csv", index=False)
    other = shown[::-1].assign(taken=shown["taken"].map({0: "No", 1: "Yes"}), rank=shown["rank"] - 1)
    other.set_axis(["User ID", "item_id", "Clicked", "Position"], axis=1).to_csv(
        tmp_path / "other.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    shown.astype({"taken": bool}).to_parquet(tmp_path / "typed.parquet")
    read = [read_random_exposure(path, small_dataset, DataSettings(source="x")) for path in sorted(tmp_path.iterdir())]
    assert len({each.checksum for each in read}) == 1
    assert 1600 < len(read[0].users) < 1900  # an eighth of the pairs are in the log
    assert not small_dataset.events.pairs()[read[0].users, read[0].items].any()


def with_logged_clicks(shown):
    logged = [(f"u{user}", f"{items[0]:03}", 1) for user, items in enumerate(two_camps())]
    return pd.concat([shown[shown["taken"] == 0], pd.DataFrame(logged, columns=shown.columns)])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda shown: shown.assign(item="x" + shown["item"]),
            "100% of its rows have an unknown id, such as the item 'x0",
        ),
        (lambda shown: shown.assign(user=shown["user"].str[1:]), "unknown id, such as the user"),
        (lambda shown: shown[shown["taken"] == 1], "every item was taken"),
        (lambda shown: shown.assign(taken=0), "no item was taken"),
        (lambda shown: shown[:300], "too few rows to say anything"),
        (lambda shown: shown.drop(columns="taken"), "needs one column called 'taken'"),
        (lambda shown: shown.assign(taken=shown["taken"] * 3), "'3' in the column 'taken' is neither yes nor no"),
        (lambda shown: shown.assign(rank="top"), "is not a place in a list"),
        (lambda shown: shown.assign(rank=shown["taken"] * (shown.index % 9)), "Every row needs its rank"),
        (with_logged_clicks, "100% of what was taken is in the log too"),
    ],
)
def test_bad_exposure_is_refused(small_log, spoil, message):
    with pytest.raises(simrec.InputError, match=message):
        run(scenario_with(small_log, random_exposure=spoil(exposures(5000))))


def past_test(change, margin=0.01, **keys):
    return {
        "control": "mostpop",
        "treatment": "ease",
        "change": change,
        "low": change - margin,
        "high": change + margin,
    } | keys


def test_a_past_test_finds_the_world_in_which_it_was_run(small_log):
    only_h = "simulation.uncertain={affinity_as_taste: [0, 1.5]}"
    truth = run(
        scenario_with(small_log), "world.affinity_as_taste=0.8", "simulation.uncertain={}", "simulation.replicates=2"
    )
    levels = truth.rounds.query("users == 'all' and metric == 'list_share'").groupby("arm")["value"].mean()
    change = float(levels["ease"] / levels["mostpop"] - 1)
    results = run(scenario_with(small_log, ab_tests=[past_test(change, metric="list_share")]), only_h)
    record = results.manifest["assumptions"]
    low, _, high = record["after"]["affinity_as_taste"]
    assert low < 0.8 < high
    assert high - low < np.ptp(record["before"]["affinity_as_taste"]) / 1.5
    assert results.base_settings.affinity_as_taste == pytest.approx(0.8, abs=0.3)
    assert "once the worlds were drawn again" in page_text(results)


def test_a_result_that_no_world_reproduces_gives_no_forecast(small_log):
    with pytest.raises(simrec.InputError, match=r"no world reproduces that ease changed consumption by \+300.0%"):
        run(scenario_with(small_log, ab_tests=[past_test(3.0)]))


@pytest.mark.parametrize(
    ("test", "overrides", "message"),
    [
        (past_test(0.1, treatment="eas"), [], "unknown policy 'eas'"),
        (past_test(0.1, treatment="mostpop"), [], "against itself"),
        (past_test(0.1, metric="agg_div"), [], "is not a mean over people"),
        (past_test(0.1, low=0.2), [], "between low and high"),
        (past_test(0.1), ["simulation.uncertain={}"], "there are none"),
    ],
)
def test_a_past_test_that_cannot_be_simulated_is_refused(test, overrides, message):
    with pytest.raises(simrec.InputError, match=message):
        load_scenario(scenario_with("views.csv", ab_tests=[test]), overrides=overrides)
