import os
from pathlib import Path

import pytest
import torch
from helpers import write_synthetic_log
from hypothesis import settings
from threadpoolctl import threadpool_limits

from simrec.report import gallery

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
