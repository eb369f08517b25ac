"""Making the models of other libraries repeatable: seeded, on one thread, and on the CPU."""

import inspect
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from simrec.models.interface import Training


def seed_from(training: Training) -> int:
    """Return a seed that any library accepts."""
    return int(training.rng.integers(2**31))


def accepted_by(factory: Callable[..., Any], **options: Any) -> dict[str, Any]:
    """Return those of the options for which a class has a parameter."""
    parameters = inspect.signature(factory).parameters
    return {key: value for key, value in options.items() if key in parameters}


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed the global generators of Python, numpy and torch for a block, and put them back as they were afterwards."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    torch_state = torch.get_rng_state()
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        torch.set_rng_state(torch_state)
