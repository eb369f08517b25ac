"""Running independent tasks side by side, with progress."""

from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import TypeVar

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

    def run(self, label: str, tasks: Mapping[_Key, Callable[[], _Result]]) -> dict[_Key, _Result]:
        """Each task's result under its key, in the order of `tasks`."""
        if not tasks:
            return {}
        # joblib keeps its workers until their arguments change, and kept ones would run a plug-in's old code.
        fresh = {"initializer": len, "initargs": (self.generation,)}
        # Memory-mapped arguments would be read-only, and every kernel compiled again for them.
        parallel = Parallel(self.jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None, **fresh)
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


def _on_one_thread(index: int, task: Callable[[], _Result]) -> tuple[int, _Result]:
    """Threads change the order of sums, so results would depend on the number of workers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            return index, task()
    finally:
        torch.set_num_threads(threads)
