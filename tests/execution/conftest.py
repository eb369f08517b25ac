import multiprocessing
import os
import sys
from multiprocessing import forkserver

import pytest
from helpers import run, small_scenario, stop_taste_fits_early
from ruamel.yaml import YAML

from simrec.experiment import arms

FRAGILE_MODEL = """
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
def every_round_is_saved_and_no_report_drawn(monkeypatch, no_report, brief_taste_fits):
    monkeypatch.setattr(arms, "SEGMENT_SECONDS", 0)


@pytest.fixture(scope="session")
def short_log(small_log, tmp_path_factory):
    """The first 150 users of the small log."""
    text = small_log.read_text("utf-8")
    path = tmp_path_factory.mktemp("short") / "views.csv"
    path.write_text(text[: text.index("u150,")], encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def scenario(short_log):
    """A scenario with each kind of state that a model can have, whose arms fork at different rounds."""
    fm = {"name": "fm", "dim": 4, "epochs": 2, "min_epochs": 1}
    scenario = small_scenario(short_log)
    scenario["policies"] = {
        "mostpop": {"model": "mostpop"},
        "fm": {"model": fm},
        "noisy": {"model": fm, "ranker": {"name": "gumbel", "pool": 20}},
        "dpr": {"model": {"name": "dpr-reo", "dim": 4, "epochs": 1, "debias_epochs": 1}},
        "random": {"model": "random"},
        "ease": {"model": "ease"},
    }
    scenario["simulation"]["rounds"] = 3
    scenario["simulation"]["arms"] = {
        "stay": "mostpop",
        "to-fm": {1: "mostpop", 2: "fm"},
        "to-noisy": {1: "mostpop", 2: "fm", 3: "noisy"},
        "to-dpr": {1: "mostpop", 2: "dpr"},
        "mixed": {1: "random", 3: "ease"},
    }
    return scenario


@pytest.fixture(scope="session")
def scenario_file(scenario, tmp_path_factory):
    path = tmp_path_factory.mktemp("scenario") / "s.yaml"
    YAML().dump(scenario, path)
    return path


@pytest.fixture(scope="session")
def unbroken(scenario, tmp_path_factory):
    """The folder of that scenario's run, in one process and without a stop."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simrec.api.running.write_report", lambda *_: None)
        stop_taste_fits_early(patch)
        return run(scenario, out=tmp_path_factory.mktemp("unbroken")).folder


@pytest.fixture
def fragile_scenario(short_log, tmp_path):
    """A function that writes a scenario with the given arms, of which `own` has a plug-in with a fault in round 3."""

    def write(fault, arm_names, replicates=1):
        (tmp_path / "fragile.py").write_text(FRAGILE_MODEL, encoding="utf-8")
        policies = {
            "mostpop": {"model": "mostpop"},
            "ease": {"model": "ease"},
            "own": {"model": {"name": "fragile.Fragile", "fault": fault}},
        }
        every_arm = {"stay": "mostpop", "own": {1: "mostpop", 2: "own"}, "to-ease": {1: "mostpop", 2: "ease"}}
        scenario = small_scenario(short_log, policies=policies)
        chosen_arms = {name: every_arm[name] for name in arm_names}
        scenario["simulation"] |= {"rounds": 3, "replicates": replicates, "arms": chosen_arms}
        YAML().dump(scenario, tmp_path / "s.yaml")
        return tmp_path / "s.yaml"

    return write


@pytest.fixture(scope="module")
def processes(scenario_file):
    """A multiprocessing context whose children start at once, as forks of a server that has imported simrec."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warm_up"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
        patch.setenv("WARM_UP_SCENARIO", str(scenario_file))
        forkserver.ensure_running()
    yield context
    forkserver._forkserver._stop()
