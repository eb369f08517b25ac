"""The work that a run has done so far, from which it continues or grows."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from simrec.core.digests import digest, own_code
from simrec.core.errors import InputError, StoppedError
from simrec.core.files import written_atomically
from simrec.core.settings import Settings
from simrec.store.serialization import UnpackableError, pack, unpack


class CheckpointStore:
    """Each piece is a file that is named after all that decides it, so nothing is ever taken for another's."""

    def __init__(
        self,
        folder: Path | None = None,
        basis: Any = None,
        settings: Iterable[Settings] = (),
        plugin_code: str = "",
        before_saving: Callable[[], None] = lambda: None,
    ) -> None:
        """Without a folder nothing is saved. All pieces depend on `basis`, and may hold these `settings`."""
        self._folder, self._plugin_code, self._before_saving = folder, plugin_code, before_saving
        self._basis = digest(own_code(), basis, plugin_code=plugin_code)
        self._settings = {digest(each): each for each in settings}
        self._wanted: set[str] = set()
        self._reported: set[str] = set()

    def key(self, *things: Any) -> str:
        return digest(self._basis, *things, plugin_code=self._plugin_code)

    def keep(self, key: str) -> None:
        self._wanted.add(key)

    def get(self, key: str) -> Any:
        """None if there is no such piece. A damaged one is done again."""
        if file := self._file(key):
            with suppress(Exception), file.open("rb") as stream:
                found = unpack(stream, self._settings)
                self.keep(key)
                return found
        return None

    def put(self, key: str, value: Any) -> bool:
        """Save a value, and return whether it was saved. One that holds a plug-in's own state cannot be."""
        if not (file := self._file(key)):
            return False
        self.keep(key)
        self._before_saving()
        file.parent.mkdir(exist_ok=True)
        try:
            with written_atomically(file, file.with_suffix(".partial")) as stream:
                pack(value, stream)
        except UnpackableError as error:
            self._report_unsaved(str(error))
            return False
        return True

    def drop(self, key: str) -> None:
        if file := self._file(key):
            file.unlink(missing_ok=True)

    def tidy(self, keep: bool) -> None:
        """Remove what this run did not ask for, or else everything."""
        self._remove(self._checkpoints() - {self._file(key) for key in self._wanted if keep})

    @contextmanager
    def unless_refused(self) -> Iterator[None]:
        """A scenario that turns out to be a mistake leaves nothing behind."""
        earlier = self._checkpoints()
        try:
            yield
        except InputError as error:
            if not isinstance(error, StoppedError):
                self._remove(self._checkpoints() - earlier)
            raise

    def _report_unsaved(self, cause: str) -> None:
        """Tell the user once for each cause, and only on the terminal: when a checkpoint is due depends on timing."""
        if cause not in self._reported:
            self._reported.add(cause)
            tqdm.write(
                f"Note: simrec cannot save the state of {cause}. If the run stops, an arm that uses it restarts from "
                "its last checkpoint before it began to do so. The results stay the same.",
                file=sys.stderr,
            )

    def _file(self, key: str) -> Path | None:
        return self._folder and self._folder / f"{key}.piece"

    def _checkpoints(self) -> set[Path]:
        return (
            {file for end in ("piece", "partial") for file in self._folder.glob(f"*.{end}")} if self._folder else set()
        )

    def _remove(self, files: set[Path]) -> None:
        for file in files:
            file.unlink()
        if self._folder:
            with suppress(OSError):
                self._folder.rmdir()
