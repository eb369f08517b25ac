"""The models of the `implicit` library, as plug-ins."""

import warnings
from collections.abc import Callable
from typing import Any

from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.models.adapters.repeatable import accepted_by, seed_from
from simrec.models.interface import Training


class ImplicitModel:
    """A plug-in that wraps a model of the `implicit` library.

    The library's factor models score by a dot product, and its neighbour models by summing similarities over a user's
    items. Either way, the scores are the product of a matrix with a row for each user and one with a column for each
    item.
    """

    def __init__(self, factory: Callable[..., Any], options: dict[str, Any]) -> None:
        self._factory = factory
        self._options = options
        self._new_model(seed=0)  # so that wrong options are reported before the run

    def _new_model(self, seed: int) -> Any:
        """Return an unfitted model that is seeded and runs on one thread, so that its results can be repeated."""
        defaults = accepted_by(self._factory, random_state=seed, num_threads=1, use_gpu=False)
        # The library warns about BLAS threads, which simrec's tasks already limit.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return self._factory(**(defaults | self._options))

    def fit(self, training: Training) -> None:
        model = self._new_model(seed_from(training))
        counts = sparse.csr_matrix(training.matrix)
        has_factors = hasattr(model, "user_factors")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Method expects CSR")  # about a conversion that it makes itself
            warnings.filterwarnings("ignore", category=RuntimeWarning)  # about users and items without events
            model.fit(counts if has_factors else counts.astype(float), show_progress=False)
        self._user_rows = model.user_factors if has_factors else counts
        self._item_columns = model.item_factors.T if has_factors else model.similarity

    def score(self, users: Ints) -> Floats:
        return self._user_rows[users] @ self._item_columns
