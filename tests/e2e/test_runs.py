"""Whole runs, as a user makes them."""

import json
import os
import re
import shutil
import subprocess
import sys

import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from helpers import patch_everywhere, result_files, run, small_scenario
from matplotlib.image import imread
from ruamel.yaml import YAML
from typer.testing import CliRunner

import simrec
from simrec.audience import fit_tastes
from simrec.cli import app

OFFLINE = {"simulation": None, "policies": {"mostpop": {"model": "mostpop"}}}
SIMREC_WITH_FEW_FIGURES = """
import runpy
from simrec.core.imports import import_for_good
import_for_good("simrec.report")
from simrec.report import gallery
gallery.TRENDS = ("eoe",)
gallery.MAIN_TRENDS = ()
runpy.run_module("simrec", run_name="__main__")
"""


@pytest.fixture(scope="module")
def scenario(small_log):
    scenario = small_scenario(small_log)
    dpr = {"name": "dpr-reo", "epochs": 2, "debias_epochs": 1}
    scenario["policies"] |= {"dpr <i>$5 & $10": {"model": dpr}, "random": {"model": "random"}}
    scenario["simulation"]["arms"] |= {"dpr <i>$5 & $x^$ café": {1: "random", 4: "dpr <i>$5 & $10"}}
    return scenario


@pytest.fixture(scope="module")
def results(scenario, tmp_path_factory):
    return run(scenario, out=tmp_path_factory.mktemp("run"))


@pytest.fixture
def command(tmp_path, small_log, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(*arguments, **changes):
        YAML().dump(small_scenario(small_log, **changes), tmp_path / "s.yaml")
        return CliRunner().invoke(app, ["run", "s.yaml", "--jobs", "1", *arguments])

    return command


def without_figures(page):
    return re.sub(
        r"(?s)<figure.*?</figure>|<nav.*</nav>|<details>\s*<summary>[^<]* over time.*?</details>|\s", "", page
    )


def test_the_stored_scenario_gives_the_same_files_with_other_workers_in_an_ascii_locale(results, tmp_path):
    out = tmp_path / "été"
    arguments = ["run", results.folder / "scenario.yaml", "--out", out, "--jobs", "2"]
    command = [sys.executable, "-c", SIMREC_WITH_FEW_FIGURES, *arguments]
    ascii_locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=ascii_locale, check=True)
    first = result_files(results.folder)
    second = result_files(out)
    assert {name.parent.name for name in first.keys() - second.keys()} == {"figures"}
    assert [name.name for name in second if first.get(name) != second[name]] == ["report.html"]
    assert without_figures((out / "report.html").read_text("utf-8")) == without_figures(
        (results.folder / "report.html").read_text("utf-8")
    )
    assert (out / "figures" / "eoe.svg").exists()
    assert done.stdout.endswith(f"Report: {out / 'report.html'}\n")
    assert "café" in done.stdout
    assert "100%" in done.stderr
    assert "|" not in done.stdout


def test_an_arm_does_not_depend_on_the_others(scenario, results):
    arms = {"stay": "mostpop", "alone": {1: "mostpop", 3: "twin"}, "idle": {1: "mostpop", 2: "mostpop"}}
    policies = {"twin": scenario["policies"]["noisy"], "mostpop": {"model": "mostpop"}}
    changed = scenario | {"policies": policies, "simulation": scenario["simulation"] | {"arms": arms}}
    other = run(changed)

    def values(table, column, name):
        return table.loc[table[column] == name, "value"].reset_index(drop=True)

    assert values(other.rounds, "arm", "alone").equals(values(results.rounds, "arm", "to-noisy"))
    assert values(other.rounds, "arm", "idle").equals(values(results.rounds, "arm", "stay"))
    assert values(other.offline, "policy", "twin").equals(values(results.offline, "policy", "noisy"))


def test_further_list_lengths_change_no_other_row(small_log):
    def rows(k):
        scenario = small_scenario(small_log, simulation=None, offline={"k": k, "replicates": 4})
        return run(scenario).offline

    several = rows([3, 10, 20])
    pd.testing.assert_frame_equal(several[several["k"] == 10].reset_index(drop=True), rows(10))
    hit_rates = several.query("users == 'all' and metric == 'hr'").pivot_table("value", "k", "policy")
    assert (hit_rates.diff().dropna() > 0).all(axis=None)

    # The temperature is tuned for each length, so that random lists keep 80% of the hit rate.
    for k in (3, 10):
        expected = 0.8 * hit_rates.loc[k, "fm"]
        standard_error = np.sqrt(expected * (1 - expected) / (400 * 4))  # users x replicates
        assert hit_rates.loc[k, "noisy"] == pytest.approx(expected, abs=4 * standard_error)


@pytest.mark.parametrize(("exclude", "hit_rate"), [(["train", "valid"], 1), (["train"], 0), ([], 0)])
def test_excluded_items_leave_their_slots_to_others(tmp_path, exclude, hit_rate):
    """By popularity the items go a, b, c, d. The one user with a test item has had a, then b, then c."""
    (tmp_path / "log.csv").write_text("user,item\n1,a\n1,b\n1,c\n2,a\n2,b\n3,a\n3,c\n4,b\n5,d\n", encoding="utf-8")
    scenario = small_scenario(tmp_path / "log.csv", **OFFLINE, offline={"k": 1, "exclude": exclude})
    offline = run(scenario, "data.order=rows").offline
    assert offline.query("users == 'all' and metric == 'hr'")["value"].item() == hit_rate


def test_arms_agree_until_they_switch_and_replicates_differ(results):
    rounds = results.rounds.query("users == 'all' and metric == 'appeal'")
    appeal = rounds.pivot(index=["replicate", "round"], columns="arm", values="value")
    assert (appeal["stay"] == appeal["to-noisy"]).tolist() == [True, True, False, False] * 2
    assert (appeal.loc[1] != appeal.loc[2]).all(axis=None)


