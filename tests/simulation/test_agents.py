"""`world.agents`: more or fewer agents than the log has users."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import page_text, patch_everywhere, run, small_scenario

from simrec.audience import fit_tastes
from simrec.data import DataSettings, load_dataset, with_users
from simrec.models import FMSettings

pytestmark = pytest.mark.usefixtures("quick_runs")


@pytest.mark.parametrize("n_users", [150, 1000])
def test_each_agent_has_the_whole_history_of_one_user(small_log, n_users):
    whole = load_dataset(DataSettings(source=str(small_log), anonymous=("u1", "u2", "u3", "u4")))
    sample = with_users(whole, n_users, np.random.default_rng(0))
    log = sample.events
    copies = Counter(sample.origins)
    for agent, user in enumerate(sample.origins):
        assert log.items[log.users == agent].tolist() == whole.events.items[whole.events.users == user].tolist()
    assert set(copies.values()) == ({1} if n_users == 150 else {2, 3})
    assert log.is_anonymous(np.arange(n_users)).tolist() == whole.events.is_anonymous(sample.origins).tolist()
    assert len(set(sample.user_ids)) == n_users
    assert (np.diff(log.times) >= 0).all()


@pytest.mark.parametrize("n_agents", [200, 1200])
def test_volume_scales_and_the_offline_table_does_not(small_log, tmp_path, monkeypatch, no_report, n_agents):
    fitted_users = []

    def counted_fit(events, *rest):
        fitted_users.append(events.n_users)
        return fit_tastes(events, *rest)

    patch_everywhere(monkeypatch, fit_tastes, counted_fit)
    scenario = small_scenario(small_log)
    del scenario["policies"]["noisy"]
    scenario["simulation"] |= {"replicates": 1, "arms": {"stay": "mostpop", "fm": "fm"}}
    results = run(scenario, f"world.agents={n_agents}", out=tmp_path)

    events_per_round = len(pd.read_parquet(tmp_path / "events").query("arm == 'stay'")) / 4
    assert events_per_round == pytest.approx(0.1 * results.dataset["interactions"] * n_agents / 400, rel=0.12)
    assert set(fitted_users) == {min(n_agents, 400)}
    assert f"The loop has {n_agents:,} agents" in page_text(results)
    pd.testing.assert_frame_equal(results.offline, run(scenario, "simulation=null").offline)


def test_no_copy_trains_on_the_event_that_its_twin_holds_out(small_log, monkeypatch):
    trainings = []
    model_class = type(FMSettings().build())
    fit = model_class.fit

    def recorded_fit(model, training):
        trainings.append(training)
        fit(model, training)

    monkeypatch.setattr(model_class, "fit", recorded_fit)
    scenario = small_scenario(small_log, world={"agents": 800, "taste_dim": 4})
    scenario["policies"] = {"noisy": scenario["policies"]["noisy"]}
    scenario["simulation"] |= {"rounds": 1, "replicates": 1, "arms": {"noisy": "noisy"}}
    run(scenario, "world.logged_under=none", "policies.noisy.model.patience=null")

    validated = trainings[0].validation.query.users
    assert len(validated) == 400
    assert (validated[::2] + 1).tolist() == validated[1::2].tolist()
