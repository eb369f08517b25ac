"""Rewatching, availability, time, brief plays and anonymous visits, from the log to the loop."""

import numpy as np
import pandas as pd
import pytest
from helpers import hiding, run, scores_of
from ruamel.yaml import YAML

import simrec
from simrec.audience import AudienceSettings, fit_tastes
from simrec.data import FRAME, DataSettings, by_time, load_dataset
from simrec.models import MostPopSettings, Training
from simrec.ranking import Query
from simrec.scenario import load_scenario, with_measurements
from simrec.simulation import ReplicateContext, initialize_fitted

pytestmark = pytest.mark.usefixtures("quick_runs")

START = pd.Timestamp("2024-01-01")
WEEKLY = {"model": {"name": "mostpop", "window": "7d"}}


def on(days):
    return START + pd.to_timedelta(days, unit="D")


def views(logits_on, n_events=30_000, n_users=1500, seed=0):
    """Return a hundred days of choices by the logits that each day gives the items."""
    rng = np.random.default_rng(seed)
    days = np.sort(rng.random(n_events)) * 100
    logits = logits_on(days[:, None])
    items = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return pd.DataFrame({"user": rng.integers(n_users, size=n_events), "item": items, "time": on(days).floor("s")})


def rows(text, columns="user item day"):
    log = pd.DataFrame([row.split(",") for row in text.split()], columns=columns.split())
    return log.assign(time=on(log.pop("day").astype(float)))


def load(log, items=None, keep_repeats=True, **settings):
    data = DataSettings(source=FRAME, items=None if items is None else FRAME, **settings)
    return load_dataset(data, keep_repeats, frames={"source": log, "items": items})


def overall(table):
    return table[table["users"] == "all"].set_index("metric")["value"]


def test_accuracy_on_first_and_repeat_views_worked_by_hand():
    """Every view counts, so a leads with one viewer's three. It is 1's last view again, and new to 2; 3 ends on b."""
    log = rows("1,a,1 1,a,2 1,a,3 1,c,4 1,a,5 2,b,1 2,c,2 2,a,3 3,b,1 3,c,2 3,b,3")
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}, "offline": {"k": 1}}
    results = run(scenario, data=log)
    assert overall(results.offline)[["hr", "hr_first", "hr_repeat"]].tolist() == [2 / 3, 1, 1 / 2]
    assert results.scenario.world.repeats is True
    assert "36% of the views are repeats, so world.repeats is on" in results.dataset["notes"][0]
    without = run(scenario, "world.repeats=false", data=log)
    assert without.dataset["dropped"] == {"repeated": 4}
    assert "hr_repeat" not in set(without.offline["metric"])


def test_a_tenth_of_repeats_or_a_file_joined_twice_does_not_turn_them_on():
    once = rows(" ".join(f"1,{item},{item}" for item in range(9)) + " 1,0,20")
    assert simrec.inspect(pd.concat([once, once])).dataset["dropped"] == {"repeated": 11}