def test_the_folder_has_the_documented_files(results):
    headers = {
        "offline.csv": "policy,replicate,k,users,metric,value",
        "rounds.csv": "world,arm,replicate,round,users,metric,value",
        "effects.csv": "world,arm,baseline,users,metric,difference,low,high",
    }
    assert {name: (results.folder / name).read_text("utf-8").split("\n")[0] for name in headers} == headers
    assert set(results.rounds.query("metric == 'data_quality'")["round"]) == {4}
    assert json.loads((results.folder / "dataset.json").read_text("utf-8"))["users"] == 400
    assert "no item vectors" in results.manifest["empty_values"]["list_similarity"]
    calibration = results.manifest["calibration"]["base"]
    assert calibration["list_share"] == calibration["list_share_limit"] / 2
    on_each_log = results.offline_after.query("policy == 'mostpop' and users == 'all' and metric == 'arp'")
    assert on_each_log["value"].nunique() == 4


def test_events_use_the_logs_ids_and_agree_with_the_rounds(results, small_log):
    events = pd.read_parquet(results.folder / "events")
    log = pd.read_csv(small_log, dtype=str)
    assert list(events) == ["world", "arm", "replicate", "round", "user", "item", "rank", "like", "joined"]
    assert set(events["item"]) <= set(log["item"])
    assert {user[:4] for user in set(events["user"]) - set(log["user"])} == {"new-"}
    assert events.merge(log, on=["user", "item"]).empty
    keys = ["arm", "replicate", "round"]
    list_shares = results.rounds.query("users == 'all' and metric == 'list_share'").set_index(keys)["value"]
    assert events["rank"].notna().groupby([events[key] for key in keys]).mean().to_dict() == list_shares.to_dict()


def test_the_groups_rates_give_each_rounds_rsp_and_reo(results):
    keys = ["arm", "replicate", "round"]
    for rate, metric in (("listing_rate", "rsp"), ("true_positive_rate", "reo")):
        rates = results.groups.groupby(keys)[rate]
        gaps = results.rounds[(results.rounds["users"] == "all") & (results.rounds["metric"] == metric)]
        assert (rates.std(ddof=0) / rates.mean()).to_dict() == pytest.approx(gaps.set_index(keys)["value"].to_dict())


def test_a_folder_opens_whole_and_redraws_the_same_report(results, tmp_path, only_the_eoe_figure):
    copy = shutil.copytree(results.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.html", "figures"))
    loaded = simrec.load(copy)
    assert (loaded.scenario, loaded.manifest, loaded.dataset) == (
        results.scenario,
        results.manifest,
        results.dataset,
    )
    pd.testing.assert_frame_equal(loaded.rounds, results.rounds)
    with matplotlib.style.context("dark_background"):  # as in a notebook; workers would not have it
        assert CliRunner().invoke(app, ["report", str(copy)]).exit_code == 0
    assert imread(copy / "figures" / "eoe.png").shape[:2] == (495, 705)
    redrawn = (copy / "report.html").read_text("utf-8")
    assert "<img" in redrawn
    assert without_figures(redrawn) == without_figures((results.folder / "report.html").read_text("utf-8"))
    assert (copy / "figures" / "eoe.svg").read_bytes() == (results.folder / "figures" / "eoe.svg").read_bytes()


def test_the_page_is_self_contained_and_names_stay_text(results):
    page = (results.folder / "report.html").read_text("utf-8")
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert page.count("<img") == len(list((results.folder / "figures").glob("*.png"))) == 31
    assert "dpr &lt;i&gt;$5 &amp; $10" in page
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "missing.csv"], "there is no file or folder"),
        (["--set", "world.list_shar=0.2"], "Did you mean 'list_share'"),
        (["--set", "world.list_share=0.9"], "of the log's events were in their user's list"),
        (["--out", "s.yaml"], "is not a simrec run"),
        (["--out", "s.yaml/below"], "Cannot write"),
        (["--out", ".", "--overwrite"], "is not a simrec run"),
    ],
)
def test_a_mistake_gives_one_message_before_any_long_work(command, arguments, message, monkeypatch, tmp_path):
    patch_everywhere(monkeypatch, fit_tastes, lambda *_: pytest.fail("the work began"))
    done = command(*arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["s.yaml"]


def test_other_results_are_never_replaced_unasked(command, tmp_path, no_report):
    assert "runs/s/report.html" in command(**OFFLINE).stdout
    first = result_files(tmp_path / "runs" / "s")
    assert "runs/s/report.html" in command(**OFFLINE).stdout
    assert "runs/s-2/report.html" in command("--set", "offline.k=3", **OFFLINE).stdout
    refused = command("--set", "offline.k=3", "--out", "runs/s", **OFFLINE)
    assert refused.exit_code == 2
    assert "--overwrite" in refused.stderr
    assert result_files(tmp_path / "runs" / "s") == first


def test_overwriting_leaves_nothing_stale_and_keeps_the_users_own_files(command, results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "old")
    (folder / "figures" / "mine.png").write_text("mine", encoding="utf-8")
    assert command("--out", "old", "--overwrite", **OFFLINE).exit_code == 0
    assert {name.stem for name in result_files(folder) if name.parent.name} == {"activity", "rankings", "mine"}
    assert simrec.load(folder).rounds.empty


def test_the_smallest_simulation_still_reports(command, quick_runs):
    done = command(simulation={"rounds": 1, "replicates": 1, "arms": {"stay": "mostpop", "fm": "fm"}})
    assert done.exit_code == 0
    assert "Brackets are 90% ranges" in " ".join(done.stdout.split())
