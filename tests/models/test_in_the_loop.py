"""The sequential and the graph model in a whole run, in which users and items arrive."""

import pandas as pd
import pytest
from helpers import result_files, run, small_scenario, two_camps

import simrec
from simrec.experiment import arms
from simrec.models.factor.lightgcn import LightGCN


@pytest.mark.usefixtures("no_report", "brief_taste_fits", "quick_runs")
def test_a_stopped_run_ends_as_an_unbroken_one_does(small_log, tmp_path, monkeypatch):
    short = {"dim": 4, "epochs": 1, "negatives": 4}
    policies = {
        "sasrec": {"model": {"name": "sasrec", "layers": 1, "batch_size": 256, **short}, "ranker": "gumbel"},
        "lightgcn": {"model": {"name": "lightgcn", **short}, "ranker": "epsilon"},
    }
    world = {"taste_dim": 4, "agents": 150, "new_items": 0.1, "turnover": 0.1}
    scenario = small_scenario(small_log, policies=policies, world=world)
    scenario["simulation"] |= {"rounds": 3, "replicates": 1, "arms": {name: name for name in policies}}
    unbroken = run(scenario, out=tmp_path / "unbroken")

    rounds_run = []
    advance = arms.advance

    def stop_before_a_last_round_is_saved(*arguments, **options):
        results = advance(*arguments, **options)
        rounds_run.extend(result.number for result in results)
        if rounds_run in ([1, 2, 3], [1, 2, 3, 3, 1, 2, 3]):
            raise KeyboardInterrupt
        return results

    monkeypatch.setattr(arms, "SEGMENT_SECONDS", 0)  # so that each round is saved
    monkeypatch.setattr(arms, "advance", stop_before_a_last_round_is_saved)
    for _ in policies:
        with pytest.raises(KeyboardInterrupt):
            run(scenario, out=tmp_path / "stopped")
    continued = run(scenario, out=tmp_path / "stopped")
    assert rounds_run == [1, 2, 3, 3, 1, 2, 3, 3]
    assert result_files(continued.folder) == result_files(unbroken.folder)


@pytest.mark.usefixtures("brief_taste_fits", "quick_runs")
def test_the_fallback_share_of_a_sequential_model_counts_the_lists_that_the_fallback_made(small_log):
    """Many users have no event in the window, but the model serves them from their earlier ones."""
    scenario = small_scenario(small_log, policies={"next": {"model": "next-item"}})
    scenario["world"] |= {"turnover": 0.0, "logged_under": "none"}
    scenario["simulation"] |= {"rounds": 1, "replicates": 1, "arms": {"next": "next"}, "training": {"window": 2}}
    assert run(scenario).rounds.query("metric == 'fallback_share' and users == 'all'")["value"].tolist() == [0]


def test_recommend_goes_on_to_the_held_out_events_within_the_same_window(monkeypatch):
    log = pd.DataFrame(
        [(user, item) for user, items in enumerate(two_camps()) for item in items], columns=["user", "item"]
    )
    sizes = []
    grow = LightGCN.grow
    monkeypatch.setattr(
        LightGCN, "grow", lambda self, training: (sizes.append(len(training.events)), grow(self, training))
    )
    simulation = {"arms": {"a": "graph"}, "training": {"window": 3, "refit_every": 1}}
    policies = {"graph": {"model": {"name": "lightgcn", "dim": 4, "epochs": 1}}}
    simrec.recommend({"policies": policies, "simulation": simulation}, "graph", data=log)
    assert sizes[0] < sizes[-1] == pytest.approx(0.3 * len(log), abs=1)
