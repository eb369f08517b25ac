"""Writing a file for the user, without replacing one that they may have edited."""

from pathlib import Path

from simrec.core.errors import InputError


def write_unless_different(path: Path, text: str, refusal: str | None) -> None:
    """Write text to a file as UTF-8.

    If a file with other contents is there, it is kept and an error with the message `refusal` is raised. If `refusal`
    is None, it is replaced.
    """
    content = text.encode("utf-8")
    try:
        if refusal and path.exists() and path.read_bytes() != content:
            raise InputError(refusal)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
