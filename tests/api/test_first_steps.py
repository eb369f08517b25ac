"""`inspect` and `init`, and the settings that a log decides."""

import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from helpers import small_scenario
from ruamel.yaml import YAML
from typer.testing import CliRunner

import simrec
from simrec.api import run_time
from simrec.cli import app
from simrec.core.shipped import shipped
from simrec.execution import memory

pytestmark = pytest.mark.usefixtures("few_figures", "brief_taste_fits")

QUICK = [
    "simulation.rounds=3",
    "simulation.replicates=1",
    "policies.fm.model.epochs=2",
    "policies.fm-sr.model.epochs=2",
    "world.taste_dim=2",
    "simulation.sensitivity={}",
]


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments)


def hourly_log(**columns):
    """Return a log of 200 days with one event an hour."""
    hours = pd.RangeIndex(4800)
    times = pd.Timestamp("2021-01-01") + pd.to_timedelta(hours, unit="h")
    return pd.DataFrame({"user": hours % 301, "item": hours**2 % 997 % 397, "time": times, **columns})


def test_inspect_says_what_was_read(command, tmp_path):
    rows = ["ana;1;=News;31/12/2021;9", "ana;2;Film;30/12/2021;9", "bo;1;=News;01/12/2021;9", "bo;1;;01/12/2021;9"]
    (tmp_path / "views.csv").write_text(
        "\n".join(["Viewer;Film;Title;Date;Minutes", *rows, ";2;;02/12/2021;9"]), encoding="utf-8"
    )
    done = command("inspect", "views.csv", "--out", "looked")
    said = " ".join(done.stdout.split())
    for phrase in (
        "2 users, 2 items, 3 events",
        "'Viewer' as user, 'Film' as item, 'Date' as time",
        "Not used: 'Minutes'",
        "from 2021-12-01 00:00:00 to 2021-12-31 00:00:00",
        "without a user (line 6)",
        "1 row(s) that repeat",
        "=News 2 66.7% Blockbuster",
    ):
        assert phrase in said
    assert json.loads((tmp_path / "looked" / "dataset.json").read_text("utf-8"))["dropped"] == {
        "no_user": 1,
        "repeated": 1,
    }
    assert command("inspect", "views.csv", "--out", "looked", "--set", "data.top_items=1").exit_code == 2


def test_what_init_writes_runs_and_keeps_how_the_log_was_read(command, tmp_path, only_the_eoe_figure):
    log = hourly_log(where=["reco", "search", "search", "epg"] * 1200).rename(columns={"user": "who: #1"})
    log.to_csv(tmp_path / "my views.csv", index=False, date_format="%Y|%j|%H")
    reading = ['columns.user="who: #1"', "time_format=%Y|%j|%H", "columns.from_list=where", "list_values=reco"]
    done = command("init", "my views.csv", "-o", "plans/first.yaml", *(f"--set=data.{each}" for each in reading))
    assert done.exit_code == 0
    results = simrec.run("plans/first.yaml", overrides=QUICK, jobs=1, progress=False)
    assert results.simulation.round == "14d"
    assert results.scenario.world.volume == pytest.approx(0.07, rel=0.01)
    measured_share = results.dataset["list_share"]
    assert results.manifest["calibration"]["base"]["list_share"] == measured_share == pytest.approx(0.25, abs=0.01)
    assert "Round (14 days each)" in (results.folder / "figures" / "eoe.svg").read_text("utf-8")
    assert "(measured in the log)" in (results.folder / "report.html").read_text("utf-8")
    again = simrec.run(results.folder / "scenario.yaml", save=False, jobs=1, progress=False)
    assert again.manifest["contents"] == results.manifest["contents"]


@pytest.mark.parametrize(
    ("seconds", "said"), [(3, "20 seconds"), (130, "2 minutes"), (1000, "15 minutes"), (11e3, "3 hours")]
)
def test_a_duration_is_rounded_to_what_is_known(seconds, said):
    assert run_time.in_words(seconds) == said


def test_init_says_if_this_machine_is_slow_and_writes_the_same_file_on_any(command):
    """A product of two matrices of size 512 takes 1.6 ms at the usual speed, and 27 ** (2 / 3) is 9."""
    hourly_log().to_csv("views.csv", index=False)
    for seconds, is_slow in ((0.0016, False), (27 * 0.0016, True)):
        with mock.patch.object(run_time.timeit, "repeat", return_value=[1, seconds]):
            done = command("init", "views.csv")
        assert done.exit_code == 0
        assert ("cores are slow" in done.stdout) == is_slow
    assert "expect about 9 times that" in done.stdout


def test_init_never_replaces_an_edited_scenario_or_the_log(command, tmp_path):
    hourly_log().drop(columns="time").to_csv("views.csv", index=False)
    assert "it takes about 20 seconds on two cores" in command("init", "views.csv").stdout
    assert "  round:" not in (tmp_path / "views.yaml").read_text("utf-8")
    (tmp_path / "views.yaml").write_text("mine", encoding="utf-8")
    assert "already exists" in command("init", "views.csv").stderr
    assert (tmp_path / "views.yaml").read_text("utf-8") == "mine"
    assert "is the data itself" in command("init", "views.csv", "-o", "views.csv", "--overwrite").stderr


