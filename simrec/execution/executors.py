"""Where tasks run: in this process, in worker processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

import cloudpickle
import loky
import psutil
import torch
from threadpoolctl import threadpool_limits

from simrec.core.digests import own_code, versions
from simrec.core.errors import InputError, StoppedError
from simrec.core.plugins import PluginCode

Task = Callable[[], Any]
_PATIENCE = 20  # seconds to wait for a scheduler
_IDLE = 300  # seconds for which a worker process is kept for the next run
# glibc would hand each round's arrays back to the system, and loky would restart a worker that grows by 300 MB.
_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": "33000000",
    "MALLOC_TRIM_THRESHOLD_": "128000000",
    "MALLOC_TOP_PAD_": "16000000",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "6e8",
}


class Executor:
    """This process alone."""

    capacity = 1
    """How many tasks to hand over at once."""

    def submit(self, task: Task) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(on_one_thread(task))
        except Exception as error:
            future.set_exception(error)
        return future

    def abandon(self) -> None:
        """Stop whatever is running."""

    def lost_its_worker(self, outcome: Any) -> bool:
        """Return whether a task's outcome says that the process which ran it died."""
        return isinstance(outcome, BrokenExecutor)


class ProcessExecutor(Executor):
    def __init__(self, jobs: int, plugins: PluginCode) -> None:
        self._jobs, self._generation, self.capacity = jobs, plugins.digest, jobs + 1
        warnings.filterwarnings("ignore", "A worker was restarted")  # loky renews one that has grown; no work is lost
        for _ in range(jobs):
            self.submit(int)  # so that they do their imports while the log is read

    def submit(self, task: Task) -> Future[Any]:
        return self._pool().submit(on_one_thread, task)

    def abandon(self) -> None:
        self._pool().shutdown(kill_workers=True)

    def _pool(self) -> Any:
        # Workers are kept until these arguments change, and kept ones would run a plug-in's old code.
        arguments = os.getpid(), self._generation
        return loky.get_reusable_executor(
            self._jobs, timeout=_IDLE, initializer=_serve, initargs=arguments, env=_MEMORY
        )


class DaskExecutor(Executor):
    """Tasks carry all that they need, plug-ins' source included, and their results come back here to be saved."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)

    @property
    def capacity(self) -> int:  # type: ignore[override]
        with scheduler_needed():
            return sum(self._client.nthreads().values()) + 1

    def submit(self, task: Task) -> Future[Any]:
        with scheduler_needed():
            return self._executor.submit(_on_cluster, cloudpickle.dumps(task), own_code(), versions())

    def lost_its_worker(self, outcome: Any) -> bool:
        from distributed import KilledWorker  # Dask is optional

        return isinstance(outcome, KilledWorker)


@contextmanager
def scheduler_needed() -> Iterator[None]:
    try:
        yield
    except (OSError, CancelledError, RuntimeError) as error:
        raise StoppedError("The Dask scheduler was lost. With one that answers, the same command continues.") from error


@contextmanager
def executor_for(jobs: int, scheduler: str | None, plugins: PluginCode) -> Iterator[Executor]:
    if scheduler is None:
        yield Executor() if jobs == 1 else ProcessExecutor(jobs, plugins)
        return
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install simrec with its extra: pip install '.[dask]'") from None
    try:
        client = Client(scheduler, timeout=_PATIENCE, set_as_default=False)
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
    """Threads change the order of sums, so results would depend on the number of workers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            return task()
    finally:
        torch.set_num_threads(threads)


def _serve(caller: int, _generation: str) -> None:
    """Ctrl-C is the caller's to handle, and a worker must not outlive a caller that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_caller() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(caller)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    threading.Thread(target=end_with_caller, daemon=True).start()


def _on_cluster(task: bytes, callers_code: str, callers_versions: dict[str, str]) -> Any:
    if callers_code != own_code():
        others = [f"{name} {own}" for name, own in versions().items() if own != callers_versions.get(name)]
        raise StoppedError(f"A Dask worker has {', '.join(others) or 'another simrec'}. Install the caller's versions.")
    work = cloudpickle.loads(task)
    threadpool_limits(1)  # for good, as a task that ended would otherwise lift the limit of the worker's other threads
    return on_one_thread(work)
