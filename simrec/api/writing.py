"""Writing one of the user's files."""

from pathlib import Path

from simrec.core.errors import InputError


def write_unless_different(path: Path, text: str, refusal: str | None) -> None:
    """With a `refusal`, a file that says something else stays as it is."""
    try:
        if refusal and path.exists() and path.read_bytes() != text.encode():
            raise InputError(refusal)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
