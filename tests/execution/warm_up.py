"""What the fork server of the `processes` fixture does once, so that its children need not.

It imports what they use, and a short run loads the compiled kernels.
"""

import gc
import os

import pytest

import simrec
from simrec.core.imports import import_for_good

import_for_good("killed_runs")
import_for_good("distributed")

from helpers import stop_taste_fits_early  # noqa: E402  (only now, as it loads the same libraries)

stop_taste_fits_early(pytest.MonkeyPatch())  # as in the process that runs the tests
simrec.run(os.environ["WARM_UP_SCENARIO"], overrides=["simulation.replicates=1"], save=False, jobs=1, progress=False)
gc.freeze()  # a child's garbage collector would otherwise copy every page of memory