@pytest.fixture(scope="module")
def windowed():
    """Items 0 and 1 are liked alike, but 1 has two windows of five days. Item 2 has the log's last ten days."""
    liking = -np.log(np.arange(40) + 3.0)
    liking[1] = liking[0]
    opens = np.full(40, -np.inf)
    closes = np.full(40, np.inf)
    opens[2] = 90
    closes[2] = 100

    def logits_on(day):
        is_between_windows = (np.arange(40) == 1) & (day % 70 // 5 != 2)
        return np.where((opens <= day) & (day < closes) & ~is_between_windows, liking, -np.inf)

    log = views(logits_on)
    table = pd.DataFrame(
        {"item": [1, 1, 2], "available_from": on([10, 80, 90]).date, "available_until": on([14, 84, 99]).date}
    )
    return log, table


def test_a_short_window_does_not_read_as_low_appeal(windowed):
    def gaps(table):
        dataset = load(windowed[0], table)
        scenario = load_scenario({"data": {"source": "x"}, "policies": {"p": {"model": "mostpop"}}})
        scenario = with_measurements(scenario, dataset)
        tastes = fit_tastes(dataset.events, AudienceSettings(taste_dim=4), np.random.default_rng(0))
        context = ReplicateContext.of(scenario, dataset, 1)
        audience = initialize_fitted(dataset.events, tastes, scenario.policies["p"], context, list_share=0.2).audience
        fitted = (tastes.item_biases, audience.choice.item_biases)
        return [biases[1] - biases[0] for biases in fitted]

    with_windows = gaps(windowed[1])
    ignoring_them = gaps(None)
    assert with_windows == pytest.approx([0, 0], abs=0.2)
    assert ignoring_them == pytest.approx([np.log(0.1)] * 2, abs=0.3)


def test_closed_items_are_neither_listed_nor_consumed_nor_in_the_catalogue(windowed, tmp_path, no_report):
    log, table = windowed
    table = pd.concat([table, pd.DataFrame({"item": [0], "available_until": [on(109).date()]})])
    simulation = {
        "round": "10d",
        "rounds": 2,
        "replicates": 1,
        "arms": {"a": "random"},
        "sensitivity": {"catalogue": "frozen"},
    }
    scenario = {"policies": {"random": {"model": "random"}}, "simulation": simulation, "world": {"taste_dim": 2}}
    results = run(scenario, data=log, items=table, out=tmp_path)
    consumed = pd.read_parquet(tmp_path / "events").groupby(["world", "round"])["item"].agg(set)
    assert [{"0", "1", "2"} & items for items in consumed] == [{"0"}, set(), {"0", "2"}, {"0", "2"}]
    assert results.manifest["calibration"]["base"]["items_on_offer"] == [38, 37]
    assert overall(results.rounds)[["agg_div", "consumed_coverage"]].tolist() == [1] * 8
    assert results.validation["value"][0] < results.validation["baseline"][0] + 0.01  # availability is no taste
    with pytest.raises(simrec.InputError, match=r"left in round 1 had only \d%.*frozen"):
        run(scenario, data=log, items=pd.DataFrame({"item": range(40), "available_until": "2024-04-09"}))
    with pytest.raises(simrec.InputError, match=r"left in round 1 had only \d%.*too few new ones"):
        one_premiere = {"item": range(40), "available_from": [on(30)] + [None] * 39, "available_until": "2024-04-09"}
        run(scenario, data=log, items=pd.DataFrame(one_premiere))


def test_windows_are_read_as_people_write_them():
    log = rows("1,a,0.5 1,a,1.9 1,a,2.1 1,b,0.2 1,b,3 2,c,9").assign(series=["s"] * 5 + [None])
    table = pd.DataFrame(
        {"item": ["a", "b"], "Available From": [None, "2024-01-02"], "available_until": ["2024-01-02", "9999-12-31"]}
    )
    assert load(log, table).load_report.dropped == {"unavailable": 2}
    assert load(log, table, merge_items_by="series").events.availability is None
    day_first = table.assign(**{"Available From": [None, "02/01/2024"], "available_until": ["02/01/2024", None]})
    with pytest.raises(simrec.InputError, match="day-first or month-first"):
        load(log, day_first)
    as_text = log.assign(time=log["time"].dt.strftime("%d/%m/%Y %H:%M"))
    assert load(as_text, day_first, time_format="%d/%m/%Y %H:%M").load_report.dropped == {"unavailable": 2}
    with pytest.raises(simrec.InputError, match="no time column"):
        load(log.drop(columns="time"), table)


def test_programmes_are_available_while_any_episode_is_whichever_the_table_lists():
    log = rows("1,e1,0 1,e2,5 1,f,2").assign(series=["s", "s", None])
    dates = {"available_from": on([0, 5, 9]).date, "available_to": on([1, 5, 20]).date}
    episodes = pd.DataFrame({"item": ["e1", "e2", "e3"], "series": "s", **dates})
    for table in (episodes, episodes.drop(columns="item"), episodes.drop(columns="series").assign(item="s")):
        dataset = load(log, table, merge_items_by="series")
        assert dataset.item_ids == ["f", "s"]
        assert [dataset.events.availability.at(on(day).timestamp())[1] for day in (1.9, 3, 15, 21.5)] == [1, 0, 1, 0]


def test_a_split_by_time_trains_on_no_future(windowed):
    log = windowed[0].assign(time=lambda log: log["time"].dt.floor("D"))
    split = by_time(load(log).events)
    assert split.train.times.max() < split.valid.times.min() <= split.valid.times.max() < split.test.times.min()
    assert [len(split.valid) / len(split.train), len(split.test) / len(split.train)] == pytest.approx(
        [1 / 8] * 2, rel=0.1
    )


def test_a_windowed_mostpop_counts_the_week_before_each_list():
    events = load(rows("1,a,0 2,a,1 3,a,2 1,b,10 2,b,11 1,c,20")).events
    model = MostPopSettings(window="7d").build()
    model.fit(Training(events, None, None))
    times = np.array([on(day).timestamp() for day in (1.5, 10, 12, 99)])
    counts = np.expm1(model.score(Query(np.zeros(4, int), hiding([[]] * 4, 3).at(times))))
    np.testing.assert_array_equal(counts.astype(int), [[2, 0, 0], [0, 0, 0], [0, 2, 0], [0, 0, 1]])
    assert np.argsort(-scores_of(model, [0], 3)).tolist() == [[2, 0, 1]]


def test_in_frozen_time_a_weekly_baseline_meets_its_shares_and_stays_there_though_the_log_drifted():
    rng = np.random.default_rng(1)
    early, late = (-np.log(rng.permutation(80) + 2.0) for _ in range(2))
    log = views(lambda day: np.where(day < 60, early, late), n_events=50_000)
    simulation = {"round": "7d", "rounds": 10, "replicates": 2, "arms": {"stay": "weekly"}, "sensitivity": {}}
    world = {"logged_under": "weekly", "list_share": 0.2, "taste_dim": 2, "time": "frozen"}
    results = run({"policies": {"weekly": WEEKLY}, "world": world, "simulation": simulation}, data=log)
    means = results.rounds.query("users == 'all'").pivot_table("value", "round", "metric")
    last_week = log.loc[log["time"] > on(93), "item"]
    targets = {"list_share": 0.2, "consumption": 0.5, "top10_share": last_week.value_counts(normalize=True)[:10].sum()}

    # Each mean is a share of two replicates' events, or of their visits. A week's list follows the noise of the week
    # before, which widens the binomial error by about a third.
    standard_error = 4 / 3 * np.sqrt(0.5 * 0.5 / (2 * len(last_week)))
    for metric, target in targets.items():
        assert means[metric].tolist() == pytest.approx([target] * 10, abs=4 * standard_error)
        assert means[metric].mean() == pytest.approx(target, abs=4 * standard_error / np.sqrt(10))


def test_brief_plays_are_dropped_in_the_columns_own_unit():
    for durations in (
        ["29", "30", "4000,5"],
        ["0:29", "00:00:30", "1:06:40"],
        pd.to_timedelta([29, 30, 4000], unit="s"),
    ):
        dataset = load(rows("1,a,1 1,b,2 1,c,3").assign(watch_time=durations), min_watch=30)
        assert (dataset.item_ids, dataset.load_report.dropped) == (["b", "c"], {"min_watch": 1})
    with pytest.raises(simrec.InputError, match="hours and minutes, or minutes and seconds"):
        load(rows("1,a,1").assign(duration="1:30"), min_watch=30)


def test_anonymous_visits_get_the_fallback_and_count_but_are_no_agent(windowed, tmp_path, no_report):
    log = windowed[0].astype({"user": str})[::3].reset_index(drop=True)
    log.loc[::5, "user"] = "guest"
    log.loc[1::10, "user"] = None
    scenario = {
        "data": {"anonymous": ["guest"]},
        "policies": {"ease": {"model": "ease"}},
        "world": {"repeats": False, "turnover": 0, "taste_dim": 2},
        "simulation": {"rounds": 2, "replicates": 1, "arms": {"ease": "ease"}, "sensitivity": {}},
    }
    results = run(scenario, data=log, out=tmp_path)
    data = results.dataset
    events = pd.read_parquet(tmp_path / "events")
    assert (data["anonymous_events"], data["users"]) == (3000, log["user"].nunique() - 1)
    share = 3000 / data["interactions"]
    assert overall(results.rounds)["fallback_share"].tolist() == pytest.approx([share] * 2, abs=0.035)
    assert events["user"].str.startswith("anonymous-").mean() == pytest.approx(share, abs=0.05)
    assert events["user"].value_counts().max() < 12
    assert sum(data["user_clusters"]) == data["users"]


def turning_over(daily_rate, n_agents):
    """Return a log in which each agent's user is replaced at this rate."""
    log = views(lambda day: np.zeros((len(day), 30)), n_users=n_agents)
    rng = np.random.default_rng(2)
    generations = (rng.random((n_agents, 100)) < daily_rate).cumsum(axis=1)
    return log.assign(user=log["user"] * 1000 + generations[log["user"], (log["time"] - START).dt.days])


@pytest.mark.parametrize(("daily_rate", "n_agents"), [(0, 10_000), (0.02, 10_000), (0.02, 1000)])
def test_init_measures_turnover_however_sparse_the_log(daily_rate, n_agents, tmp_path):
    turning_over(daily_rate, n_agents).to_parquet(tmp_path / "log.parquet")
    written = YAML().load(simrec.init(tmp_path / "log.parquet", tmp_path / "s.yaml"))
    days = int(written["simulation"]["round"][:-1])
    assert written["world"]["turnover"]["share"] == pytest.approx(1 - (1 - daily_rate) ** days, abs=0.02)


def test_a_quiet_season_is_no_turnover_and_a_programmes_length_no_watch_time(tmp_path):
    log = turning_over(0, 10_000).assign(duration=lambda log: 600 + log["item"])
    log[(log["time"] < on(50)) | (log.index % 5 < 2)].to_parquet(tmp_path / "log.parquet")
    written = YAML().load(simrec.init(tmp_path / "log.parquet", tmp_path / "s.yaml"))
    assert written["world"]["turnover"]["share"] < 0.025
    assert "min_watch" not in written["data"]


def test_inspect_and_init_notice_a_real_services_habits(windowed, tmp_path):
    log = windowed[0].astype({"user": str}).rename(columns={"item": "episode_id"})
    log.loc[::10, "user"] = "0"
    log.loc[1::50, "user"] = None
    log = log.assign(series=log["episode_id"] // 2, seconds_watched=np.resize([5, 600, 600, 900], len(log)))
    log.to_csv(tmp_path / "log.csv", index=False)
    said = " ".join(simrec.inspect(tmp_path / "log.csv").text.split())
    for phrase in (
        "of the views are repeats",
        "The id '0' has 10.",
        "'seconds_watched'",
        "episodes of 'series'",
        "leaves in",
    ):
        assert phrase in said
    path = simrec.init(tmp_path / "log.csv", tmp_path / "s.yaml")
    written = YAML().load(path)
    assert written["data"] == {"source": "log.csv", "anonymous": ["", "0"], "min_watch": 30, "merge_items_by": "series"}
    assert written["world"]["repeats"] is True
    assert run(path, "simulation=null", "policies={a: {model: mostpop}}").dataset["items"] == 20
