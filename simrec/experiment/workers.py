"""Running independent tasks side by side, with progress."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simrec.base.errors import InputError

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Workers:
    jobs: int
    progress: bool
    generation: str = ""

    def _parallel(self, **options: Any) -> Parallel:
        """joblib keeps its workers until their arguments change, and kept ones would run a plug-in's old code."""
        # Memory-mapped arguments would be read-only, and every kernel compiled again for them.
        return Parallel(self.jobs, initializer=len, initargs=(self.generation,), max_nbytes=None, **options)

    def run(self, label: str, tasks: Mapping[_Key, Callable[[], _Result]]) -> dict[_Key, _Result]:
        """Each task's result under its key, in the order of `tasks`."""
        if not tasks:
            return {}
        parallel = self._parallel(return_as="generator_unordered", batch_size=1)
        finished = parallel(delayed(_on_one_thread)(index, task) for index, task in enumerate(tasks.values()))
        try:
            results = dict(tqdm(finished, label, len(tasks), disable=not self.progress, unit="task", smoothing=0))
        except BrokenExecutor:
            raise InputError(
                f"{label}: a worker process died, for want of memory or in a plug-in's own code. Try --jobs 1."
            ) from None
        return {key: results[index] for index, key in enumerate(tasks)}

    def here(self, task: Callable[[], _Result]) -> _Result:
        """Run a task in this process."""
        return _on_one_thread(0, task)[1]

    @contextmanager
    def starting_up(self) -> Iterator[None]:
        """Let the workers import their libraries, which takes seconds, while this process does something else."""
        started = self._parallel(return_as="generator")(delayed(_warm_up)() for _ in range(self.jobs))
        try:
            yield
        finally:
            list(started)


def _warm_up() -> None:
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser imports as much again as torch itself


def _on_one_thread(index: int, task: Callable[[], _Result]) -> tuple[int, _Result]:
    """Threads change the order of sums, so results would depend on the number of workers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            return index, task()
    finally:
        torch.set_num_threads(threads)
