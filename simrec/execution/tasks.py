"""Running independent tasks side by side, with progress, and never the same one twice."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tqdm import tqdm

from simrec.core.errors import StoppedError
from simrec.execution.executors import Executor, Task, scheduler_needed
from simrec.store import CheckpointStore

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


class WorkerDiedError(StoppedError):
    """A task ends its process even when it runs alone."""


@dataclass(frozen=True)
class TaskRunner:
    executor: Executor
    progress: bool
    saved: CheckpointStore = field(default_factory=CheckpointStore)

    def run(
        self,
        label: str,
        tasks: Mapping[_Key, Callable[[], _Result]],
        decided_by: Callable[[_Key], Any],
        failures: dict[_Key, BaseException] | None = None,
    ) -> dict[_Key, _Result]:
        """Each task's result under its key, in the order of `tasks`. Errors are raised, or else put in `failures`.

        A result is saved under all that it is `decided_by`, beyond the basis of the run.
        """
        checkpoint_keys = {key: self.saved.key(label, decided_by(key)) for key in tasks}
        results = {
            key: found
            for key, checkpoint_key in checkpoint_keys.items()
            if (found := self.saved.get(checkpoint_key)) is not None
        }
        queue: list[tuple[_Key, Task]] = [(key, tasks[key]) for key in reversed(list(tasks)) if key not in results]
        with self.bar(label, len(queue), "task") as bar:
            for key, result in self.as_they_finish(queue):
                if not isinstance(result, BaseException):
                    results[key] = result
                    self.saved.put(checkpoint_keys[key], result)
                elif failures is None:
                    raise result
                else:
                    failures[key] = result
                bar.update()
        return {key: results[key] for key in tasks if key in results}

    def bar(self, label: str, total: int, unit: str) -> Any:
        """It shows the time left, at the mean pace so far."""
        return tqdm(desc=label, total=total, unit=unit, disable=not (self.progress and total and label), smoothing=0)

    def as_they_finish(self, queue: list[tuple[_Key, Task]]) -> Iterator[tuple[_Key, Any]]:
        """Each result, or error. Tasks are taken from the end of `queue`, which the caller may change meanwhile.

        A process that dies takes all running tasks with it. They are tried again one at a time, to find the cause.
        """
        running: dict[Future[Any], tuple[_Key, Task]] = {}
        suspects: list[tuple[_Key, Task]] = []
        try:
            while queue or running or suspects:
                if is_alone := bool(suspects and not running):
                    running[self.executor.submit(suspects[-1][1])] = suspects[-1]
                    suspects.pop()
                while queue and not suspects and not is_alone and len(running) < self.executor.capacity:
                    entry = queue.pop()
                    running[self.executor.submit(entry[1])] = entry
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    entry, outcome = running.pop(future), _outcome(future)
                    if not self.executor.lost_its_worker(outcome):
                        yield entry[0], outcome
                    elif is_alone:
                        yield (
                            entry[0],
                            WorkerDiedError("A worker process died, for want of memory or in a plug-in's own code."),
                        )
                    else:
                        suspects.append(entry)
        finally:
            if running:
                self.executor.abandon()


def _outcome(future: Future[Any]) -> Any:
    with scheduler_needed():  # only a cluster cancels a task
        return future.exception() or future.result()
