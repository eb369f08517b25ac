"""What the fork server of the `processes` fixture does once, so that its children need not.

It imports what they use, and a short run loads the compiled kernels.
"""

import gc
import os

import distributed  # noqa: F401
import killed_runs  # noqa: F401
import pytest  # noqa: F401

import simrec

simrec.run(os.environ["WARM_UP_SCENARIO"], overrides=["simulation.replicates=1"], save=False, jobs=1, progress=False)
gc.freeze()  # a child's garbage collector would otherwise copy every page of memory
