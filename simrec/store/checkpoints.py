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

_SUFFIX = ".piece"
_PARTIAL_SUFFIX = ".partial"


class CheckpointStore:
    """A folder of checkpoints, each of which is one saved value.

    A checkpoint's key is a digest of all that decides its value, so one is never mistaken for another scenario's.
    """

    def __init__(
        self,
        folder: Path | None = None,
        basis: Any = None,
        settings: Iterable[Settings] = (),
        plugin_code: str = "",
        before_saving: Callable[[], Callable[[], None]] | None = None,
    ) -> None:
        """Open the store. Nothing is written until the first checkpoint is.

        Args:
            folder: Where the checkpoints lie. Without one, nothing is saved.
            basis: The data and settings on which every checkpoint depends.
            settings: The settings objects that a saved value may hold.
            plugin_code: A digest of the plug-ins' source.
            before_saving: This is called before the first checkpoint is written, and returns a function that undoes it.
        """
        self._folder = folder
        self._plugin_code = plugin_code
        self._basis = digest(own_code(), basis, plugin_code=plugin_code)
        self._settings = {digest(each): each for each in settings}
        self._before_saving = before_saving
        self._undo_before_saving: Callable[[], None] | None = None
        self._wanted_keys: set[str] = set()
        self._reported_causes: set[str] = set()

    def key(self, *inputs: Any) -> str:
        """Return the key of the value that these inputs decide, together with the run's basis."""
        return digest(self._basis, *inputs, plugin_code=self._plugin_code)

    def keep(self, key: str) -> None:
        """Protect a checkpoint from `tidy`, as reading or writing it does too."""
        self._wanted_keys.add(key)

    def get(self, key: str) -> Any:
        """Return the saved value, or None if it is missing or damaged, so that the caller computes it again."""
        if file := self._file(key):
            with suppress(Exception), file.open("rb") as stream:
                value = unpack(stream, self._settings)
                self.keep(key)
                return value
        return None

    def put(self, key: str, value: Any) -> bool:
        """Save a value, and return whether it was saved. One that holds a plug-in's own state cannot be."""
        file = self._file(key)
        if file is None:
            return False
        self.keep(key)
        if self._before_saving and not self._undo_before_saving:
            self._undo_before_saving = self._before_saving()
        file.parent.mkdir(exist_ok=True)
        try:
            with written_atomically(file, file.with_suffix(_PARTIAL_SUFFIX)) as stream:
                pack(value, stream)
        except UnpackableError as error:
            self._report_unsaved(str(error))
            return False
        return True

    def drop(self, key: str) -> None:
        """Delete a checkpoint, if it exists."""
        if file := self._file(key):
            file.unlink(missing_ok=True)

    def tidy(self, keep: bool) -> None:
        """Delete the checkpoints that this run had no use for. Unless `keep` is set, delete the others too."""
        kept = {self._file(key) for key in self._wanted_keys} if keep else set()
        self._remove(self._files() - kept)

    @contextmanager
    def unless_refused(self) -> Iterator[None]:
        """Run the first steps of a run, and undo their saving if they find a mistake in the scenario.

        A refused run thus leaves neither checkpoints nor a claim on its folder. One that was only stopped keeps both.
        """
        earlier_files = self._files()
        try:
            yield
        except StoppedError:
            raise
        except InputError:
            self._remove(self._files() - earlier_files)
            if self._undo_before_saving:
                self._undo_before_saving()
                self._undo_before_saving = None
            raise

    def _report_unsaved(self, cause: str) -> None:
        """Tell the user once for each cause, and only on the terminal: when a checkpoint is due depends on timing."""
        if cause not in self._reported_causes:
            self._reported_causes.add(cause)
            tqdm.write(
                f"Note: simrec cannot save the state of {cause}. If the run stops, an arm that uses it restarts from "
                "its last checkpoint before it began to do so. The results stay the same.",
                file=sys.stderr,
            )

    def _file(self, key: str) -> Path | None:
        return None if self._folder is None else self._folder / f"{key}{_SUFFIX}"

    def _files(self) -> set[Path]:
        """Return the file of every checkpoint, half-written ones included."""
        if self._folder is None:
            return set()
        return {*self._folder.glob(f"*{_SUFFIX}"), *self._folder.glob(f"*{_PARTIAL_SUFFIX}")}

    def _remove(self, files: set[Path]) -> None:
        """Delete these files, and the folder if that leaves it empty."""
        for file in files:
            file.unlink()
        if self._folder:
            with suppress(OSError):
                self._folder.rmdir()
