"""The ranges over assumptions that are drawn together."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import result_files, run, small_scenario
from scipy.stats import norm

import simrec
from simrec.experiment.forecast.beliefs import Beliefs, Spread
from simrec.experiment.forecast.ranges import effect_range, forecast_of
from simrec.experiment.forecast.regression import Regression
from simrec.metrics import METRICS
from simrec.metrics.metric import AMOUNT, SHARE
from simrec.report import write_report
from simrec.report.changes import Changes
from simrec.scenario import load_scenario
from simrec.store import table
from simrec.store.decision import decide
from simrec.store.verdicts import with_forecast

pytestmark = pytest.mark.usefixtures("quick_runs")

ALL_FOUR = ["popularity_as_taste", "affinity_as_taste", "position_discount", "list_share"]


def three_arms(log):
    scenario = small_scenario(log, policies={name: {"model": name} for name in ("mostpop", "ease", "random")})
    scenario["simulation"] = {"rounds": 1, "replicates": 2, "arms": {name: name for name in scenario["policies"]}}
    scenario["simulation"]["goal"] = {"highest": "agg_div", "max_loss": {"taste_ndcg": 0.05}}
    scenario["world"] |= {"volume": 0.5, "tastes": "item_to_item"}
    return scenario


@pytest.fixture(scope="module")
def forecast(small_log, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        return run(three_arms(small_log), out=tmp_path_factory.mktemp("forecast"))


@pytest.mark.parametrize(
    ("overrides", "keys"),
    [
        ([], ALL_FOUR),
        (["world.list_share=auto"], ALL_FOUR),
        (["world.list_share=0.1", "world.popularity_as_taste=1"], ALL_FOUR[1:3]),
        (["simulation.sensitivity={}"], []),
        (["simulation.uncertain={}"], []),
        (
            ["simulation.uncertain={drift: [0, 0.1], list_share: auto}", "simulation.sensitivity={}"],
            ["list_share", "drift"],
        ),
    ],
)
def test_what_is_uncertain_by_default_and_in_a_stored_scenario(overrides, keys):
    scenario = load_scenario(three_arms("views.csv"), overrides=overrides)
    assert list(scenario.simulation.uncertain) == keys
    assert load_scenario(scenario.model_dump()) == scenario


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("uncertain={tastes: [0, 1]}", "Use simulation.sensitivity"),
        ("uncertain={afinity_as_taste: [0, 1]}", "affinity_as_taste"),
        ("uncertain={list_share: 0.3}", "the lowest and the highest value"),
        ("uncertain={list_share: [0.3, 0.1]}", "must come first"),
        ("uncertain={popularity_as_taste: [0, 2]}", "less than or equal to 1"),
        ("uncertain={drift: auto}", "the lowest and the highest value"),
        ("draws=7", "at least 8"),
    ],
)
def test_a_bad_range_is_refused(override, message):
    with pytest.raises(simrec.InputError, match=message):
        load_scenario(three_arms("views.csv"), overrides=[f"simulation.{override}"])


def test_the_first_draws_fill_each_range_with_half_on_each_side_of_the_base_value():
    spreads = {"a": Spread.around(0.3, 0, 1), "b": Spread.around(5, 1, 3)}
    beliefs = Beliefs.of(spreads, np.random.default_rng(0))
    a, b = beliefs.values(beliefs.points[:8]).T
    assert np.histogram(a, [0, 0.15, 0.3, 0.65, 1])[0].tolist() == [2] * 4
    assert np.histogram(b, 8, (1, 3))[0].tolist() == [1] * 8


def test_thinning_gives_the_posterior():
    beliefs = Beliefs.of({"a": Spread(0, 0.5, 1)}, np.random.default_rng(0))
    narrowed = beliefs.thinned(norm.logpdf(beliefs.points[:, 0], 0.6, 0.05), np.random.default_rng(0))
    assert narrowed.summary()["a"] == pytest.approx(norm.ppf([0.05, 0.5, 0.95], 0.6, 0.05), abs=0.006)


def range_of(effect, rng, form_error=0, span=np.inf):
    """Forecast from 16 runs an effect that is a function of two even assumptions."""
    values = Beliefs.of({"a": Spread(0, 0.5, 1), "b": Spread(0, 0.5, 1)}, rng).points
    chances = rng.permutation(512) * 4 + 2
    regression = Regression(values[:16], effect(values[:16])[:, None])
    return effect_range(regression, ["a", "b"], values[:512], chances, form_error, (-span, span))


def test_the_range_of_a_known_effect():
    found = range_of(lambda values: 2 * values[:, 1] - 0.5, np.random.default_rng(0))
    assert [found[name] for name in ("low", "median", "high")] == pytest.approx([-0.4, 0.5, 1.4], abs=0.08)
    assert (found["probability_up"], found["break_even"]) == pytest.approx((0.75, 0.25), abs=0.03)
    assert (found["assumption"], round(found["assumption_share"], 1)) == ("b", 1)
    nothing = range_of(lambda values: np.zeros(len(values)), np.random.default_rng(0))
    assert nothing == {"median": 0, "low": 0, "high": 0, "probability_up": 0.5}


@pytest.mark.parametrize("effect", [1.0, 0.3, -0.7])
def test_no_assumption_is_blamed_for_an_effect_that_never_varies(effect):
    found = range_of(lambda values: np.full(len(values), effect), np.random.default_rng(0))
    assert found == pytest.approx({"median": effect, "low": effect, "high": effect, "probability_up": int(effect > 0)})


def test_a_share_cannot_change_by_more_than_1():
    found = range_of(lambda values: np.full(len(values), 0.9), np.random.default_rng(0), form_error=0.25, span=1)
    assert (found["low"], found["median"], found["high"]) == pytest.approx((0.6, 0.9, 1), abs=0.01)


def test_an_amount_changes_by_its_share_of_each_worlds_own_level():
    effects, levels = np.array([-1500.0, 100.0]), np.array([2000.0, 500.0])
    restated, bounds = AMOUNT.at_base_level(effects, levels, 1000)
    assert (restated.tolist(), bounds) == ([-750, 200], (-1000, np.inf))
    assert AMOUNT.at_base_level(effects, levels, 0)[0].tolist() == [-1500, 100]
    assert SHARE.at_base_level(effects / 2000, levels / 2000, 0.5)[0].tolist() == [-0.75, 0.05]


def test_a_fall_in_the_match_with_tastes_keeps_its_share_and_a_rise_its_size():
    unit = METRICS["taste_ndcg"].unit
    levels = np.array([0.1, 0.4])
    fall, bounds = unit.at_base_level(np.array([-0.05, 0.01]), levels, 0.8)
    assert fall == pytest.approx([-0.4, 0.02])
    assert bounds == pytest.approx((-0.8, 0.2))
    assert unit.at_base_level(np.array([0.15, -0.01]), levels, 0.8)[0].tolist() == [0.15, -0.01]


def test_a_policy_that_halves_an_amount_in_every_world_is_forecast_to_halve_it():
    beliefs = Beliefs.of({"a": Spread(0, 0.5, 1)}, np.random.default_rng(0))
    base = mock.MagicMock(a=0.5)
    base.scenario.glossary_with.return_value = {"titles_80": replace(METRICS["titles_80"], rests_on_plays=False)}
    worlds = {f"draw-{number}": mock.Mock(a=value) for number, value in enumerate(beliefs.points[:8, 0])}
    draws = mock.Mock(beliefs=beliefs, worlds=worlds, values_in=lambda world: np.array([world.a]))
    levels = pd.Series({name: 2000 * world.a for name, world in (worlds | {"base": base}).items()})
    differences = pd.DataFrame({"world": levels.index, "value": -levels / 2, "value_of_baseline": levels})
    differences = differences.assign(arm="new", users="all", metric="titles_80", replicate=1)
    found = forecast_of(differences, mock.Mock(worlds={"base": base}, draws=draws), "old", np.random.default_rng(0))
    assert found.loc[0, ["low", "median", "high"]].tolist() == pytest.approx([-500] * 3)


def test_an_error_of_form_multiplies_an_effect_and_keeps_its_sign():
    found = range_of(lambda values: np.full(len(values), -2.0), np.random.default_rng(0), form_error=0.25)
    expected = -2 * np.exp(0.25 * norm.ppf([0.95, 0.5, 0.05]))
    assert [found[name] for name in ("low", "median", "high")] == pytest.approx(expected, rel=0.01)
    assert found["probability_up"] == 0


@pytest.mark.parametrize("noise", [0.05, 1])
def test_nine_ranges_in_ten_contain_a_further_world(noise):
    rng = np.random.default_rng(0)

    def effect(values):
        return np.exp(2 * values[:, 0] - values[:, 1]) - 1 + noise * rng.normal(size=len(values))

    further = effect(rng.random((2000, 2)))
    ranges = [range_of(effect, rng) for _ in range(40)]
    coverage = np.mean([(each["low"] < further) & (further < each["high"]) for each in ranges])
    assert coverage == pytest.approx(0.9, abs=0.04)


def test_a_lone_outcome_among_zeros_gives_no_absurd_range():
    found = range_of(lambda values: -1.0 * (values[:, 0] == values[:, 0].max()), np.random.default_rng(0))
    assert -1 < found["low"] < 0 < found["high"] < 1


def test_the_forecasts_verdicts():
    rows = [(0.1, 0.3, 0.9), (-0.1, 0.3, 0.2), (-0.1, 0.3, 0.9), (0.1, 0.3, 0.1), (np.nan, np.nan, np.nan)]
    key = {"arm": "a", "users": "all", "metric": list("vwxyz")}
    ranges = pd.DataFrame(rows, columns=["low", "high", "chance_share"]).assign(**key, assumption="g", break_even=0.4)
    one_at_a_time = pd.DataFrame(key).assign(
        verdict=["unclear", "holds", "holds", "depends", "holds"], assumption="tastes"
    )
    found = with_forecast(table("verdicts", one_at_a_time), table("forecast", ranges))
    assert found["verdict"].tolist() == ["holds", "depends", "unclear", "depends", "unclear"]
    assert found["assumption"].fillna("").tolist() == ["", "g", "", "tastes", ""]


def test_a_run_has_a_world_for_each_draw_beside_the_base_worlds_replicates(forecast):
    draws = [f"draw-{number}" for number in range(1, 13)]
    assert forecast.rounds.groupby("world", sort=False)["replicate"].max().to_dict() == {"base": 2} | dict.fromkeys(
        draws, 1
    )
    values = forecast.assumptions.pivot(index="world", columns="setting", values="value")
    assert values.loc["base", ALL_FOUR[:3]].tolist() == [0.3, 0.2, 1]
    assert values.nunique().min() >= 12
    assert forecast.assumptions.groupby("setting")["weight"].sum().tolist() == pytest.approx([1] * 4)
    list_shares = forecast.rounds.query("arm == 'mostpop' and users == 'all' and metric == 'list_share'")
    np.testing.assert_allclose(
        list_shares.set_index("world")["value"][draws], values.loc[draws, "list_share"], atol=0.04
    )


def test_personal_lists_gain_more_where_more_of_an_affinity_is_taste(forecast):
    effect = forecast.forecast.set_index(["arm", "users", "metric"]).loc["ease", "all", "taste_ndcg"]
    drawn = forecast.effects.query("arm == 'ease' and users == 'all' and metric == 'taste_ndcg'").set_index("world")
    h = forecast.assumptions.query("setting == 'affinity_as_taste'").set_index("world")["value"]
    assert drawn["difference"].corr(h) > 0.6
    assert effect["assumption"] == "affinity_as_taste"
    assert drawn["difference"].between(effect["low"], effect["high"]).mean() > 0.8


def test_verdicts_the_goal_and_the_report_come_from_the_forecast(forecast):
    stored = simrec.load(forecast.folder)
    pd.testing.assert_frame_equal(stored.forecast, forecast.forecast)
    both = stored.forecast.merge(stored.verdicts, on=["arm", "users", "metric"]).query("verdict != 'withheld'")
    assert ((both["verdict"] == "holds") == (both["low"] * both["high"] > 0)).all()
    assert "Choose ease: it meets the goal." in simrec.summary(stored)

    def draw_one(figures):
        return dict.fromkeys(figures, (b"", b"")) | {"options": figures["options"]()}

    page = " ".join(write_report(stored, stored.folder, draw_one).read_text("utf-8").split())
    assert "The assumption that matters most is" in page
    assert "Only one world" not in page + simrec.summary(stored)
    coverage = stored.forecast.set_index(["arm", "users", "metric"]).loc["ease", "all", "agg_div"]
    shown = Changes(stored).of("ease", "agg_div")
    assert (shown.difference.low, shown.difference.high) == pytest.approx(tuple(coverage[["low", "high"]]))
    assert shown.text().partition("[")[2] in page


def test_an_arm_that_may_break_a_limit_does_not_meet_the_goal(forecast):
    is_match = forecast.forecast["metric"] == "taste_ndcg"
    doubtful = forecast.forecast.assign(low=forecast.forecast["low"].mask(is_match, -0.5))
    doubtful.loc[is_match & (doubtful["arm"] == "random"), "median"] = -0.4
    decision = decide(replace(forecast, forecast=doubtful))
    assert (decision.outcome, decision.arm, decision.doubtful_limit.metric) == ("likely", "ease", "taste_ndcg")


def test_nothing_falls_by_more_than_100_percent(forecast):
    level = forecast.levels["base", "all", "titles_80"]
    too_low = replace(forecast, forecast=forecast.forecast.assign(median=-level / 2, low=-2 * level, high=level))
    assert Changes(too_low).of("ease", "titles_80").text() == "-50% [-100 to +100]"


def test_a_median_never_takes_a_share_beyond_what_is_possible(forecast):
    too_high = replace(forecast, forecast=forecast.forecast.assign(median=0.98, high=0.995))
    change = Changes(too_high).of("ease", "agg_div")
    assert change.new_level().mean == 1
    assert change.difference.high > 0.99  # in another world, the baseline may cover next to nothing


def test_further_draws_add_to_a_run(small_log, tmp_path, no_report):
    overrides = ["simulation.uncertain={affinity_as_taste: auto}", "simulation.arms={mostpop: mostpop, ease: ease}"]
    fewer = run(three_arms(small_log), *overrides, "simulation.draws=5", out=tmp_path)
    more = run(three_arms(small_log), *overrides, "simulation.draws=6", out=tmp_path)
    pd.testing.assert_frame_equal(more.effects.query("world != 'draw-6'"), fewer.effects)
    assert len([path for path in result_files(tmp_path) if path.parts[0] == "events"]) == 2 * (2 + 6)


def test_a_log_that_shows_only_faint_tastes_allows_for_stronger_ones(small_log, forecast):
    """The 95% quantile lies nine tenths of the way from the base value of 0.2 to the range's end."""
    assert forecast.manifest["assumptions"]["before"]["affinity_as_taste"][2] == pytest.approx(0.2 + 0.9 * (2 - 0.2))
    log = pd.read_csv(small_log)
    shuffled = log.assign(user=np.random.default_rng(0).permutation(log["user"]))
    overrides = ["simulation.uncertain={affinity_as_taste: auto}", "simulation.draws=5", "simulation.replicates=1"]
    results = run(three_arms(small_log), *overrides, "world.tastes=combined", data=shuffled)
    assert results.manifest["assumptions"]["before"]["affinity_as_taste"][2] == pytest.approx(0.2 + 0.9 * (4 - 0.2))


