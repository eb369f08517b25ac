import copy
import os
import pickle
from dataclasses import fields, replace
from functools import cache, wraps
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import patch_everywhere, small_scenario, write_synthetic_log
from hypothesis import settings
from threadpoolctl import threadpool_limits

from simrec.audience import AudienceSettings, fit_tastes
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
    tastes = fit_tastes(log, AudienceSettings(taste_dim=4), np.random.default_rng(0))

    @cache
    def calibrated(overrides, dynamics):
        scenario = load_scenario(small_scenario(small_log), overrides=overrides)
        context = ReplicateContext.of(scenario, small_dataset, 1)
        recording = replace(context.recording, dynamics=context.recording.dynamics | set(dynamics))
        context = replace(context, recording=recording)
        initialized = initialize_fitted(log, tastes, scenario.policies["mostpop"], context, list_share=0.15)
        return Replicate(context.with_new_items(log), initialized.audience), initialized.state, scenario.policies

    def start(*overrides, dynamics=()):
        replicate, state, policies = calibrated(overrides, dynamics)
        return replicate, copy.deepcopy(state), policies

    return start


@pytest.fixture(scope="session")
def remembered_fit_tastes():
    """`fit_tastes`, except that a fit to the same events with the same random numbers is made only once."""
    fits = {}

    @wraps(fit_tastes)
    def remembered(events, world, rng):
        columns = [getattr(events, field.name) for field in fields(events)]
        key = pickle.dumps([columns, world.tastes, world.taste_dim, rng.bit_generator.state])
        if key not in fits:
            tastes = fit_tastes(events, world, rng)
            fits[key] = (tastes, rng.bit_generator.state)
        tastes, rng.bit_generator.state = fits[key]
        return copy.deepcopy(tastes)

    return remembered


@pytest.fixture
def shared_taste_fits(monkeypatch, remembered_fit_tastes):
    """Let runs in this process share their fits of the tastes, which changes no result."""
    patch_everywhere(monkeypatch, fit_tastes, remembered_fit_tastes)


@pytest.fixture
def brief_taste_fits(monkeypatch):
    """Stop each fit of the tastes early, for tests that look at no simulated figure."""
    monkeypatch.setattr("simrec.audience.fitted.low_rank._MOST_EPOCHS", 4)


@pytest.fixture
def quick_runs(monkeypatch, shared_taste_fits):
    """Make runs in this process cheaper. Their results are as usual, except for the metric `data_quality`."""
    reference = PolicySettings(model=FMSettings(dim=16, epochs=1))
    monkeypatch.setattr("simrec.simulation.final_metrics._REFERENCE", reference)
