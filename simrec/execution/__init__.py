"""Where tasks run: in this process, in worker processes, or on a Dask cluster."""

from simrec.execution.executors import Executor, executor_for
from simrec.execution.memory import check_memory
from simrec.execution.tasks import TaskRunner

__all__ = ["Executor", "TaskRunner", "check_memory", "executor_for"]
