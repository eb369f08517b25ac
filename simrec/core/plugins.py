"""Users' own code: finding it by name, and reporting its faults as theirs."""

import importlib.util
import json
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Self
from uuid import uuid4

import cloudpickle
from pydantic import ConfigDict, PrivateAttr, ValidatorFunctionWrapHandler, model_validator

from simrec.core.digests import source_digest
from simrec.core.errors import InputError
from simrec.core.settings import Settings, mistake

DOTTED_PATH = r"\w+([.:][\w<>]+)+"


class PluginError(InputError):
    """A plug-in raised an exception, or gave something that cannot be used."""


class PluginSettings(Settings):
    """Reading these runs no code, so a stored run opens without its plug-ins. Further keys are the plug-in's own."""

    model_config = ConfigDict(extra="allow")
    kind: ClassVar[str]
    methods: ClassVar[tuple[str, ...]] = ()

    name: str
    _target: Any = PrivateAttr(None)

    @classmethod
    def for_name(cls, name: Any) -> type[Settings] | None:
        return cls if callable(name) or re.fullmatch(DOTTED_PATH, str(name)) else None

    @model_validator(mode="wrap")
    @classmethod
    def _accept_the_thing_itself(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        target = given.get("name") if isinstance(given, Mapping) else None
        if not callable(target):
            return validate(given)
        named = target if hasattr(target, "__qualname__") else type(target)
        settings = validate({**given, "name": f"{named.__module__}.{named.__qualname__}"})
        settings._target = target
        return settings

    @model_validator(mode="after")
    def _options_can_be_stored(self) -> Self:
        for key, value in self.options.items():
            try:
                json.dumps(value)
            except TypeError:
                raise mistake("should be a number, text, or a list or mapping of these, as in YAML.", key) from None
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def target(self) -> Any:
        """The class or function."""
        if self._target is None:
            with self.guarded("being imported"):
                self._target = pkgutil.resolve_name(self.name)
        return self._target

    def instance(self) -> Any:
        target = self.target
        with self.guarded("being made"):
            made = target(**self.options)
        if missing := [name for name in self.methods if not callable(getattr(made, name, None))]:
            raise self.fault(f"has no method {missing[0]}; a {self.kind} needs {' and '.join(self.methods)}")
        return made

    def check(self) -> None:
        """Whatever can be found wrong before the work."""
        self.instance()

    def fault(self, problem: str) -> PluginError:
        return PluginError(f"The {self.kind} {self.name} {problem}.")

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise self.fault(
                f"failed in {doing}{_place(error)}: {type(error).__name__}: {error}".rstrip(".")
            ) from error


class Adapter:
    """Holds a plug-in's instance, which is copied when arms part and sent between processes."""

    def __init__(self, settings: PluginSettings) -> None:
        self.settings, self.plugin = settings, settings.instance()

    def __getstate__(self) -> dict[str, Any]:
        with self.settings.guarded("being pickled"):
            return vars(self) | {"plugin": cloudpickle.dumps(self.plugin)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with self.settings.guarded("being unpickled"):
            self.plugin = cloudpickle.loads(state["plugin"])


@contextmanager
def during(stage: str) -> Iterator[None]:
    """Say when a plug-in's fault happened."""
    try:
        yield
    except PluginError as error:
        raise InputError(f"{stage}: {error}") from error


class PluginCode(NamedTuple):
    digest: str = ""
    """Changes with their source, and is never the same twice for plug-ins that have no file."""
    modules: tuple[ModuleType, ...] = ()
    """Those of the user's own, which another machine will not have."""


@contextmanager
def loaded(plugins: Mapping[str, PluginSettings], folders: list[Path]) -> Iterator[PluginCode]:
    """Import the plug-ins, given by where the scenario names them.

    Their modules in `folders` are imported afresh, as the workers will, and forgotten afterwards.
    """
    if not plugins:
        yield PluginCode()
        return
    tops = {_top(plugin.name) for plugin in plugins.values()}
    earlier = {name: sys.modules.pop(name) for name in _modules_from(folders) if _top(name) in tops}
    path, modules = sys.path[:], set(sys.modules)
    are_objects = "__main__" in tops or any(plugin._target is not None for plugin in plugins.values())
    sys.path[:0] = map(str, folders)
    importlib.invalidate_caches()
    try:
        targets: dict[str, Any] = {}
        for key, plugin in plugins.items():
            with during(key):
                _refuse_shadowed(plugin, folders)
                # Policies with equal settings share a fit.
                if plugin.methods and targets.setdefault(plugin.name, plugin.target) is not plugin.target:
                    raise plugin.fault("shares its name with another; rename one")
                plugin.check()
                with plugin.guarded("being pickled"):
                    cloudpickle.dumps(plugin.target)
        own = _modules_from(folders)
        code = uuid4().hex if are_objects else source_digest(_sources(tops, own))
        yield PluginCode(code, tuple(sys.modules[name] for name in own))
    finally:
        sys.path[:] = path
        for name in _modules_from(folders) - modules:
            del sys.modules[name]
        sys.modules.update(earlier)


def _sources(modules: set[str], own: set[str]) -> Iterator[Path]:
    """With what they may import later: a package's other files, and all that lies beside a module of the user's own."""
    for name in modules | own:
        if file := _file(name):
            yield from _python_files(file.parent) if file.name == "__init__.py" or name in own else [file]


def _python_files(folder: Path) -> Iterator[Path]:
    """Down through the folders that have some, which leaves out data and virtual environments."""
    if files := list(folder.glob("*.py")):
        yield from files
        for below in folder.glob("*/"):
            if below.name.isidentifier() and below.is_dir() and not below.is_symlink():
                yield from _python_files(below)


def _top(name: str) -> str:
    return re.split("[.:]", name)[0]


def _refuse_shadowed(plugin: PluginSettings, folders: list[Path]) -> None:
    top = _top(plugin.name)
    own, known = PathFinder.find_spec(top, list(map(str, folders))), sys.modules.get(top)
    if plugin._target is None and own and own.origin and known and _file(top) != Path(own.origin).resolve():
        raise plugin.fault(f"is in {own.origin}, but another module is already called '{top}'; rename the file")
    if plugin._target is None and not known and not importlib.util.find_spec(top):
        raise plugin.fault(f"was not found: there is no {top}.py in {folders[0]}, and no such package is installed")


def _file(module: str) -> Path | None:
    file = vars(sys.modules[module]).get("__file__") if hasattr(sys.modules.get(module), "__dict__") else None
    return Path(file).resolve() if file else None


def _modules_from(folders: list[Path]) -> set[str]:
    """Those found directly in a folder, and not in a virtual environment below it."""
    tops = {name for name in list(sys.modules) if "." not in name and name != "simrec"}
    own = {top for top in tops if any((f / top).is_dir() or (f / f"{top}.py").is_file() for f in folders)}
    files = {name: _file(name) for name in list(sys.modules) if name.split(".")[0] in own}
    return {
        name
        for name, file in files.items()
        if file and any(file.is_relative_to(f / name.split(".")[0]) or file == f / f"{name}.py" for f in folders)
    }


def _place(error: BaseException) -> str:
    """The deepest line in the first file outside simrec, which is the plug-in's own."""
    ours = (str(Path(__file__).parent.parent), "<frozen", pkgutil.__file__, importlib.__file__)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
