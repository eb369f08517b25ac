"""The models of the `implicit` library, as plug-ins."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.models.interface import Training


class ImplicitModel:
    """Its factor models score by a dot product, and its neighbour models by summing over a user's items."""

    def __init__(self, factory: Callable[..., Any], options: dict[str, Any]) -> None:
        self._factory, self._options = factory, options
        self._made(seed=0)

    def _made(self, seed: int) -> Any:
        # Threads would make results differ from run to run.
        ours = {"random_state": seed, "num_threads": 1, "use_gpu": False}
        accepted = inspect.signature(self._factory).parameters
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of BLAS threads, which tasks limit
            return self._factory(**{key: value for key, value in ours.items() if key in accepted} | self._options)

    def fit(self, training: Training) -> None:
        model, counts = self._made(int(training.rng.integers(2**31))), sparse.csr_matrix(training.matrix)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Method expects CSR")  # of a conversion that it makes itself
            warnings.filterwarnings("ignore", category=RuntimeWarning)  # of users and items without events
            model.fit(counts if hasattr(model, "user_factors") else counts.astype(float), show_progress=False)
        if hasattr(model, "user_factors"):
            self._users, self._items = model.user_factors, model.item_factors.T
        else:
            self._users, self._items = counts, model.similarity

    def score(self, users: Ints) -> Floats:
        return self._users[users] @ self._items
