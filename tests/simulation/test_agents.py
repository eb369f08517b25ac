"""`world.agents`: more or fewer agents than the log has users."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import small_scenario

import simrec
from simrec.data import DataSettings, load_dataset, with_users
from simrec.experiment import worlds
from simrec.models.factor.training import FactorModel


@pytest.mark.parametrize("n_users", [150, 1000])
def test_each_agent_has_the_whole_history_of_one_user(small_log, n_users):
    whole = load_dataset(DataSettings(source=str(small_log), anonymous=("u1", "u2", "u3", "u4")))
    sample = with_users(whole, n_users, np.random.default_rng(0))
    log, copies = sample.events, Counter(sample.origins)
    for agent, user in enumerate(sample.origins):
        assert log.items[log.users == agent].tolist() == whole.events.items[whole.events.users == user].tolist()
    assert set(copies.values()) == ({1} if n_users == 150 else {2, 3})
    assert log.is_anonymous(np.arange(n_users)).tolist() == whole.events.is_anonymous(sample.origins).tolist()
    assert len(set(sample.user_ids)) == n_users
    assert (np.diff(log.times) >= 0).all()


@pytest.mark.parametrize("n_agents", [200, 1200])
def test_volume_scales_and_the_offline_table_does_not(small_log, tmp_path, monkeypatch, n_agents):
    fitted, fit = [], worlds.fit_tastes
    monkeypatch.setattr(worlds, "fit_tastes", lambda events, *rest: fitted.append(events.n_users) or fit(events, *rest))
    monkeypatch.setattr("simrec.api.running.write_report", lambda *_: None)
    scenario, options = small_scenario(small_log), {"jobs": 1, "progress": False}
    overrides = [f"world.agents={n_agents}", "simulation.arms={stay: mostpop, fm: fm}", "simulation.replicates=1"]
    results = simrec.run(scenario, overrides=overrides, out=tmp_path, **options)
    events = pd.read_parquet(tmp_path / "events").query("arm == 'stay'")
    assert len(events) / 4 == pytest.approx(0.1 * results.dataset["interactions"] * n_agents / 400, rel=0.12)
    assert fitted == [min(n_agents, 400)]
    assert f"The loop has {n_agents:,} agents" in simrec.summary(results)
    offline = simrec.run(scenario, overrides=["simulation=null"], save=False, **options).offline
    pd.testing.assert_frame_equal(results.offline, offline)


def test_no_copy_trains_on_the_event_that_its_twin_holds_out(small_log, monkeypatch):
    trainings, fit = [], FactorModel.fit
    monkeypatch.setattr(FactorModel, "fit", lambda model, training: trainings.append(training) or fit(model, training))
    overrides = ["world.agents=800", "world.logged_under=none", "policies.noisy.model.patience=null"]
    overrides += ["simulation={rounds: 1, replicates: 1, arms: {noisy: noisy}, sensitivity: {}}"]
    simrec.run(small_scenario(small_log), overrides=overrides, save=False, jobs=1, progress=False)
    validated = trainings[0].validation.users
    assert len(validated) == 400
    assert (validated[::2] + 1).tolist() == validated[1::2].tolist()
