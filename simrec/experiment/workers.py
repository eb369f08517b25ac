"""Running independent tasks side by side, with progress, and never the same one twice."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tqdm import tqdm

from simrec.base.errors import StoppedError
from simrec.experiment.machines import Machine, Task, scheduler_needed
from simrec.store import SavedWork

_Key = TypeVar("_Key")
_Result = TypeVar("_Result")


class WorkerDiedError(StoppedError):
    """A task ends its process even when it runs alone."""


@dataclass(frozen=True)
class Workers:
    machine: Machine
    progress: bool
    saved: SavedWork = field(default_factory=SavedWork)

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
        pieces = {key: self.saved.key(label, decided_by(key)) for key in tasks}
        results = {key: found for key, piece in pieces.items() if (found := self.saved.get(piece)) is not None}
        queue: list[tuple[_Key, Task]] = [(key, tasks[key]) for key in reversed(list(tasks)) if key not in results]
        with self.bar(label, len(queue), "task") as bar:
            for key, result in self.as_they_finish(queue):
                if not isinstance(result, BaseException):
                    results[key] = result
                    self.saved.put(pieces[key], result)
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
                    running[self.machine.submit(suspects[-1][1])] = suspects[-1]
                    suspects.pop()
                while queue and not suspects and not is_alone and len(running) < self.machine.capacity:
                    entry = queue.pop()
                    running[self.machine.submit(entry[1])] = entry
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    entry, outcome = running.pop(future), _outcome(future)
                    if not self.machine.lost_its_worker(outcome):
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
                self.machine.abandon()


def _outcome(future: Future[Any]) -> Any:
    with scheduler_needed():  # only a cluster cancels a task
        return future.exception() or future.result()
