"""Importing and checking a scenario's plug-ins for the length of one run."""

import importlib.util
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from uuid import uuid4

import cloudpickle

from simrec.core.digests import source_digest
from simrec.core.plugins.errors import during
from simrec.core.plugins.modules import module_file, modules_from, source_files, top_module
from simrec.core.plugins.settings import PluginSettings


class PluginCode(NamedTuple):
    """This identifies the code of a scenario's plug-ins."""

    digest: str = ""
    """It changes with their source, and is never the same twice for plug-ins that have no file."""
    modules: tuple[ModuleType, ...] = ()
    """The user's own modules, which another machine will not have."""


@contextmanager
def loaded(plugins: Mapping[str, PluginSettings], folders: list[Path]) -> Iterator[PluginCode]:
    """Import and check plug-ins, which stay importable until the block ends.

    Args:
        plugins: Each one's settings, by the scenario's key that names it.
        folders: Where the user's own modules are looked for.
    """
    if not plugins:
        yield PluginCode()
        return
    tops = {top_module(plugin.name) for plugin in plugins.values()}
    may_lack_files = "__main__" in tops or any(plugin.has_target for plugin in plugins.values())
    with _fresh_imports(tops, folders):
        _check(plugins, folders)
        own_modules = modules_from(folders)
        digest = uuid4().hex if may_lack_files else source_digest(source_files(tops, own_modules))
        yield PluginCode(digest, tuple(sys.modules[name] for name in own_modules))


@contextmanager
def _fresh_imports(tops: set[str], folders: list[Path]) -> Iterator[None]:
    """Let these top-level modules be imported afresh from the folders, as workers will, and forget them afterwards."""
    set_aside = {name: sys.modules.pop(name) for name in modules_from(folders) if top_module(name) in tops}
    path_before = list(sys.path)
    modules_before = set(sys.modules)
    sys.path[:0] = map(str, folders)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = path_before
        for name in modules_from(folders) - modules_before:
            del sys.modules[name]
        sys.modules.update(set_aside)


def _check(plugins: Mapping[str, PluginSettings], folders: list[Path]) -> None:
    """Import each plug-in, and raise an error for the first that cannot be made or sent to a worker."""
    targets: dict[str, Any] = {}
    for key, plugin in plugins.items():
        with during(key):
            if not plugin.has_target:
                _check_importable(plugin, folders)
            if plugin.methods:
                # Policies with equal settings share a fit, so one name must not stand for two classes.
                first_of_its_name = targets.setdefault(plugin.name, plugin.target)
                if first_of_its_name is not plugin.target:
                    raise plugin.fault("shares its name with another; rename one")
            plugin.check()
            with plugin.guarded("being pickled"):
                cloudpickle.dumps(plugin.target)


def _check_importable(plugin: PluginSettings, folders: list[Path]) -> None:
    """Raise an error if a plug-in's module is missing, or is hidden by another module of the same name."""
    top = top_module(plugin.name)
    own = PathFinder.find_spec(top, list(map(str, folders)))
    is_imported = sys.modules.get(top) is not None
    if is_imported and own and own.origin and module_file(top) != Path(own.origin).resolve():
        raise plugin.fault(f"is in {own.origin}, but another module is already called '{top}'; rename the file")
    if not is_imported and not importlib.util.find_spec(top):
        if top in plugin.libraries:
            raise plugin.fault(f"needs the library {top}, which is not installed; run pip install 'simrec[{top}]'")
        raise plugin.fault(f"was not found: there is no {top}.py in {folders[0]}, and no such package is installed")
