"""The loop in a catalogue whose titles premiere and fade."""

import numpy as np
import pandas as pd
import pytest
from helpers import page_text, run
from moving_logs import N_ITEMS, N_WEEKS, PREMIERE_WEEKS, START, moving_log, true_shares

import simrec
from simrec.report import write_report

pytestmark = pytest.mark.usefixtures("quick_runs", "brief_taste_fits")

END = START + pd.Timedelta(weeks=N_WEEKS)
POLICIES = {"weekly": {"model": {"name": "mostpop", "window": "7d"}}, "all-time": {"model": "mostpop"}}
SCENARIO = {
    "policies": POLICIES,
    "offline": {"k": 5},
    "world": {"logged_under": "weekly", "list_share": 0.15, "taste_dim": 2},
    "simulation": {"rounds": 6, "replicates": 3, "sensitivity": {}, "arms": {"stay": "weekly", "other": "all-time"}},
}
ONE_SHORT_ARM = ("simulation.rounds=3", "simulation.replicates=1", "simulation.arms={stay: weekly}")


@pytest.fixture(scope="module")
def moving(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        return run(SCENARIO, data=moving_log(), out=tmp_path_factory.mktemp("moving"))


@pytest.fixture(scope="module")
def events(moving):
    return pd.read_parquet(moving.folder / "events")


def test_a_dated_log_moves_by_default_and_a_round_is_one_of_its_periods(moving):
    assert (moving.scenario.world.time, moving.simulation.round) == ("moving", "7d")
    assert moving.scenario.world.volume == pytest.approx(1 / N_WEEKS, rel=0.02)
    assert moving.worlds["base"].movement.premieres == 2


def test_arms_share_a_future_that_each_replicate_draws_anew(moving, events):
    arrivals = moving.premieres.set_index(["replicate", "item"])["arrived"].sort_index()
    first_rounds = (
        events[events["item"].str.startswith("premiere-")].groupby(["arm", "replicate", "item"])["round"].min()
    )
    for arm in ("stay", "other"):
        assert first_rounds[arm].to_dict() == arrivals.to_dict()
    assert moving.premieres.groupby("replicate")["like"].agg(tuple).nunique() == 3


def test_the_baseline_churns_as_the_true_process_does(moving, events):
    stay = events[events["arm"] == "stay"].merge(moving.premieres, "left", ["replicate", "item"])
    in_first_week = (stay["round"] == stay["arrived"]).sum() / len(stay) / len(moving.premieres) * 3 * 6
    assert in_first_week == pytest.approx(
        true_shares()[np.arange(1, N_WEEKS).repeat(2), range(34, N_ITEMS)].mean(), rel=0.25
    )
    first = moving.rounds.query("users == 'all' and arm == 'stay' and round == 1").groupby("metric")["value"].mean()
    assert first[["list_share", "consumption"]].tolist() == pytest.approx([0.15, 0.5], abs=0.03)


def test_a_list_of_faded_hits_loses_to_the_weekly_one(moving):
    effects = moving.effects.query("users == 'all'").set_index("metric")
    assert effects.loc[["list_share", "taste_ndcg"], "difference"].max() < 0
    recalls = moving.manifest["recalls"]
    for judge in ("agents", "held_out"):
        assert recalls["weekly"][judge] > 2 * recalls["all-time"][judge]


def test_this_weeks_hits_count_as_blockbusters_in_every_round(moving):
    """By the whole log's clusters, the weekly list would soon hold only copies of Niche or Diverse items."""
    rates = moving.groups.query("arm == 'stay'").groupby("group")["listing_rate"].mean()
    assert rates["blockbuster"] > 5 * (rates["diverse"] + rates["niche"])


def test_the_report_sets_real_and_simulated_life_cycles_side_by_side(moving, events):
    stored = simrec.load(moving.folder)
    pd.testing.assert_frame_equal(stored.premieres, moving.premieres)
    drawn = stored.life_cycles.query("source == 'simulation'")
    item = drawn["item"].iloc[0]
    recounted = (
        events.query("arm == 'stay' and replicate == 1").groupby("round")["item"].agg(lambda x: (x == item).mean())
    )
    np.testing.assert_allclose(drawn.query("item == @item")["share"], recounted)

    def draw_one(figures):
        return dict.fromkeys(figures, (b"", b"")) | {"life_cycles": figures["life_cycles"]()}

    page = write_report(stored, moving.folder, draw_one).read_text("utf-8")
    assert "2 items premiered on average" in " ".join(page.split())
    assert "The simulation, in the baseline arm" in (moving.folder / "figures" / "life_cycles.svg").read_text("utf-8")


def test_frozen_time_has_no_premieres_and_agents_who_misjudge_the_weekly_list_get_no_verdict():
    goal = "simulation.goal={highest: consumption}"
    frozen = run(SCENARIO, "world.time=frozen", "simulation.rounds=1", goal, data=moving_log())
    assert frozen.premieres.empty
    assert (frozen.simulation.round, frozen.scenario.world.volume) == (None, 0.1)
    assert ["weekly", "all-time"] in frozen.manifest["misjudged"]
    assert set(frozen.verdicts["verdict"]) == {"withheld"}
    said = page_text(frozen)
    assert "gets no verdict, as the agents misjudge these policies" in said
    assert "So no option is recommended." in said


def test_the_same_agents_get_verdicts_once_time_moves(moving):
    assert "withheld" not in set(moving.verdicts.query("users == 'all'")["verdict"])


def test_an_announced_premiere_keeps_its_id_its_genre_and_its_window(tmp_path, no_report):
    items = pd.DataFrame({"item": [f"{item:03}" for item in range(N_ITEMS)], "genre": ["even", "odd"] * (N_ITEMS // 2)})
    window = {"available_from": END + pd.Timedelta(days=7), "available_until": END + pd.Timedelta(days=14)}
    items = pd.concat([items, pd.DataFrame([{"item": "soon", "genre": "odd", **window}])])
    results = run(SCENARIO, *ONE_SHORT_ARM, "data.groups={column: genre}", data=moving_log(), items=items, out=tmp_path)
    premiere = results.premieres.set_index("item").loc["soon"]
    assert (premiere["arrived"], int(premiere["like"]) % 2) == (2, 1)
    assert set(pd.read_parquet(tmp_path / "events").query("item == 'soon'")["round"]) == {2}


def with_windows(**columns):
    """Return an item table in which the logged premieres close after six weeks, with further rows."""
    closes = START + pd.to_timedelta(np.where(PREMIERE_WEEKS > 0, PREMIERE_WEEKS + 6, np.nan) * 7, unit="D")
    logged = pd.DataFrame({"item": [f"{item:03}" for item in range(N_ITEMS)], "available_until": closes})
    return pd.concat([logged, pd.DataFrame(columns)])


def test_a_premiere_late_in_a_round_has_its_opening_peak_in_the_next(tmp_path, no_report):
    items = with_windows(item=["a", "b"], available_from=[END + pd.Timedelta(days=5)] * 2)
    run(SCENARIO, *ONE_SHORT_ARM, data=moving_log(), items=items, out=tmp_path)
    events = pd.read_parquet(tmp_path / "events")
    shares = events["item"].isin(["a", "b"]).groupby(events["round"]).mean()
    assert shares[1] == 0
    assert shares[2] > max(0.2, 1.3 * shares[3])  # the two premieres of a week start with over a fifth of the events


def test_new_items_copy_no_expired_title_and_outlive_their_originals():
    overrides = (*ONE_SHORT_ARM, "world.new_items=0.3", "world.new_item_awareness=1", "simulation.rounds=6")
    new_items = run(SCENARIO, *overrides, data=moving_log(), items=with_windows()).new_items
    assert not new_items["like"].astype(int).between(34, 68).any()
    assert (new_items.query("like >= '069' and arrived < 6")["events"] > 0).all()


def test_time_cannot_move_in_a_log_without_dates():
    with pytest.raises(simrec.InputError, match=r"world\.time: moving needs a log whose times are dates"):
        run(
            SCENARIO | {"policies": {"weekly": POLICIES["all-time"], "all-time": POLICIES["all-time"]}},
            "world.time=moving",
            data=moving_log().drop(columns="time"),
        )


def test_a_still_log_of_serials_is_calibrated_although_people_are_midway_through_them():
    rng = np.random.default_rng(0)
    popularity = 1 / np.arange(1, 21)
    rows = [
        (user, 5 * serial + episode, START + pd.Timedelta(days=day, hours=episode))
        for user in range(1000)
        for serial, day in zip(
            rng.choice(20, 2, False, popularity / popularity.sum()), rng.uniform(0, 90, 2), strict=True
        )
        for episode in range(min(rng.geometric(0.15), 5))
    ]
    scenario = SCENARIO | {"policies": {"weekly": POLICIES["all-time"]}}
    results = run(
        scenario,
        *ONE_SHORT_ARM,
        "simulation.rounds=1",
        "world.list_share=auto",
        data=pd.DataFrame(rows, columns=["user", "item", "time"]),
    )
    assert results.worlds["base"].movement is None
    consumption = results.rounds.query("users == 'all' and metric == 'consumption'")["value"]
    assert consumption.iloc[0] == pytest.approx(0.5, abs=0.05)
