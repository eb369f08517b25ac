"""Reading a text file in any usual encoding, whether or not it is gzipped."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from bs4 import UnicodeDammit

from simrec.core.errors import InputError
from simrec.data.io.cells import HEADER_SEARCH_LINES

MOST_BYTES = 4 * 10**9
_LONGEST_LINE = 2_000_000
_BLOCK_CHARACTERS = 2**20
_WITHOUT_A_MARK = ["utf-8", "windows-1252"]  # tried in this order, where no byte-order mark names the encoding
_ENCODINGS = (*_WITHOUT_A_MARK, "utf-16le", "utf-16be")


class EmptyFileError(InputError):
    """The file holds nothing but white space."""


class TextFile:
    """A text file that is read as a stream, in which every line ends in a line feed alone.

    Attributes:
        path: Where the file is.
        head: Its first lines, among which a header is sought.
        first_line: Its first line that is not blank.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._named_encoding = encoding
        with self._opened("rb") as raw:
            raw.seek(MOST_BYTES)
            if raw.read(1):
                raise InputError(f"{path} holds over {MOST_BYTES / 1e9:g} GB of text. Save it as Parquet, or cut it.")
            raw.seek(0)
            self._encoding = encoding or self._encoding_of(raw.read())
        with self.open() as text:
            self.head = [text.readline(_LONGEST_LINE).rstrip("\n") for _ in range(HEADER_SEARCH_LINES)]
        if "\0" in "".join(self.head):
            raise self._not_text()
        self.first_line = next((line.strip() for line in self.head if line.strip()), "")
        if not self.first_line:
            raise EmptyFileError(f"{path} is empty.")

    @contextmanager
    def open(self, skip: int = 0) -> Iterator[IO[str]]:
        """Give the text below the first `skip` lines."""
        with self._opened("rt", self._encoding) as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            for _ in range(skip):
                text.readline()
            yield text

    def blocks(self, skip: int = 0) -> Iterator[str]:
        """Yield the text below the first `skip` lines, in long runs of whole lines."""
        with self.open(skip) as text:
            while block := text.read(_BLOCK_CHARACTERS):
                # Files that were joined end to end each bring their byte-order mark.
                yield (block + text.readline()).replace("\n\ufeff", "\n").removeprefix("\ufeff")

    @contextmanager
    def _opened(self, mode: str, encoding: str | None = None) -> Iterator[IO[Any]]:
        """Open the file, unzipping it if need be, and turn any failure into an InputError."""
        opener: Callable[..., Any] = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, mode, encoding=encoding) as stream:
                yield stream
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read {self.path}: {getattr(error, 'strerror', None) or error}.") from None
        except (UnicodeError, LookupError):
            raise self._not_text() from None

    def _encoding_of(self, content: bytes) -> str:
        encoding = UnicodeDammit(content or b"\n", user_encodings=_WITHOUT_A_MARK).original_encoding
        if encoding not in _ENCODINGS:
            raise self._not_text()
        return encoding

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.path} is not text in {self._named_encoding or 'UTF-8, UTF-16 or Windows-1252'}, and its name ends "
            "in none of .gz, .parquet and .xlsx. Save it as one of these, or name its encoding in data.encoding."
        )
