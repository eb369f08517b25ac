"""Where tasks run: in this process, in worker processes, or on a Dask cluster."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import cloudpickle
import loky
import torch
from threadpoolctl import ThreadpoolController, threadpool_limits

from simrec.core.digests import own_code, versions
from simrec.core.errors import InputError, StoppedError
from simrec.core.plugins import PluginCode
from simrec.core.worker_process import WORKER_ENVIRONMENT, prepare_worker

Task = Callable[[], Any]

_SCHEDULER_TIMEOUT_SECONDS = 20
_IDLE_WORKER_SECONDS = 300  # for which a worker process is kept for the next run


class Executor:
    """An executor that runs each task at once, in this process. The other executors extend it."""

    capacity = 1
    """The number of tasks to hand over at once."""

    def submit(self, task: Task) -> Future[Any]:
        """Start a task, and return the future that will hold its result or its error."""
        future: Future[Any] = Future()
        try:
            future.set_result(on_one_thread(task))
        except Exception as error:
            future.set_exception(error)
        return future

    def abandon(self) -> None:
        """Stop whatever is running."""

    def lost_its_worker(self, result: Any) -> bool:
        """Return whether a task's result or error says that the process which ran it died."""
        return isinstance(result, BrokenExecutor)


class ProcessExecutor(Executor):
    """An executor that runs tasks in worker processes on this machine."""

    def __init__(self, jobs: int, plugins: PluginCode) -> None:
        self._jobs = jobs
        self._plugin_digest = plugins.digest
        self.capacity = jobs + 1
        warnings.filterwarnings("ignore", "A worker was restarted")  # loky renews one that has grown; no work is lost
        for _ in range(jobs):
            self.submit(int)  # an empty task, so that the workers do their imports while the log is read

    def submit(self, task: Task) -> Future[Any]:
        return self._pool().submit(on_one_thread, task)

    def abandon(self) -> None:
        self._pool().shutdown(kill_workers=True)

    def _pool(self) -> Any:
        """Return the pool of workers, which is started anew if a worker died or a plug-in's code changed."""
        return loky.get_reusable_executor(
            self._jobs,
            timeout=_IDLE_WORKER_SECONDS,
            initializer=prepare_worker,
            initargs=(os.getpid(), __name__, self._plugin_digest),  # loky keeps its workers until these change
            env=WORKER_ENVIRONMENT,
        )


class DaskExecutor(Executor):
    """An executor that runs tasks on a Dask cluster.

    The workers need no shared disk: a task carries all that it needs, and its result comes back here to be saved.
    """

    def __init__(self, client: Any) -> None:
        self._client = client
        self._executor = client.get_executor(pure=False)

    @property
    def capacity(self) -> int:  # type: ignore[override]
        with scheduler_needed():
            return sum(self._client.nthreads().values()) + 1

    def submit(self, task: Task) -> Future[Any]:
        with scheduler_needed():
            return self._executor.submit(_run_on_cluster, cloudpickle.dumps(task), own_code(), versions())

    def lost_its_worker(self, result: Any) -> bool:
        from distributed import KilledWorker  # Dask is optional

        return isinstance(result, KilledWorker)


@contextmanager
def scheduler_needed() -> Iterator[None]:
    """Turn the errors by which Dask reports a lost scheduler into one message for the user."""
    try:
        yield
    except (OSError, CancelledError, RuntimeError) as error:
        raise StoppedError("The Dask scheduler was lost. With one that answers, the same command continues.") from error


@contextmanager
def executor_for(jobs: int, scheduler: str | None, plugins: PluginCode) -> Iterator[Executor]:
    """Give the executor for one run.

    Args:
        jobs: The number of worker processes. With 1, tasks run in this process.
        scheduler: The address of a Dask scheduler. If there is one, its workers run the tasks, and `jobs` is unused.
        plugins: The code of the scenario's plug-ins, which the workers need.
    """
    if scheduler is not None:
        with _dask_executor(scheduler, plugins) as executor:
            yield executor
    elif jobs == 1:
        yield Executor()
    else:
        yield ProcessExecutor(jobs, plugins)


@contextmanager
def _dask_executor(scheduler: str, plugins: PluginCode) -> Iterator[DaskExecutor]:
    """Connect to a scheduler. While the block runs, a task that uses a plug-in carries the plug-in's code."""
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install simrec with its extra: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=_SCHEDULER_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: no Dask scheduler answers there ({error}).") from None
    if not client.nthreads():
        print(f"Waiting for a worker to join {scheduler}.", file=sys.stderr)
    for module in plugins.modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            yield DaskExecutor(client)
    finally:
        for module in plugins.modules:
            cloudpickle.unregister_pickle_by_value(module)


def on_one_thread(task: Task) -> Any:
    """Run a task on one thread. More would change the order of sums, so results would depend on the machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _thread_pools(n_modules=len(sys.modules)).limit(limits=1):
            return task()
    finally:
        torch.set_num_threads(threads)


@lru_cache(maxsize=1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """Return the thread pools of the loaded libraries. The search is slow, so it is repeated only after an import."""
    return ThreadpoolController()


def _run_on_cluster(pickled_task: bytes, callers_code: str, callers_versions: dict[str, str]) -> Any:
    """Run a task on a Dask worker, unless the worker's simrec or libraries differ from the caller's."""
    if callers_code != own_code():
        differing = [f"{name} {own}" for name, own in versions().items() if own != callers_versions.get(name)]
        difference = ", ".join(differing) if differing else "another simrec"
        raise StoppedError(f"A Dask worker has {difference}. Install the caller's versions.")
    task = cloudpickle.loads(pickled_task)
    threadpool_limits(1)  # for good, as a task that ended would otherwise lift the limit of the worker's other threads
    return on_one_thread(task)
