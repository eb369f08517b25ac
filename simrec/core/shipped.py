"""The scenarios that come with simrec."""

from importlib.resources import files
from pathlib import Path

from simrec.core.errors import InputError, suggestion


def shipped() -> dict[str, Path]:
    """Return the file of each shipped scenario, by name."""
    folder = Path(str(files("simrec.scenarios")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def purpose(path: Path) -> str:
    """Return what a shipped scenario is for, which the comment on its first line says."""
    first_line = path.read_text("utf-8").split("\n")[0]
    return first_line.removeprefix("# ")


def locate(scenario: str | Path) -> Path:
    """Return the file of this name, or else the shipped scenario, named with or without `scenarios/` and `.yaml`."""
    path = Path(scenario)
    if path.is_file() or path.parent not in (Path(), Path("scenarios")):
        return path
    name = path.name.removesuffix(".yaml")
    known = shipped()
    if name not in known:
        hint = suggestion(name, known)
        raise InputError(f"There is no file {scenario}, and no shipped scenario of that name. {hint}")
    return known[name]
