"""Writing a file so that a crash or a full disk leaves either the old one or the whole new one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def written_atomically(target: Path, partial: Path) -> Iterator[BinaryIO]:
    """Give a stream that writes to `partial`. If the block ends without an error, that file then replaces `target`."""
    try:
        with partial.open("wb") as stream:
            yield stream
        flush(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def flush(file: Path) -> None:
    """Force a file to the disk. If it were renamed before that, it could be empty after a power cut."""
    with file.open("r+b") as stream:
        os.fsync(stream.fileno())
