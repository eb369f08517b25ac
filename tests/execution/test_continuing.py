"""Runs that are stopped, added to, or spread over a cluster."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from distributed import Client, KilledWorker, LocalCluster
from helpers import result_files, small_scenario
from helpers import run as run_quietly
from ruamel.yaml import YAML
from typer.testing import CliRunner

import simrec
from simrec.cli import app
from simrec.core import digests, plugins
from simrec.execution import executors as machines
from simrec.execution import tasks as task_runner
from simrec.experiment import arms, worlds
from simrec.models import MODELS, PluginModelSettings
from simrec.report import write_report
from simrec.store import checkpoints as work
from simrec.store import files
from simrec.store import serialization as packing

FRAGILE = """
import os
class Fragile:
    def __init__(self, fault="none"):
        self.fault = fault
    def fit(self, training):
        self.matrix = training.matrix
        if training.round >= 3 and self.fault != "none" and not MENDED:
            os._exit(1) if self.fault == "crash" else 1 / 0
    def score(self, users):
        return self.matrix[users] @ self.matrix.T @ self.matrix
MENDED = False
"""


@pytest.fixture(autouse=True)
def every_round_is_saved_and_no_report_drawn(monkeypatch, no_report):
    monkeypatch.setattr(arms, "SEGMENT_SECONDS", 0)


@pytest.fixture(scope="module")
def scenario(small_log):
    """With each kind of state that a model can have."""
    scenario = small_scenario(small_log)
    others = {"dpr": {"name": "dpr-reo", "epochs": 2, "debias_epochs": 1}, "random": "random", "ease": "ease"}
    scenario["policies"] |= {name: {"model": model} for name, model in others.items()}
    scenario["simulation"]["arms"] |= {"to-dpr": {1: "mostpop", 2: "dpr"}, "mixed": {1: "random", 3: "ease"}}
    return scenario


@pytest.fixture(scope="module")
def unbroken(scenario, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        return run(scenario, tmp_path_factory.mktemp("unbroken")).folder


@pytest.fixture
def rounds_run(monkeypatch):
    """The replicate and number of every round that an arm computes."""
    done, advance = [], arms.advance

    def record(state, world, *rest, **more):
        results = advance(state, world, *rest, **more)
        done.extend((world.context.streams.replicate, result.number) for result in results)
        return results

    monkeypatch.setattr(arms, "advance", record)
    return done


def run(scenario, out, *overrides, **options):
    return run_quietly(scenario, *overrides, out=out, **options)


def with_fragile(folder, log, fault, arms=("stay", "own", "to-fm")):
    (folder / "fragile.py").write_text(FRAGILE, encoding="utf-8")
    scenario = small_scenario(log, world={"taste_dim": 4})
    scenario["policies"]["own"] = {"model": {"name": "fragile.Fragile", "fault": fault}}
    every = scenario["simulation"]["arms"] | {"own": {1: "mostpop", 2: "own"}}
    scenario["simulation"]["arms"] = {name: every[name] for name in arms}
    del scenario["policies"]["noisy"]
    if "to-fm" not in arms:
        del scenario["policies"]["fm"]
    YAML().dump(scenario, folder / "s.yaml")
    return folder / "s.yaml"


def test_a_run_killed_at_twenty_moments_has_the_files_of_an_unbroken_one(scenario, unbroken, tmp_path):
    YAML().dump(scenario, tmp_path / "s.yaml")
    arguments = [Path(__file__).with_name("killer.py"), tmp_path / "s.yaml", tmp_path / "run", "20"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["killed"] * 20 + ["finished"]
    assert result_files(tmp_path / "run") == result_files(unbroken)


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_stopped_run_repeats_only_the_round_that_was_not_saved(scenario, unbroken, tmp_path, rounds_run, stop):
    YAML().dump(scenario, tmp_path / "s.yaml")
    arguments, pack = ["run", str(tmp_path / "s.yaml"), "--out", str(tmp_path / "run"), "--jobs", "1"], work.pack

    def stopping(value, stream):
        if len(rounds_run) == 11:
            stream.write(b"half")
            raise stop
        pack(value, stream)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "pack", stopping)
        stopped = CliRunner().invoke(app, arguments)
    assert stopped.exit_code == (2 if isinstance(stop, OSError) else 130)
    assert "same command continues" in stopped.stderr
    with pytest.raises(simrec.InputError, match="has not finished"):
        simrec.load(tmp_path / "run")
    with pytest.raises(simrec.InputError, match="unfinished run of another scenario"):
        run(scenario, tmp_path / "run", "world.volume=0.2")

    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert len(rounds_run) == 2 * (4 + 3 + 2 + 3 + 4) + 1
    assert result_files(tmp_path / "run") == result_files(unbroken)


def test_a_disk_that_fills_at_the_end_leaves_the_earlier_results(scenario, unbroken, tmp_path, monkeypatch):
    folder = shutil.copytree(unbroken, tmp_path / "run")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.pq, "write_table", full)
    with pytest.raises(simrec.InputError, match="No space left"):
        run(scenario, folder, "simulation.arms.twin=mostpop")
    assert result_files(folder) == result_files(unbroken)


def test_further_arms_and_replicates_reuse_what_is_done(scenario, unbroken, tmp_path, rounds_run):
    fewer = {name: arm for name, arm in scenario["simulation"]["arms"].items() if name != "to-dpr"}
    policies = {name: policy for name, policy in scenario["policies"].items() if name != "dpr"}
    first = scenario | {"policies": policies, "simulation": scenario["simulation"] | {"arms": fewer, "replicates": 1}}
    run(first, tmp_path)
    rounds_run.clear()
    run(scenario, tmp_path)
    assert [number for replicate, number in rounds_run if replicate == 1] == [2, 3, 4]
    assert result_files(tmp_path) == result_files(unbroken)
    with pytest.raises(simrec.InputError, match="--overwrite"):
        run(first, tmp_path)


@pytest.mark.parametrize("change", ["policies.fm.model.l2=3", "world.leave_share=0.4", "log"])
def test_a_changed_scenario_or_log_is_never_mixed_with_old_work(scenario, unbroken, small_log, tmp_path, change):
    if change == "log":
        (tmp_path / "log.csv").write_text(small_log.read_text("utf-8").replace("u7,", "u8,", 1), encoding="utf-8")
        change = f"data.source={tmp_path / 'log.csv'}"
    smaller = ["simulation.replicates=1", "simulation.arms={stay: mostpop, to-fm: {1: mostpop, 2: fm}}", change]
    scenario = scenario | {"policies": {name: scenario["policies"][name] for name in ("mostpop", "fm")}}
    over_old = run(scenario, shutil.copytree(unbroken, tmp_path / "run"), *smaller, overwrite=True)
    afresh = run(scenario, None, *smaller, save=False)
    for name in ("rounds", "offline", "offline_after", "validation"):
        pd.testing.assert_frame_equal(getattr(over_old, name), getattr(afresh, name))


def test_damaged_or_hostile_work_is_done_again_and_never_run(scenario, unbroken, tmp_path):
    class Hostile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    folder = shutil.copytree(unbroken, tmp_path / "run")
    for number, checkpoint_key in enumerate(sorted((folder / "work").iterdir())):
        whole = pa.CompressedInputStream(str(checkpoint_key), "zstd").read()
        with pa.CompressedOutputStream(str(checkpoint_key), "zstd") as stream:
            if number % 4 == 0:
                np.lib.format.write_array(stream, np.array([Hostile()]), allow_pickle=True)
            else:
                stream.write([pickle.dumps(Hostile()), whole[:-20], whole.replace(b" 0.", b" 1.", 3)][number % 4 - 1])
    run(scenario, folder)
    assert result_files(folder) == result_files(unbroken)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "named",
    [
        ("subprocess", "Popen"),
        ("simrec.models.adapters.plugin", "PluginModel"),
        ("simrec.data.sources.reading", "Path"),
    ],
)
def test_saved_work_can_name_no_class_that_runs_other_code(named, tmp_path):
    tree = np.frombuffer(json.dumps(["object", *named, ["dict"]]).encode(), np.uint8)
    with pa.CompressedOutputStream(str(tmp_path / "piece"), "zstd") as stream:
        for array in (np.array([1, packing._checksum([tree])]), tree):
            np.lib.format.write_array(stream, array)
    with (tmp_path / "piece").open("rb") as stream, pytest.raises(packing.UnpackableError):
        packing.unpack(stream, {})


def test_every_built_in_model_comes_back_from_a_checkpoint(small_log, tmp_path, monkeypatch, capsys):
    policies = {}
    for name, settings in MODELS.items():
        short = {key: 1 for key in ("epochs", "debias_epochs") if key in settings.model_fields}
        policies[name] = {"model": {"name": name, **short}}
    scenario = small_scenario(small_log, policies=policies, world={"taste_dim": 4})
    scenario["simulation"] |= {"rounds": 2, "replicates": 1, "arms": {name: name for name in policies}}
    restored = set()
    carry_on = arms.ArmRunner._carry_on

    def check_and_stop(runner, branch, reached, rounds):
        carry_on(runner, branch, reached, rounds)
        state, _ = runner._saved.get(runner._checkpoint_key(branch.place, branch.arms[0], 1))
        before, after = (each.recommender.learners[0].model for each in (reached, state))
        if before:
            np.testing.assert_array_equal(after.score(np.arange(9)), before.score(np.arange(9)))
        restored.update(branch.arms)
        if restored == set(MODELS):
            raise KeyboardInterrupt
        return []

    monkeypatch.setattr(arms.ArmRunner, "_carry_on", check_and_stop)
    monkeypatch.setattr("simrec.experiment.study.Study._offline", lambda _: {})
    with pytest.raises(KeyboardInterrupt):
        run(scenario, tmp_path)
    assert capsys.readouterr().err == ""


class WithTensor:
    def fit(self, training):
        self.counts = torch.tensor(training.events.item_counts())

    def update(self, training, epochs):
        self.fit(training)

    def score(self, users):
        return self.counts.repeat(len(users), 1).numpy()


def test_a_checkpoint_that_cannot_be_saved_is_reported_once_and_in_no_file(small_log, tmp_path, capsys):
    scenario = small_scenario(small_log, policies={"own": {"model": WithTensor}}, world={"taste_dim": 4})
    scenario["simulation"] |= {"rounds": 3, "replicates": 1, "arms": {"own": "own"}}
    run(scenario, tmp_path / "run")
    (note,) = capsys.readouterr().err.splitlines()
    assert "the model test_continuing.WithTensor" in note
    assert "restarts" in note
    assert not any(b"restarts" in content for content in result_files(tmp_path / "run").values())

    assert not work.CheckpointStore(tmp_path / "work").put("key", [torch.zeros(1)])
    assert "torch.Tensor" in capsys.readouterr().err


def test_two_runs_cannot_write_one_folder(scenario, tmp_path, monkeypatch):
    def second_run(*_):
        with pytest.raises(simrec.InputError, match="Another run is writing"):
            run(scenario, tmp_path / "run")
        raise KeyboardInterrupt

    monkeypatch.setattr(worlds, "list_share_limit", second_run)
    with pytest.raises(KeyboardInterrupt):
        run(scenario, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_refused_scenario_leaves_no_folder(scenario, tmp_path):
    with pytest.raises(simrec.InputError, match="list_share is 0"):
        run(scenario, tmp_path / "run", "world.list_share=0.9")
    assert not (tmp_path / "run").exists()


def test_a_refused_addition_leaves_no_claim_on_the_folder(scenario, unbroken, tmp_path):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    with pytest.raises(simrec.InputError, match="list_share is 0"):
        run(scenario, folder, "world.list_share=0.9", overwrite=True)
    assert result_files(run(scenario, folder).folder) == result_files(unbroken)


def test_a_failure_in_a_further_replicate_leaves_the_earlier_results(scenario, unbroken, tmp_path, monkeypatch):
    folder = shutil.copytree(unbroken, tmp_path / "run")
    monkeypatch.setattr(arms, "advance", lambda *_, **__: 1 / 0)
    with pytest.raises(simrec.ArmsFailedError, match="ZeroDivisionError"):
        run(scenario, folder, "simulation.replicates=3")
    assert result_files(folder) == result_files(unbroken)


def test_a_plug_ins_code_includes_what_it_may_import_later(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "fragile.py").write_text(FRAGILE, encoding="utf-8")

    def code(helper):
        (tmp_path / "lib" / "helper.py").write_text(helper, encoding="utf-8")
        with plugins.loaded({"model": PluginModelSettings(name="fragile.Fragile")}, [tmp_path]) as loaded:
            return loaded.digest

    assert code("a = 1") == code("a = 1") != code("a = 2")


def test_a_worker_with_other_versions_does_no_work():
    with pytest.raises(simrec.InputError, match="A Dask worker has numpy"):
        machines._on_cluster(b"", "other code", digests.versions() | {"numpy": "1.0"})


@pytest.mark.usefixtures("few_figures")
@pytest.mark.parametrize("order", [("stay", "own", "to-fm"), ("own", "stay")])
def test_a_failed_arm_leaves_the_others_and_is_all_that_runs_again(small_log, tmp_path, rounds_run, order):
    scenario = with_fragile(tmp_path, small_log, "error", order)
    arguments = ["run", str(scenario), "--out", str(tmp_path / "run"), "--jobs", "1"]
    failed = CliRunner().invoke(app, arguments)
    assert failed.exit_code == 2
    assert "Round 3: The model fragile.Fragile failed in fit" in failed.stderr
    assert set(simrec.load(tmp_path / "run").rounds["arm"]) == set(order) - {"own"}
    assert "The arm own failed" in write_report(simrec.load(tmp_path / "run"), tmp_path).read_text("utf-8")

    rounds_run.clear()
    (tmp_path / "fragile.py").write_text(FRAGILE.replace("MENDED = False", "MENDED = True "), encoding="utf-8")
    os.utime(tmp_path / "fragile.py", (0, 0))  # Python tells its compiled copy from the source by size and second
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert sorted(rounds_run) == [(replicate, number) for replicate in (1, 2) for number in (2, 3, 4)]
    assert not (tmp_path / "run" / "work").exists()


def test_an_arm_that_ends_its_process_fails_alone(small_log, tmp_path):
    scenario = with_fragile(tmp_path, small_log, "crash", ("stay", "own"))
    with pytest.raises(simrec.ArmsFailedError, match="worker process died") as raised:
        run(
            scenario,
            None,
            "simulation.replicates=1",
            "simulation.rounds=3",
            "simulation.arms.stay=mostpop",
            jobs=2,
            save=False,
        )
    assert set(raised.value.results.rounds["arm"]) == {"stay"}


def test_a_task_that_kills_dasks_workers_gets_the_message_of_a_dead_worker():
    killed = Future()
    killed.set_exception(KilledWorker("task", Mock(address="a worker"), allowed_failures=3))
    client = Mock(nthreads=lambda: {"a worker": 1})
    client.get_executor().submit.return_value = killed
    with pytest.raises(simrec.InputError, match="A worker process died"):
        task_runner.TaskRunner(machines.DaskExecutor(client), progress=False).run("Fits", {0: int}, str)


def test_a_cluster_that_loses_a_worker_gives_the_same_files(scenario, unbroken, small_log, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    monkeypatch.setattr(arms, "SEGMENT_SECONDS", 0.05)
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 60}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        address, before = cluster.scheduler_address, client.run(os.getpid)

        def kill_a_busy_worker():
            while len(list((tmp_path / "run").glob("work/*"))) < 12:
                time.sleep(0.01)
            while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
                time.sleep(0.001)
            os.kill(before[busy[0]], signal.SIGKILL)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        run(scenario, tmp_path / "run", scheduler=address)
        assert set(before) - set(client.nthreads())
        assert result_files(tmp_path / "run") == result_files(unbroken)

        own = with_fragile(tmp_path, small_log, "none", ("stay", "own"))  # in a folder that the workers do not know
        there, here = (
            run(own, None, "simulation.replicates=1", save=False, scheduler=each) for each in (address, None)
        )
        pd.testing.assert_frame_equal(there.rounds, here.rounds)


def test_a_lost_scheduler_stops_the_run_and_keeps_its_work(scenario, tmp_path, monkeypatch):
    monkeypatch.setattr(machines, "_PATIENCE", 2)
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "silence_logs": 60}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **options) as cluster:
        monkeypatch.setattr(arms.ArmRunner, "_forks_of", lambda *_: cluster.close() or set())
        with pytest.raises(simrec.InputError, match="scheduler was lost"):
            run(scenario, tmp_path, "simulation.replicates=1", scheduler=cluster.scheduler_address)
    assert list(tmp_path.glob("work/*.piece"))
