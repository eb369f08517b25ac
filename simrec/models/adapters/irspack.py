"""The models of the `irspack` library, as plug-ins."""

import inspect
import io
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from scipy import sparse

from simrec.core.arrays import Floats, Ints
from simrec.models.adapters.repeatable import accepted_by, seed_from
from simrec.models.interface import Training


class IrspackModel:
    """A plug-in that wraps a recommender of the `irspack` library, which is given the log when it is made."""

    def __init__(self, factory: Callable[..., Any], options: dict[str, Any]) -> None:
        self._factory = factory
        self._options = options
        inspect.signature(factory).bind(None, **options)  # so that wrong options are reported before the run

    def fit(self, training: Training) -> None:
        seed = seed_from(training)
        defaults = accepted_by(self._factory, random_seed=seed, seed=seed, n_threads=1)
        self._model = self._factory(sparse.csr_matrix(training.matrix), **(defaults | self._options))
        with redirect_stdout(io.StringIO()):  # its progress bar has no switch
            self._model.learn()

    def score(self, users: Ints) -> Floats:
        return self._model.get_score(users)
