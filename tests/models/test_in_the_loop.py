"""The sequential and the graph model in a whole run, in which users and items arrive."""

import pytest
from helpers import result_files, run, small_scenario

from simrec.experiment import arms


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
