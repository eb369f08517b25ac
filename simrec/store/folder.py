"""A run's folder: which run may write to it, and doing so without harm to what is not that run's own."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from simrec.core.errors import InputError, StoppedError
from simrec.core.files import flush, written_atomically
from simrec.store.files import UNFINISHED, LogTables, manifest_of, write_results
from simrec.store.results import Results

_HOUSEKEEPING_PREFIX = ".simrec-"
_LOCK = ".simrec-lock"
_STAGING = ".simrec-staging"
_LOG_FILE = "*-arm[0-9]*-replicate[0-9]*.parquet"
_STALE_FILES = ("manifest.json", f"events/{_LOG_FILE}", f"impressions/{_LOG_FILE}")
"""The files of earlier results that are deleted, in this order, before new ones move in."""


def default_paths(name: str) -> Iterator[Path]:
    """Yield runs/NAME, then runs/NAME-2 and so on."""
    for number in count(1):
        yield Path("runs") / (name if number == 1 else f"{name}-{number}")


@dataclass(frozen=True)
class RunFolder:
    """The folder to which one run writes its checkpoints and results.

    Attributes:
        path: The folder, which need not exist yet.
        contents: A digest for the run's basis, and for each of its policies, arms, worlds and replicates. A run may
            use a folder only if it has all the contents of what lies there.
    """

    path: Path
    contents: Sequence[str]

    @classmethod
    def by_default(cls, name: str, contents: Sequence[str]) -> "RunFolder":
        """Return runs/NAME, or runs/NAME-2 and so on where that holds something else."""
        folders = (cls(path, contents) for path in default_paths(name))
        return next(folder for folder in folders if folder._objection(overwrite=False) is None)

    @property
    def work(self) -> Path:
        """The folder of the checkpoints."""
        return self.path / "work"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Lock the folder for the run, or refuse it before the work begins. If nothing is saved, nothing is left."""
        new_folders = [path for path in (self.path, *self.path.absolute().parents) if not path.exists()]
        lock = self._lock(overwrite)
        try:
            self._require_usable(overwrite)  # another run may have come and gone before the lock was taken
            yield
        except OSError as error:
            raise StoppedError(
                f"Cannot write to {self.path}: {error.strerror or error}. Mend that; the same command continues."
            ) from error
        finally:
            is_empty = self._holds_only_housekeeping()
            lock.release()
            if is_empty:
                self._remove_traces(new_folders)

    def mark_unfinished(self) -> Callable[[], None]:
        """Record that this run is under way here, and return a function that puts the earlier record back."""
        earlier = self._unfinished_contents()
        self._set_unfinished_contents(list(self.contents))
        return partial(self._set_unfinished_contents, earlier)

    def mark_finished(self) -> None:
        """Record that no run is under way here."""
        self._set_unfinished_contents(None)

    @property
    def has_results(self) -> bool:
        return manifest_of(self.path) is not None

    @contextmanager
    def provisional_report(self) -> Iterator[Callable[[str], None]]:
        """Give a function that writes a page in the report's place. A mistake in the scenario removes that page."""

        def write(html: str) -> None:
            with written_atomically(self.report, self.path / f"{_HOUSEKEEPING_PREFIX}report") as stream:
                stream.write(html.encode())

        try:
            yield write
        except InputError as error:
            if not isinstance(error, StoppedError):
                self.report.unlink(missing_ok=True)
            raise

    def holds_any_of(self, arms: Iterable[str]) -> bool:
        """Return whether the folder has results of one of these arms."""
        manifest = manifest_of(self.path) or {}
        return not set(arms).isdisjoint(manifest.get("arms", ()))

    def publish(self, results: Results, logs: LogTables) -> None:
        """Write the result files. They are written aside first, so a full disk leaves earlier results as they were."""
        staging = self.path / _STAGING
        self.mark_unfinished()
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            write_results(results, logs, staging)
            self._move_in(staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _move_in(self, staging: Path) -> None:
        """Replace the result files. Meanwhile there is no manifest, so old and new ones never open as one run."""
        manifest_last = sorted(staging.rglob("*.*"), key=lambda file: file.name == "manifest.json")
        for file in manifest_last:
            flush(file)
        if self.has_results:  # a provisional page stays, so that a browser which reloads it finds the report next
            self.report.unlink(missing_ok=True)
        for pattern in _STALE_FILES:
            for stale in self.path.glob(pattern):
                stale.unlink()
        for file in manifest_last:
            target = self.path / file.relative_to(staging)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)

    def _lock(self, overwrite: bool) -> FileLock:
        """Create the folder if this run may use it, and return its lock, which is held."""
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self._require_usable(overwrite)
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {self.path}. Wait, or choose a folder with --out.") from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another folder with --out."
            ) from None
        return lock

    def _remove_traces(self, new_folders: Iterable[Path]) -> None:
        """Delete the housekeeping files of a run that saved nothing, and the folders that it created."""
        self.mark_finished()
        with suppress(OSError):
            (self.path / _LOCK).unlink()
        for path in new_folders:
            with suppress(OSError):
                path.rmdir()

    def _holds_only_housekeeping(self) -> bool:
        return all(entry.name.startswith(_HOUSEKEEPING_PREFIX) for entry in self.path.iterdir())

    def _unfinished_contents(self) -> list[str] | None:
        """Return the contents of the run that began here and has not finished, or None if there is no such run."""
        try:
            return list(json.loads((self.path / UNFINISHED).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _set_unfinished_contents(self, contents: list[str] | None) -> None:
        file = self.path / UNFINISHED
        if contents is None:
            file.unlink(missing_ok=True)
        elif contents != self._unfinished_contents():
            with written_atomically(file, self.path / f"{UNFINISHED}.partial") as stream:
                stream.write(json.dumps(contents).encode())

    def _require_usable(self, overwrite: bool) -> None:
        if objection := self._objection(overwrite):
            raise InputError(objection)

    def _objection(self, overwrite: bool) -> str | None:
        """Return the reason why this run may not write to the folder, or None if it may."""
        if not self.path.exists() or (self.path.is_dir() and self._holds_only_housekeeping()):
            return None
        manifest = manifest_of(self.path)
        unfinished = self._unfinished_contents()
        if manifest is None and unfinished is None:
            return f"{self.path} already exists and is not a simrec run. Choose a new or empty folder with --out."
        if overwrite:
            return None

        held = list(unfinished or ())
        if manifest:
            held += manifest.get("contents", ["unknown"])
            # A plug-in may read what simrec cannot see, so once its run is over, no later one counts as the same.
            if manifest.get("has_plugins") and unfinished is None:
                held.append("plug-ins")
        if all(each in self.contents for each in held):
            return None
        return (
            f"{self.path} holds the {'results' if manifest else 'unfinished run'} of another scenario, log or version "
            "of simrec, or of plug-ins. Choose another folder with --out, or replace that with --overwrite."
        )
