"""A run's folder: which run may write to it, and doing so without harm to what is not that run's own."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from simrec.core.errors import InputError, StoppedError
from simrec.core.files import flush, written_atomically
from simrec.store.files import UNFINISHED, Parts, manifest_of, write_results
from simrec.store.results import Results

_OURS, _LOCK, _STAGING = ".simrec-", ".simrec-lock", ".simrec-staging"
_PARTS, _PART = ("events", "impressions"), "*-arm[0-9]*-replicate[0-9]*.parquet"


@dataclass(frozen=True)
class RunFolder:
    path: Path
    contents: Sequence[str]
    """A digest for the run's basis, and for each policy, arm, world and replicate. A run may only add to them."""

    @classmethod
    def by_default(cls, name: str, contents: Sequence[str]) -> "RunFolder":
        """runs/NAME, or runs/NAME-2 and so on where that holds something else."""
        folders = (cls(Path("runs") / (name if n == 1 else f"{name}-{n}"), contents) for n in count(1))
        return next(folder for folder in folders if folder._objection(overwrite=False) is None)

    @property
    def work(self) -> Path:
        return self.path / "work"

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Lock the folder, or refuse it before the work and not after. If nothing is saved, nothing is left."""
        made = [path for path in (self.path, *self.path.absolute().parents) if not path.exists()]
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self._require(overwrite)
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"Another run is writing to {self.path}. Wait, or choose a folder with --out.") from None
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.path}: {error.strerror}. Choose another folder with --out."
            ) from None
        try:
            self._require(overwrite)  # another run may have come and gone meanwhile
            with self._unmarked_if_refused():
                yield
        except OSError as error:
            raise StoppedError(
                f"Cannot write to {self.path}: {error.strerror or error}. Mend that; the same command continues."
            ) from error
        finally:
            is_empty = all(entry.name.startswith(_OURS) for entry in self.path.iterdir())
            lock.release()
            if is_empty:
                self.mark_finished()
                with suppress(OSError):
                    (self.path / _LOCK).unlink()
            for path in made if is_empty else ():
                with suppress(OSError):
                    path.rmdir()

    def mark_unfinished(self) -> None:
        self._mark(list(self.contents))

    def holds_any_of(self, arms: Iterable[str]) -> bool:
        """Whether it has results of one of them."""
        return not set(arms).isdisjoint((manifest_of(self.path) or {}).get("arms", ()))

    def publish(self, results: Results, parts: Parts) -> None:
        """All is written aside first, so a full disk leaves earlier results as they were.

        While files are being replaced there is no manifest, so old and new ones never open as one run.
        """
        staging = self.path / _STAGING
        self.mark_unfinished()
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            write_results(results, parts, staging)
            files = sorted(staging.rglob("*.*"), key=lambda file: file.name == "manifest.json")
            for file in files:
                flush(file)
            for pattern in ("manifest.json", "report.html", *(f"{name}/{_PART}" for name in _PARTS)):
                for stale in self.path.glob(pattern):
                    stale.unlink()
            for file in files:
                target = self.path / file.relative_to(staging)
                target.parent.mkdir(exist_ok=True)
                file.replace(target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def mark_finished(self) -> None:
        self._mark(None)

    @contextmanager
    def _unmarked_if_refused(self) -> Iterator[None]:
        """A run that ends on a mistake, and leaves no work, has no claim on the folder."""
        mark, work = self._unfinished(), set(self.work.glob("*"))
        try:
            yield
        except InputError as error:
            if not isinstance(error, StoppedError) and set(self.work.glob("*")) <= work:
                self._mark(mark)
            raise

    def _mark(self, contents: list[str] | None) -> None:
        if contents is None:
            (self.path / UNFINISHED).unlink(missing_ok=True)
        elif contents != self._unfinished():
            with written_atomically(self.path / UNFINISHED, self.path / f"{UNFINISHED}.partial") as stream:
                stream.write(json.dumps(contents).encode())

    def _unfinished(self) -> list[str] | None:
        try:
            return list(json.loads((self.path / UNFINISHED).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def _require(self, overwrite: bool) -> None:
        if objection := self._objection(overwrite):
            raise InputError(objection)

    def _objection(self, overwrite: bool) -> str | None:
        path = self.path
        if not path.exists() or (path.is_dir() and all(entry.name.startswith(_OURS) for entry in path.iterdir())):
            return None
        manifest, unfinished = manifest_of(path), self._unfinished()
        if manifest is None and unfinished is None:
            return f"{path} already exists and is not a simrec run. Choose a new or empty folder with --out."
        held = [*(manifest.get("contents", ["unknown"]) if manifest else ()), *(unfinished or ())]
        # A plug-in may read what simrec cannot see, so once its run is over, no later one counts as the same.
        held += ["plug-ins"] * bool(manifest and manifest.get("has_plugins") and unfinished is None)
        if not overwrite and any(each not in self.contents for each in held):
            return (
                f"{path} holds the {'results' if manifest else 'unfinished run'} of another scenario, log or version "
                "of simrec, or of plug-ins. Choose another folder with --out, or replace that with --overwrite."
            )
        return None
