"""The fixtures that the tests of all folders can use."""

import copy
import os
import pickle
from dataclasses import fields, replace
from functools import cache, wraps
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import patch_everywhere, small_scenario, stop_taste_fits_early, write_synthetic_log
from hypothesis import settings
from threadpoolctl import threadpool_limits

from simrec.audience import AudienceSettings, fit_tastes
from simrec.audience.fitted import low_rank
from simrec.data import DataSettings, load_dataset
from simrec.models import FMSettings
from simrec.policy import PolicySettings
from simrec.report import gallery
from simrec.scenario import load_scenario
from simrec.simulation import Replicate, ReplicateContext, initialize_fitted

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
torch.set_num_threads(1)  # on such small problems, more threads only wait for each other
threadpool_limits(1)


@pytest.fixture(scope="session")
def small_log(tmp_path_factory):
    return write_synthetic_log(tmp_path_factory.mktemp("log") / "views.csv")


@pytest.fixture(scope="module")
def few_figures():
    """Drawing every trend is most of a small run's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gallery, "TRENDS", ("eoe",))
        patch.setattr(gallery, "MAIN_TRENDS", ())
        yield


@pytest.fixture
def only_the_eoe_figure(monkeypatch):
    """Leave the files of all other figures empty. The page stays as it is, but for its pictures."""
    save = gallery.save

    def draw_one(tasks):
        return dict.fromkeys(tasks, (b"", b"")) | {"eoe": tasks["eoe"]()}

    monkeypatch.setattr(gallery, "save", lambda figures, results, folder, _: save(figures, results, folder, draw_one))


@pytest.fixture(scope="session")
def real_data():
    """From a data set's name to its folder."""

    def folder(name):
        root = os.environ.get("SIMREC_DATA")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"set SIMREC_DATA to a folder that holds {name}/ to run this test")
        return Path(root) / name

    return folder


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("simrec.api.running.write_report", lambda *_: None)


@pytest.fixture(scope="session")
def small_dataset(small_log):
    return load_dataset(DataSettings(source=str(small_log)))


@pytest.fixture(scope="session")
def start_simulation(small_log, small_dataset):
    """A function from overrides of the small scenario to its replicate, its state before round 1, and its policies.

    Its argument `dynamics` names dynamics that are built even though no key switches them on.
    """
    log = small_dataset.events
    tastes = fit_tastes(log, AudienceSettings(tastes="low_rank", taste_dim=4), np.random.default_rng(0))

    @cache
    def calibrated(overrides, dynamics):
        scenario = load_scenario(small_scenario(small_log), overrides=overrides)
        context = ReplicateContext.of(scenario, small_dataset, 1)
        recording = replace(context.recording, dynamics=context.recording.dynamics | set(dynamics))
        context = replace(context, recording=recording)
        initialized = initialize_fitted(log, tastes, scenario.policies["mostpop"], context, list_share=0.15)
        return (
            Replicate(replace(context, catalogue=initialized.catalogue), initialized.audience),
            initialized.state,
            scenario.policies,
        )

    def start(*overrides, dynamics=()):
        replicate, state, policies = calibrated(overrides, dynamics)
        return replicate, copy.deepcopy(state), policies

    return start


@pytest.fixture(scope="session", autouse=True)
def shared_taste_fits():
    """Let runs in this process make a fit to the same events with the same random numbers only once.

    That changes no result. A test file that imports `fit_tastes` gets the plain function, as do other processes.
    """
    fits = {}

    @wraps(fit_tastes)
    def remembered(events, world, rng, life_cycles=None):
        columns = [getattr(events, field.name) for field in fields(events)]
        key = pickle.dumps(
            [columns, life_cycles, world.taste_model, world.taste_dim, low_rank._MOST_EPOCHS, rng.bit_generator.state]
        )
        if key not in fits:
            tastes = fit_tastes(events, world, rng, life_cycles)
            fits[key] = (tastes, rng.bit_generator.state)
        tastes, rng.bit_generator.state = fits[key]
        return copy.deepcopy(tastes)

    import_module("simrec.api.running")  # so that all modules that call it are there to be patched
    with pytest.MonkeyPatch.context() as patch:
        patch_everywhere(patch, fit_tastes, remembered)
        yield


@pytest.fixture
def brief_taste_fits(monkeypatch):
    """Stop each fit of the tastes early, for tests that look at no simulated figure."""
    stop_taste_fits_early(monkeypatch)


@pytest.fixture
def quick_runs(monkeypatch):
    """Make runs in this process cheaper. Their results are as usual, except for the metric `data_quality`."""
    reference = PolicySettings(model=FMSettings(dim=16, epochs=1))
    monkeypatch.setattr("simrec.simulation.final_metrics._REFERENCE", reference)
