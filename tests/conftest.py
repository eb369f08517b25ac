"""How the test processes start. The fixtures that all folders share are in `shared_fixtures.py`."""

import gc
import os

from simrec.core.worker_process import WORKER_ENVIRONMENT

_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # with Python's own number, collecting takes a twentieth of the time
_FIRST_TESTS = (
    # One worker compiles most kernels here. The other meanwhile needs few, and so does not compile them too.
    "tests/baseline/",
    "tests/data/",
    "tests/scenario/",
    "tests/e2e/test_packaging.py",
    # The slow files come next, so that the quick ones let the workers finish together.
    "tests/e2e/",
    "tests/execution/",
    "tests/experiment/",
    "tests/dynamics/",
    "tests/simulation/",
    "tests/report/",
    "tests/api/",
    "tests/store/",
)


def pytest_sessionstart(session):
    plugins = session.config.pluginmanager
    if plugins.has_plugin("dsession"):
        # This process only hands out the tests, and its workers would have to wait for its imports.
        os.environ.update(WORKER_ENVIRONMENT)
    else:
        gc.disable()  # until the test files are imported
        plugins.import_plugin("shared_fixtures")


def pytest_collection_modifyitems(items):
    def place(item):
        places = (place for place, start in enumerate(_FIRST_TESTS) if item.nodeid.startswith(start))
        return next(places, len(_FIRST_TESTS))

    items.sort(key=place)


def pytest_collection_finish():
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