def simulate(log, world=None, **simulation):
    """Run one round of MostPop on a log."""
    simulation |= {"rounds": 1, "replicates": 1, "arms": {"stay": "mostpop"}}
    scenario = small_scenario("", policies={"mostpop": {"model": "mostpop"}}, world=world or {}, simulation=simulation)
    return simrec.run(scenario, data=log, save=False, jobs=1, progress=False)


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_a_period_sets_the_volume_whatever_a_stray_date_says(unit):
    log = hourly_log()
    log["time"] = log["time"].dt.as_unit(unit).astype("int64").mask(log.index == 7, 0)
    results = simulate(log, {"taste_dim": 2}, round="2w", sensitivity={})
    assert results.scenario.world.volume == pytest.approx(14 / 200, rel=0.01)


def test_the_turnover_that_init_measures_follows_the_length_of_a_round(tmp_path):
    """Everyone stays for 100 of the log's 200 days."""
    log = hourly_log()
    log["user"] += 1000 * ((log.index + 8 * log["user"]) // 2400)
    log.to_csv(tmp_path / "views.csv", index=False)
    written = YAML().load(simrec.init(tmp_path / "views.csv", tmp_path / "s.yaml"))
    turnover = written["world"]["turnover"]
    assert turnover["per"] == written["simulation"]["round"] == "14d"
    assert turnover["share"] > 0.1

    others = {"volume": [0.14], "turnover": [0.4, {"share": 0.75, "per": "2w"}]}
    results = simulate(log, {"turnover": turnover, "taste_dim": 2}, round="7d", sensitivity=others)
    per_round = [world["turnover"] for world in results.manifest["calibration"].values()]
    staying = 1 - turnover["share"]
    assert per_round == pytest.approx([1 - staying**0.5, 1 - staying**2, 0.4, 0.5], rel=0.01)  # 0.14 is four weeks


def test_a_round_that_is_longer_than_the_log_is_named_as_the_cause():
    rng = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.linspace(0, 3, 900), unit="D")
    items = (60 * rng.random(900) ** 2).astype(int)
    log = pd.DataFrame({"user": rng.integers(60, size=900), "item": items, "time": times})
    cause = r"A round of 7d is longer than the log, which covers 3\.0 days"
    with pytest.raises(simrec.InputError, match=cause) as refusal:
        simulate(log, {"repeats": False, "taste_dim": 2, "time": "frozen"}, round="7d", sensitivity={})
    assert "repeats" not in str(refusal.value)
    assert not simulate(log, {"repeats": False, "taste_dim": 2}, round="6h", sensitivity={}).manifest["notes"]
    results = simulate(log, {"repeats": True, "taste_dim": 2}, round="7d", sensitivity={})
    assert "A round of 7d is longer than the log" in simrec.summary(results)


@pytest.mark.parametrize(
    ("log", "world", "period", "message"),
    [
        (hourly_log().assign(time=range(4800)), {}, "7d", "needs a log whose times are dates"),
        (hourly_log(), {}, "a week", "such as 12h, 7d or 2w"),
        (hourly_log().assign(time=range(4800)), {"turnover": {"share": 0.1, "per": "7d"}}, None, "per 7d needs a log"),
        (hourly_log(), {"turnover": {"share": 0.1}}, None, "world.turnover.per: is required"),
        (hourly_log(), {"turnover": 2}, None, "world.turnover: should be a share from 0 to 1"),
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
        ("world.taste_dim=1000000000", "world.taste_dim"),
    ],
)
def test_a_run_that_cannot_fit_in_memory_is_refused_at_once(small_log, override, advice):
    with pytest.raises(simrec.InputError, match=f"needs at least [0-9,.]+ GB.*{advice}"):
        simrec.run(small_scenario(small_log), overrides=[override], save=False, jobs=1)


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": "1000000000"}),
        ("0::/jobs/mine", {"jobs/mine/memory.max": "max", "jobs/memory.max": "1000000000", "memory.low": "1"}),
        ("5:cpu:/\n4:memory:/docker/1f", {"memory/memory.limit_in_bytes": "1000000000"}),
        ("4:memory:/mine\n0::/", {"memory/mine/memory.limit_in_bytes": "1000000000"}),
    ],
)
def test_a_containers_memory_limit_counts(small_log, tmp_path, monkeypatch, membership, limits):
    for name, text in {"own": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n", encoding="utf-8")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    with pytest.raises(simrec.InputError, match=r"its container is limited to 1\.0 GB"):
        simrec.run(small_scenario(small_log), overrides=["world.taste_dim=1000000000"], save=False, jobs=1)


def test_the_list_of_scenarios_has_two_columns(command):
    lines = command("scenarios").stdout.splitlines()
    assert [line.split("  ")[0] for line in lines] == list(shipped())


def test_a_title_that_the_terminal_cannot_show_is_escaped(tmp_path):
    hourly_log(title="番組").to_csv(tmp_path / "views.csv", index=False)
    done = CliRunner(charset="cp1252").invoke(app, ["inspect", str(tmp_path / "views.csv")])
    assert done.exit_code == 0
    assert r"\u756a" in done.stdout