def test_draws_that_the_log_rules_out_give_way_to_others(small_log):
    overrides = ["simulation.uncertain={list_share: [0.05, 0.9]}", "simulation.draws=5", "simulation.goal=null"]
    results = run(three_arms(small_log), *overrides)
    limit = results.worlds["base"].list_share_limit
    assert results.manifest["assumptions"]["refused"] > 0
    assert results.assumptions["value"].max() < limit
    assert results.manifest["assumptions"]["after"]["list_share"][2] < limit + 0.1
    with pytest.raises(simrec.InputError, match="only 0 of 25 draws from these ranges fit the log"):
        run(three_arms(small_log), *overrides, "simulation.uncertain={list_share: [0.8, 0.9]}")


def test_a_share_of_slots_that_a_rule_fixes_has_no_range(small_log, small_dataset):
    def with_quota(n_slots):
        return {"model": "mostpop", "rules": {"quotas": {"a": {"min": n_slots, "max": n_slots}}}}

    scenario = small_scenario(small_log, policies={"none": with_quota(0), "two": with_quota(2)})
    scenario["data"]["groups"] = "genre"
    scenario["world"] = {"repeats": True}
    scenario["simulation"] = {"rounds": 1, "replicates": 2, "k": 5, "arms": {"none": "none", "two": "two"}}
    items = pd.DataFrame({"item": small_dataset.item_ids})
    items["genre"] = np.resize(["a", "b"], len(items))
    ranges = run(scenario, items=items).forecast.query("users == 'all'").set_index("metric")[["low", "high"]]
    assert ranges.loc["slot_share:genre=a"].tolist() == pytest.approx([0.4, 0.4])
    assert ranges.loc["play_share:genre=a", "high"] > 2 * ranges.loc["play_share:genre=a", "low"]
