"""The provisional report of a long run."""

import pandas as pd
import pytest
from helpers import run, small_scenario

import simrec
from simrec.api import running
from simrec.experiment import arms
from simrec.metrics import METRICS
from simrec.report.provisional import changes_so_far
from simrec.report.tables import EMPTY
from simrec.store.provisional import Provisional

ODD = "e<b>ase"


def scenario_of(log):
    scenario = small_scenario(log, policies={"mostpop": {"model": "mostpop"}, "ease": {"model": "ease"}})
    scenario["simulation"] = {"rounds": 2, "replicates": 3, "uncertain": {}, "arms": {"stay": "mostpop", ODD: "ease"}}
    return scenario


@pytest.fixture
def pages(monkeypatch):
    """Make every run count as long, and return the list that gathers each provisional result with its page."""
    shown = []

    def render(scenario, summary, found, render=running.render_provisional):
        shown.append((found, render(scenario, summary, found)))
        return shown[-1][1]

    monkeypatch.setattr("simrec.experiment.preview.LEAST_EVENTS", 0)
    monkeypatch.setattr(running, "render_provisional", render)
    return shown


@pytest.mark.usefixtures("no_report", "quick_runs")
def test_a_preview_grows_to_the_final_effects_and_costs_no_round(small_log, tmp_path, pages, monkeypatch):
    n_rounds = []

    def counted(*arguments, advance=arms.advance, **options):
        rounds = advance(*arguments, **options)
        n_rounds.append(len(rounds))
        return rounds

    monkeypatch.setattr(arms, "advance", counted)
    results = run(scenario_of(small_log), out=tmp_path)
    assert sum(n_rounds) == 2 * 3 * 2
    assert [(found.n_finished, found.n_audiences) for found, _ in pages] == [(1, 3), (2, 3), (3, 3)]
    first_page = " ".join(pages[0][1].split())
    assert "Provisional: do not decide" in first_page and "rests on 1 of 3" in first_page
    assert "e&lt;b&gt;ase" in first_page and ODD not in first_page

    so_far = pages[-1][0].effects.groupby("metric")["difference"].mean()
    final = results.effects.query("users == 'all'").set_index("metric")["difference"]
    assert so_far.tolist() == pytest.approx(final[so_far.index].tolist())
    pd.testing.assert_frame_equal(results.rounds, run(scenario_of(small_log)).rounds)

    run(scenario_of(small_log), "simulation.replicates=4", out=tmp_path)
    assert len(pages) == 3


def test_each_change_is_a_share_of_its_own_audiences_level():
    rows = [("a", "consumption", 0.05, 0.5), ("a", "consumption", -0.05, 0.25), ("a", "top10_share", 0.02, 0.5)]
    found = Provisional(pd.DataFrame(rows, columns=["arm", "metric", "difference", "level"]), 2, 3)
    assert changes_so_far(found, METRICS).loc["a"].tolist() == ["-5% [-20 to +10]", EMPTY, "+2.0 points"]


@pytest.mark.usefixtures("quick_runs")
def test_a_run_that_is_refused_after_its_first_audience_leaves_nothing(small_log, tmp_path, pages, monkeypatch):
    def refuse(_):
        assert "Provisional" in (tmp_path / "out" / "report.html").read_text("utf-8")
        raise simrec.InputError("A mistake.")

    monkeypatch.setattr("simrec.experiment.study.Study._run_offline", refuse)
    with pytest.raises(simrec.InputError, match="A mistake"):
        run(scenario_of(small_log), out=tmp_path / "out")
    assert len(pages) == 1 and not (tmp_path / "out").exists()
