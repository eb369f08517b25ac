"""Runs that are stopped, refused or added to, and the checkpoints from which they continue."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from helpers import result_files, run, small_scenario
from typer.testing import CliRunner

import simrec
from simrec.cli import app
from simrec.core import plugins
from simrec.experiment import Study, arms, audience_builders
from simrec.models import MODELS, PluginModelSettings
from simrec.ranking import Query
from simrec.report import write_report
from simrec.store import CheckpointStore, checkpoints, files

FULL_DISK = OSError(28, "No space left on device")
N_DISTINCT_ROUNDS = 2 * (3 + 2 + 1 + 2 + 3)
"""Two replicates, times the rounds that each arm of the scenario does not share with an earlier arm."""


@pytest.fixture
def finished(unbroken, tmp_path):
    """A copy of the unbroken run's folder."""
    return shutil.copytree(unbroken, tmp_path / "run")


@pytest.fixture
def rounds_run(monkeypatch):
    """The replicate and number of every round that an arm computes."""
    done = []
    advance = arms.advance

    def record(state, replicate, *arguments, **options):
        results = advance(state, replicate, *arguments, **options)
        done.extend((replicate.context.streams.replicate, result.number) for result in results)
        return results

    monkeypatch.setattr(arms, "advance", record)
    return done


def run_command(scenario_file, folder):
    return CliRunner().invoke(app, ["run", str(scenario_file), "--out", str(folder), "--jobs", "1"])


def test_a_stopped_run_repeats_only_the_round_that_was_not_saved(scenario_file, unbroken, tmp_path, rounds_run):
    """The run is stopped twice while it writes a checkpoint: by Ctrl-C, and later by a full disk."""
    folder = tmp_path / "run"
    stops = {5: KeyboardInterrupt(), 12: FULL_DISK}
    pack = checkpoints.pack

    def pack_or_stop(value, stream):
        if len(rounds_run) in stops:
            stream.write(b"half")
            raise stops[len(rounds_run)]
        pack(value, stream)

    for exit_code in (130, 2):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(checkpoints, "pack", pack_or_stop)
            stopped = run_command(scenario_file, folder)
        assert stopped.exit_code == exit_code
        assert "same command continues" in stopped.stderr
        with pytest.raises(simrec.InputError, match="has not finished"):
            simrec.load(folder)
        with pytest.raises(simrec.InputError, match="unfinished run of another scenario"):
            run(scenario_file, "world.volume=0.2", out=folder)

    assert run_command(scenario_file, folder).exit_code == 0
    assert len(rounds_run) == N_DISTINCT_ROUNDS + len(stops)
    assert result_files(folder) == result_files(unbroken)


def test_a_disk_that_fills_at_the_end_leaves_the_earlier_results(scenario, unbroken, finished, monkeypatch):
    def fail(*_):
        raise FULL_DISK

    monkeypatch.setattr(files.pq, "write_table", fail)
    with pytest.raises(simrec.InputError, match="No space left"):
        run(scenario, "simulation.arms.twin=mostpop", out=finished)
    assert result_files(finished) == result_files(unbroken)


def test_further_arms_and_replicates_reuse_what_is_done(scenario, unbroken, tmp_path, rounds_run):
    first_arms = {name: arm for name, arm in scenario["simulation"]["arms"].items() if name != "to-dpr"}
    policies = {name: policy for name, policy in scenario["policies"].items() if name != "dpr"}
    first = scenario | {
        "policies": policies,
        "simulation": scenario["simulation"] | {"arms": first_arms, "replicates": 1},
    }
    run(first, out=tmp_path)
    rounds_run.clear()
    run(scenario, out=tmp_path)
    assert [number for replicate, number in rounds_run if replicate == 1] == [2, 3]
    assert result_files(tmp_path) == result_files(unbroken)
    with pytest.raises(simrec.InputError, match="--overwrite"):
        run(first, out=tmp_path)


@pytest.mark.parametrize("change", ["policies.fm.model.l2=3", "world.leave_share=0.4", "log"])
def test_a_changed_scenario_or_log_is_never_mixed_with_old_work(scenario, finished, short_log, tmp_path, change):
    if change == "log":
        (tmp_path / "log.csv").write_text(short_log.read_text("utf-8").replace("u7,", "u8,", 1), encoding="utf-8")
        change = f"data.source={tmp_path / 'log.csv'}"
    smaller = scenario | {"policies": {name: scenario["policies"][name] for name in ("mostpop", "fm")}}
    overrides = ["simulation.replicates=1", "simulation.arms={stay: mostpop, to-fm: {1: mostpop, 2: fm}}", change]
    over_old = run(smaller, *overrides, out=finished, overwrite=True)
    afresh = run(smaller, *overrides)
    for name in ("rounds", "offline", "offline_after", "validation"):
        pd.testing.assert_frame_equal(getattr(over_old, name), getattr(afresh, name))


def test_damaged_or_hostile_checkpoints_are_computed_again_and_never_run(scenario, unbroken, finished, tmp_path):
    class Hostile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    damages = [
        lambda stream, _: np.lib.format.write_array(stream, np.array([Hostile()]), allow_pickle=True),
        lambda stream, _: stream.write(pickle.dumps(Hostile())),
        lambda stream, whole: stream.write(whole[:-20]),
        lambda stream, whole: stream.write(whole.replace(b" 0.", b" 1.", 3)),
    ]
    for number, file in enumerate(sorted((finished / "work").iterdir())):
        whole = pa.CompressedInputStream(str(file), "zstd").read()
        with pa.CompressedOutputStream(str(file), "zstd") as stream:
            damages[number % len(damages)](stream, whole)
    run(scenario, out=finished)
    assert result_files(finished) == result_files(unbroken)
    assert not (tmp_path / "ran").exists()


