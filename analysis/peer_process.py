"""Running another simulator in an environment of its own, as each needs other versions of the libraries."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
ENVIRONMENTS = Path(os.environ.get("PEER_ENVS", HERE.parent / ".venv-peers"))
INSTALLS = {
    "trecs": [["numpy<2", "pandas<2", "lenskit==0.14.4", "networkx", "tqdm"], ["--no-deps", "trecs"]],
    "sardine": [["sardine-rec==1.0.8"]],
    "recsim_ng": [
        ["tensorflow-cpu==2.15.*", "tensorflow-probability==0.23.*", "edward2", "gin-config", "gym"],
        ["--no-deps", "recsim_ng==0.1.2"],
    ],
}
"""For each peer, the arguments of each call of `pip install`."""
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)


def python_of(peer: str) -> Path:
    """Return the Python of a peer's environment, which is made on first use."""
    environment = ENVIRONMENTS / peer
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        for arguments in INSTALLS[peer]:
            subprocess.run([environment / "bin" / "pip", "install", "--quiet", *arguments], check=True)
    return environment / "bin" / "python"


@contextmanager
def running(peer: str, *arguments: object) -> Iterator[Callable[[object], float]]:
    """Start a peer's script. Yield a function that sends it a line, and returns the seconds that it answers."""
    command = [python_of(peer), HERE / "peers" / f"{peer}_step.py", *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, encoding="utf-8", cwd=ENVIRONMENTS, env=os.environ | ONE_THREAD, **pipes) as process:

        def step(line: object) -> float:
            print(line, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield step
