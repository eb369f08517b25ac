"""The scenarios that come with simrec."""

from importlib.resources import files
from pathlib import Path

from simrec.core.errors import InputError, suggestion


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("simrec.scenarios"))).glob("*.yaml"))}


def purpose(path: Path) -> str:
    """Each one's first line says it."""
    return path.read_text("utf-8").split("\n")[0].removeprefix("# ")


def locate(scenario: str | Path) -> Path:
    """A file, or else the shipped scenario of that name, with or without `scenarios/` and `.yaml`."""
    path = Path(scenario)
    if path.is_file() or path.parent not in (Path(), Path("scenarios")):
        return path
    if (name := path.name.removesuffix(".yaml")) in shipped():
        return shipped()[name]
    raise InputError(
        f"There is no file {scenario}, and no shipped scenario of that name. {suggestion(name, shipped())}"
    )
