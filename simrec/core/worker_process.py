"""How a local worker process starts. It loads this file first, so nothing heavy is imported at the top."""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

from simrec.core.imports import import_for_good

# glibc would hand each round's arrays back to the system, and loky would restart a worker that grows by 300 MB.
WORKER_ENVIRONMENT = {
    "MALLOC_MMAP_THRESHOLD_": "33000000",
    "MALLOC_TRIM_THRESHOLD_": "128000000",
    "MALLOC_TOP_PAD_": "16000000",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "6e8",
}


def prepare_worker(caller_pid: int, task_module: str, _plugin_digest: str) -> None:
    """Set up a new worker process. Ctrl-C is the caller's to handle, and a worker must not outlive the caller."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(caller_pid,), daemon=True).start()
    import_for_good(task_module)


def _exit_with(pid: int) -> None:
    """Wait until that process has ended, even if it was killed, and then end this one."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)