def test_every_built_in_model_comes_back_from_a_checkpoint(short_log, tmp_path, monkeypatch, capsys):
    policies = {}
    for name, settings in MODELS.items():
        short = {key: 1 for key in ("epochs", "debias_epochs") if key in settings.model_fields}
        policies[name] = {"model": {"name": name, **short}}
    scenario = small_scenario(short_log, policies=policies, world={"taste_dim": 4})
    scenario["simulation"] |= {"rounds": 2, "replicates": 1, "arms": {name: name for name in policies}}
    restored_arms = set()
    carry_on = arms.ArmRunner._carry_on

    def check_and_stop(runner, branch, reached, rounds):
        carry_on(runner, branch, reached, rounds)
        restored, _ = runner._checkpoints.get(runner._checkpoint_key(branch.key_of(branch.arms[0]), 1))
        before = reached.recommender.learners[0].model
        after = restored.recommender.learners[0].model
        if before:
            query = Query.for_users(np.arange(9), reached.recommender.log.n_items)
            np.testing.assert_array_equal(after.score(query), before.score(query))
        restored_arms.update(branch.arms)
        if restored_arms == set(MODELS):
            raise KeyboardInterrupt
        return []

    monkeypatch.setattr(arms.ArmRunner, "_carry_on", check_and_stop)
    monkeypatch.setattr(Study, "_run_offline", lambda _: {})
    with pytest.raises(KeyboardInterrupt):
        run(scenario, out=tmp_path)
    assert capsys.readouterr().err == ""


class WithTensor:
    def fit(self, training):
        self.counts = torch.tensor(training.events.item_counts())

    def update(self, training, epochs):
        self.fit(training)

    def score(self, users):
        return self.counts.repeat(len(users), 1).numpy()


def test_a_checkpoint_that_cannot_be_saved_is_reported_once_and_in_no_file(short_log, tmp_path, capsys):
    scenario = small_scenario(short_log, policies={"own": {"model": WithTensor}}, world={"taste_dim": 4})
    scenario["simulation"] |= {"rounds": 3, "replicates": 1, "arms": {"own": "own"}}
    run(scenario, out=tmp_path / "run")
    (note,) = capsys.readouterr().err.splitlines()
    assert "the model test_continuing.WithTensor" in note
    assert "restarts" in note
    assert not any(b"restarts" in content for content in result_files(tmp_path / "run").values())

    assert not CheckpointStore(tmp_path / "work").put("key", [torch.zeros(1)])
    assert "torch.Tensor" in capsys.readouterr().err


def test_two_runs_cannot_write_one_folder(scenario, tmp_path, monkeypatch):
    def second_run(*_):
        with pytest.raises(simrec.InputError, match="Another run is writing"):
            run(scenario, out=tmp_path / "run")
        raise KeyboardInterrupt

    monkeypatch.setattr(audience_builders, "list_share_limit", second_run)
    with pytest.raises(KeyboardInterrupt):
        run(scenario, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_refused_scenario_leaves_no_folder(scenario, tmp_path):
    with pytest.raises(simrec.InputError, match="list_share is 0"):
        run(scenario, "world.list_share=0.9", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_refused_addition_leaves_no_claim_on_the_folder(scenario, unbroken, finished):
    with pytest.raises(simrec.InputError, match="list_share is 0"):
        run(scenario, "world.list_share=0.9", out=finished, overwrite=True)
    assert result_files(run(scenario, out=finished).folder) == result_files(unbroken)


def test_a_failure_in_a_further_replicate_leaves_the_earlier_results(scenario, unbroken, finished, monkeypatch):
    monkeypatch.setattr(arms, "advance", lambda *_, **__: 1 / 0)
    with pytest.raises(simrec.ArmsFailedError, match="ZeroDivisionError"):
        run(scenario, "simulation.replicates=3", out=finished)
    assert result_files(finished) == result_files(unbroken)


def test_a_plug_ins_code_includes_what_it_may_import_later(fragile_scenario, tmp_path):
    fragile_scenario("none", ["own"])
    (tmp_path / "lib").mkdir()

    def digest_with(helper):
        (tmp_path / "lib" / "helper.py").write_text(helper, encoding="utf-8")
        with plugins.loaded({"model": PluginModelSettings(name="fragile.Fragile")}, [tmp_path]) as loaded:
            return loaded.digest

    assert digest_with("a = 1") == digest_with("a = 1") != digest_with("a = 2")


@pytest.mark.parametrize("arm_names", [("stay", "own", "to-ease"), ("own", "stay")])
def test_a_failed_arm_leaves_the_others_and_is_all_that_runs_again(fragile_scenario, tmp_path, rounds_run, arm_names):
    scenario_file = fragile_scenario("error", arm_names, replicates=2)
    folder = tmp_path / "run"
    failed = run_command(scenario_file, folder)
    assert failed.exit_code == 2
    assert "Round 3: The model fragile.Fragile failed in fit" in failed.stderr
    results = simrec.load(folder)
    assert set(results.rounds["arm"]) == set(arm_names) - {"own"}
    page = write_report(results, tmp_path, lambda figures: dict.fromkeys(figures, (b"", b"")))
    assert "The arm own failed" in page.read_text("utf-8")

    rounds_run.clear()
    plugin = tmp_path / "fragile.py"
    plugin.write_text(plugin.read_text("utf-8").replace("MENDED = False", "MENDED = True"), encoding="utf-8")
    os.utime(plugin, (0, 0))  # Python tells its compiled copy from the source by size and second
    assert run_command(scenario_file, folder).exit_code == 0
    assert sorted(rounds_run) == [(replicate, number) for replicate in (1, 2) for number in (2, 3)]
    assert not (folder / "work").exists()
