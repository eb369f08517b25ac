"""`inspect` and `init`, and the settings that a log decides."""

import json

import pandas as pd
import pytest
from helpers import small_scenario
from typer.testing import CliRunner

import simrec
from simrec.cli import app

pytestmark = pytest.mark.usefixtures("few_figures")

QUICK = [
    "simulation.rounds=3",
    "simulation.replicates=1",
    "policies.fm.model.epochs=2",
    "policies.fm-sr.model.epochs=2",
]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments)


def hourly_log(**columns):
    """200 days of one event an hour."""
    hours = pd.RangeIndex(4800)
    times = pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, unit="h")
    return pd.DataFrame({"user": hours % 301, "item": hours**2 % 997 % 397, "time": times, **columns})


def test_inspect_says_what_was_read(command, tmp_path):
    rows = ["ana;1;=News;31/12/2021;9", "ana;2;Film;30/12/2021;9", "bo;1;=News;01/12/2021;9", "bo;1;;01/12/2021;9"]
    (tmp_path / "views.csv").write_text("\n".join(["Viewer;Film;Title;Date;Minutes", *rows, ";2;;02/12/2021;9"]))
    done = command("inspect", "views.csv", "--out", "looked")
    said = " ".join(done.stdout.split())
    for part in (
        "2 users, 2 items, 3 events",
        "'Viewer' as user, 'Film' as item, 'Date' as time",
        "Not used: 'Minutes'",
        "from 2021-12-01 00:00:00 to 2021-12-31 00:00:00",
        "without a user (line 6)",
        "1 row(s) that repeat",
        "=News 2 66.7% Blockbuster",
    ):
        assert part in said
    assert json.loads((tmp_path / "looked" / "dataset.json").read_text())["dropped"] == {"no_user": 1, "repeated": 1}
    assert command("inspect", "views.csv", "--out", "looked", "--set", "data.top_items=1").exit_code == 2


def test_what_init_writes_runs_and_keeps_how_the_log_was_read(command, tmp_path):
    log = hourly_log(where=["reco", "search", "search", "epg"] * 1200).rename(columns={"user": "who: #1"})
    log.to_csv(tmp_path / "my views.csv", index=False, date_format="%Y|%j|%H")
    reading = ['columns.user="who: #1"', "time_format=%Y|%j|%H", "columns.from_list=where", "list_values=reco"]
    done = command("init", "my views.csv", "-o", "plans/first.yaml", *(f"--set=data.{each}" for each in reading))
    assert done.exit_code == 0
    results = simrec.run("plans/first.yaml", overrides=QUICK, jobs=1, progress=False)
    assert results.simulation.round == "14d"
    assert results.scenario.world.volume == pytest.approx(0.07, rel=0.01)
    assert (
        results.manifest["calibration"]["base"]["list_share"]
        == results.dataset["list_share"]
        == pytest.approx(0.25, abs=0.01)
    )
    assert "Round (14 days each)" in (results.folder / "figures" / "eoe.svg").read_text()
    assert "(measured in the log)" in (results.folder / "report.html").read_text("utf-8")
    again = simrec.run(results.folder / "scenario.yaml", save=False, jobs=1, progress=False)
    assert again.manifest["contents"] == results.manifest["contents"]


def test_init_never_replaces_an_edited_scenario_or_the_log(command, tmp_path):
    hourly_log().drop(columns="time").to_csv("views.csv", index=False)
    assert command("init", "views.csv").exit_code == 0
    assert "  round:" not in (tmp_path / "views.yaml").read_text()
    (tmp_path / "views.yaml").write_text("mine")
    assert "already exists" in command("init", "views.csv").stderr
    assert (tmp_path / "views.yaml").read_text() == "mine"
    assert "is the data itself" in command("init", "views.csv", "-o", "views.csv", "--overwrite").stderr


def simulate(log, world=None, **simulation):
    simulation |= {"rounds": 1, "replicates": 1, "arms": {"stay": "mostpop"}}
    scenario = small_scenario("", policies={"mostpop": {"model": "mostpop"}}, world=world or {}, simulation=simulation)
    return simrec.run(scenario, data=log, save=False, jobs=1, progress=False)


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_a_period_sets_the_volume_whatever_a_stray_date_says(unit):
    log = hourly_log()
    log["time"] = log["time"].dt.as_unit(unit).astype("int64").mask(log.index == 7, 0)
    assert simulate(log, round="2w").scenario.world.volume == pytest.approx(14 / 200, rel=0.01)


@pytest.mark.parametrize(
    ("log", "world", "period", "message"),
    [
        (hourly_log().assign(time=range(4800)), {}, "7d", "needs a log whose times are dates"),
        (hourly_log(), {}, "a week", "such as 12h, 7d or 2w"),
        (hourly_log(from_list=False), {}, None, "no event came from the list"),
    ],
)
def test_a_measurement_that_cannot_be_made_is_explained(log, world, period, message):
    with pytest.raises(simrec.InputError, match=message):
        simulate(log, world, round=period)


@pytest.mark.parametrize(
    ("override", "advice"),
    [
        ("policies.fm.model.dim=2000000000", "the model of fm"),
        ("simulation.rounds=1000000000", "simulation.rounds"),
        ("world.volume=1e9", "world.volume"),
        ("offline.replicates=1000000000", "offline.replicates"),
        ("world.taste_dim=1000000000", "world.taste_dim"),
    ],
)
def test_a_run_that_cannot_fit_in_memory_is_refused_at_once(small_log, override, advice):
    with pytest.raises(simrec.InputError, match=f"needs at least [0-9,.]+ GB.*{advice}"):
        simrec.run(small_scenario(small_log), overrides=[override], save=False)
