"""Runs in other processes: ones that are killed, local workers that die, and a Dask cluster."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import Future
from unittest.mock import Mock

import dask.config
import loky
import numpy as np
import pandas as pd
import pytest
from distributed import Client, KilledWorker, LocalCluster
from helpers import result_files, run
from killed_runs import kill_and_continue
from plugin_twins import TWINS, twins_scenario
from ruamel.yaml import YAML

import simrec
from simrec.core import digests
from simrec.execution import TaskRunner, executors
from simrec.experiment import arms, audience_builder
from simrec.scenario import load_scenario

ON_THIS_MACHINE = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 60}


@pytest.fixture
def forked_workers(processes, monkeypatch):
    """Make the local workers children of the fork server, and end them after the test."""
    get_pool = loky.get_reusable_executor
    pools = []

    def get_forked_pool(*arguments, **options):
        pools.append(get_pool(*arguments, context=processes, **options))
        return pools[-1]

    monkeypatch.setattr(loky, "get_reusable_executor", get_forked_pool)
    yield
    pools[-1].shutdown(kill_workers=True)


@pytest.fixture
def cluster(processes, tmp_path, monkeypatch):
    """A cluster of two worker processes, which know no folder with a plug-in."""
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    config = {"distributed.worker.multiprocessing-method": "forkserver", "distributed.worker.profile.enabled": False}
    with dask.config.set(config), LocalCluster(n_workers=2, threads_per_worker=1, **ON_THIS_MACHINE) as cluster:
        yield cluster


def test_a_run_killed_twenty_times_has_the_files_of_an_unbroken_one(scenario, unbroken, processes, tmp_path):
    settings = load_scenario(scenario)
    dataset = audience_builder(settings).load(settings, "auto")
    endings = kill_and_continue(processes, scenario, dataset, tmp_path / "run", n_kills=20)
    assert endings == ["killed"] * 20 + ["finished"]
    assert result_files(tmp_path / "run") == result_files(unbroken)


@pytest.mark.usefixtures("forked_workers")
def test_an_arm_that_ends_its_process_fails_alone(fragile_scenario):
    with pytest.raises(simrec.ArmsFailedError, match="worker process died") as raised:
        run(fragile_scenario("crash", ["stay", "own"]), jobs=2)
    assert set(raised.value.results.rounds["arm"]) == {"stay"}


@pytest.mark.usefixtures("forked_workers", "few_figures")
def test_plug_ins_that_copy_built_in_ones_give_their_results_in_workers(tmp_path, small_log, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = simrec.run(twins_scenario(tmp_path / "a", small_log), jobs=2, progress=False)
    assert (results.effects["difference"].dropna() == 0).all()
    assert "covered" in set(results.effects["metric"])
    offline = results.offline.pivot(index=["users", "metric"], columns="policy", values="value").dropna()
    assert offline.iloc[:, 0].equals(offline.iloc[:, 1])
    for table in (results.offline, results.offline_valid, results.rounds):
        rows = table[~table["users"].isin(["new", "light", "heavy"])]  # a segment has no coverage
        own, built_in = (rows.loc[rows["metric"] == name, "value"].to_numpy() for name in ("covered", "agg_div"))
        np.testing.assert_allclose(own, -built_in)

    # Another file of the same name, which neither this process nor its workers may confuse with the first.
    reversed_twins = twins_scenario(tmp_path / "b", small_log, TWINS.replace("np.prod", "-np.prod"))

    class FromANotebook:
        def fit(self, training):
            self.matrix = training.matrix

        def score(self, users):
            return (self.matrix[users] @ self.matrix.T @ self.matrix).toarray()

    second = YAML().load(reversed_twins) | {"simulation": None, "plugin_folder": str(reversed_twins.parent)}
    second["policies"]["local"] = {"model": FromANotebook}
    here, other = (run(second, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(here.offline, other.offline)
    assert other.offline.query("users == 'all' and metric == 'hr'")["value"].diff().iloc[1] > 0.2

    stored = run(results.folder / "scenario.yaml")
    assert stored.manifest["contents"] == results.manifest["contents"]
    (tmp_path / "a" / "twins.py").write_text("raise SystemExit('imported')", encoding="utf-8")
    assert simrec.redraw(results.folder).exists()
    assert "covered, lower is better" in (results.folder / "figures" / "own_metric_covered.svg").read_text("utf-8")
    assert "twins" not in sys.modules


def test_a_worker_with_other_versions_does_no_work():
    with pytest.raises(simrec.InputError, match="A Dask worker has numpy"):
        executors._run_on_cluster(b"", "other code", digests.versions() | {"numpy": "1.0"})


def test_a_task_that_kills_dasks_workers_gets_the_message_of_a_dead_worker():
    killed = Future()
    killed.set_exception(KilledWorker("task", Mock(address="a worker"), allowed_failures=3))
    client = Mock(nthreads=lambda: {"a worker": 1})
    client.get_executor().submit.return_value = killed
    with pytest.raises(simrec.InputError, match="A worker process died"):
        TaskRunner(executors.DaskExecutor(client), progress=False).run("Fits", {0: int}, str)


def test_a_cluster_that_loses_a_worker_gives_the_same_files(scenario, unbroken, cluster, fragile_scenario, tmp_path):
    address = cluster.scheduler_address
    with Client(cluster) as client:
        first_pids = client.run(os.getpid)

        def kill_a_busy_worker():
            while len(list(tmp_path.glob("run/work/*"))) < 12:
                time.sleep(0.01)
            while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
                time.sleep(0.001)
            os.kill(first_pids[busy[0]], signal.SIGKILL)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        run(scenario, out=tmp_path / "run", scheduler=address)
        assert set(first_pids) - set(client.nthreads())
    assert result_files(tmp_path / "run") == result_files(unbroken)

    with_plugin = fragile_scenario("none", ["stay", "own"])
    pd.testing.assert_frame_equal(run(with_plugin, scheduler=address).rounds, run(with_plugin).rounds)


def test_a_lost_scheduler_stops_the_run_and_keeps_its_work(scenario, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "_SCHEDULER_TIMEOUT_SECONDS", 2)
    run_arms = arms.ArmRunner.run
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **ON_THIS_MACHINE) as cluster:

        def run_arms_without_scheduler(runner, **_):
            cluster.close()
            return run_arms(runner)

        monkeypatch.setattr(arms.ArmRunner, "run", run_arms_without_scheduler)
        with pytest.raises(simrec.InputError, match="scheduler was lost"):
            run(scenario, "simulation.replicates=1", out=tmp_path, scheduler=cluster.scheduler_address)
    assert list(tmp_path.glob("work/*.piece"))
