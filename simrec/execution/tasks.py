"""Running independent tasks side by side, with a progress bar, and never the same one twice."""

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
    """This hands tasks to an executor, and saves their results as checkpoints.

    Attributes:
        executor: Where the tasks run.
        progress: Whether to show progress bars.
        checkpoints: Where the results are saved. By default they are not.
    """

    executor: Executor
    progress: bool
    checkpoints: CheckpointStore = field(default_factory=CheckpointStore)

    def run(
        self,
        label: str,
        tasks: Mapping[_Key, Callable[[], _Result]],
        identity_of: Callable[[_Key], Any],
        failures: dict[_Key, BaseException] | None = None,
    ) -> dict[_Key, _Result]:
        """Return each task's result under its key, in the order of `tasks`. One that was saved is not computed again.

        Args:
            label: The progress bar's text. If it is empty, there is no bar.
            tasks: Functions without arguments, by any key.
            identity_of: From a task's key to all that decides its result, beyond the label and the run's basis.
            failures: If this is given, a task's error is put here under its key, and is not raised.
        """
        checkpoint_keys = {key: self.checkpoints.key(label, identity_of(key)) for key in tasks}
        results = {}
        for key, checkpoint_key in checkpoint_keys.items():
            result = self.checkpoints.get(checkpoint_key)
            if result is not None:
                results[key] = result

        queue: list[tuple[_Key, Task]] = [(key, task) for key, task in tasks.items() if key not in results]
        queue.reverse()
        with self.bar(label, len(queue), "task") as bar:
            for key, result in self.as_they_finish(queue):
                if not isinstance(result, BaseException):
                    results[key] = result
                    self.checkpoints.put(checkpoint_keys[key], result)
                elif failures is None:
                    raise result
                else:
                    failures[key] = result
                bar.update()
        return {key: results[key] for key in tasks if key in results}

    def bar(self, label: str, total: int, unit: str) -> Any:
        """Return a progress bar that shows the time left, at the mean pace so far."""
        is_shown = self.progress and total > 0 and label != ""
        return tqdm(desc=label, total=total, unit=unit, disable=not is_shown, smoothing=0)

    def as_they_finish(self, queue: list[tuple[_Key, Task]]) -> Iterator[tuple[_Key, Any]]:
        """Run tasks, and yield each one's key with its result or its error.

        A process that dies takes all running tasks with it. They are tried again one at a time, to find the cause.

        Args:
            queue: Keys with their tasks. They are taken from the end, and the caller may change the list meanwhile.
        """
        running: dict[Future[Any], tuple[_Key, Task]] = {}
        suspects: list[tuple[_Key, Task]] = []

        def start(key: _Key, task: Task) -> None:
            running[self.executor.submit(task)] = (key, task)

        try:
            while queue or running or suspects:
                runs_alone = bool(suspects) and not running
                if runs_alone:
                    start(*suspects.pop())
                elif not suspects:
                    while queue and len(running) < self.executor.capacity:
                        start(*queue.pop())

                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    key, task = running.pop(future)
                    result = _result_or_error(future)
                    if not self.executor.lost_its_worker(result):
                        yield key, result
                    elif runs_alone:
                        message = "A worker process died, for want of memory or in a plug-in's own code."
                        yield key, WorkerDiedError(message)
                    else:
                        suspects.append((key, task))
        finally:
            if running:
                self.executor.abandon()


def _result_or_error(future: Future[Any]) -> Any:
    with scheduler_needed():  # only a cluster cancels a task
        error = future.exception()
        return future.result() if error is None else error
