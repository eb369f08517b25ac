"""Finding which imported modules, and which source files, belong to the user's plug-ins."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def top_module(name: str) -> str:
    """Return the top-level module of a dotted path, such as `my_file` for `my_file.MyName`."""
    return re.split("[.:]", name)[0]


def module_file(name: str) -> Path | None:
    """Return the file of an imported module, or None if it has none or is not imported."""
    # Asking the module itself for `__file__` could make a lazy one import something.
    attributes = getattr(sys.modules.get(name), "__dict__", {})
    file = attributes.get("__file__")
    return Path(file).resolve() if file else None


def modules_from(folders: list[Path]) -> set[str]:
    """Return the names of the imported modules that come from these folders, but not from a virtual environment."""
    imported = list(sys.modules)
    tops = {name for name in imported if "." not in name and name != "simrec"}
    own_tops = {top for top in tops if any(_has_module(folder, top) for folder in folders)}
    candidates = [name for name in imported if name.split(".")[0] in own_tops]
    return {name for name in candidates if any(_was_imported_from(folder, name) for folder in folders)}


def _has_module(folder: Path, top: str) -> bool:
    return (folder / top).is_dir() or (folder / f"{top}.py").is_file()


def _was_imported_from(folder: Path, name: str) -> bool:
    file = module_file(name)
    if file is None:
        return False
    return file.is_relative_to(folder / name.split(".")[0]) or file == folder / f"{name}.py"


def source_files(modules: set[str], own_modules: set[str]) -> Iterator[Path]:
    """Yield the files of both sets of modules, and the files that they may import later.

    Those are a package's other files, and all Python files that lie beside one of the user's own modules.
    """
    for name in modules | own_modules:
        file = module_file(name)
        if file is None:
            continue
        if file.name == "__init__.py" or name in own_modules:
            yield from _python_files(file.parent)
        else:
            yield file


def _python_files(folder: Path) -> Iterator[Path]:
    """Yield the Python files in and below a folder. The search stops at a folder with none, such as one of data."""
    files = list(folder.glob("*.py"))
    if not files:
        return
    yield from files
    for below in folder.glob("*/"):
        if below.name.isidentifier() and below.is_dir() and not below.is_symlink():
            yield from _python_files(below)
