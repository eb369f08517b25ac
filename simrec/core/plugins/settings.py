"""The settings by which a scenario names a plug-in, and through which the plug-in is made and called."""

import json
import pkgutil
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, PrivateAttr, ValidatorFunctionWrapHandler, model_validator

from simrec.core.plugins.errors import PluginError, place_of
from simrec.core.settings import Settings, mistake

DOTTED_PATH = r"\w+([.:][\w<>]+)+"


class PluginSettings(Settings):
    """These settings name a plug-in. All keys that simrec does not know are passed to it as keyword arguments.

    Reading them runs no code, so a stored run opens without its plug-ins.
    """

    model_config = ConfigDict(extra="allow")
    kind: ClassVar[str]
    """What messages call this kind of plug-in, such as "ranker"."""
    methods: ClassVar[tuple[str, ...]] = ()
    """The methods that its instance must have."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The libraries whose classes work as they are. The extra of the same name installs each."""

    name: str
    """The dotted path of your class or function, such as `my_file.MyName`. From Python, it may be the object itself."""
    _target: Any = PrivateAttr(None)

    @classmethod
    def for_name(cls, name: Any) -> type[Settings] | None:
        """Return this class if `name` can stand for a plug-in, and otherwise None."""
        return cls if callable(name) or re.fullmatch(DOTTED_PATH, str(name)) else None

    @model_validator(mode="wrap")
    @classmethod
    def _accept_an_object_as_the_name(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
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
        """The keyword arguments that the plug-in gets."""
        return dict(self.model_extra or {})

    @property
    def has_target(self) -> bool:
        """Whether the class or function is at hand, because it was given as an object or has been imported."""
        return self._target is not None

    @property
    def target(self) -> Any:
        """The plug-in's class or function, which is imported on first use."""
        if self._target is None:
            with self.guarded("being imported"):
                self._target = pkgutil.resolve_name(self.name)
        return self._target

    def instance(self) -> Any:
        """Return a new instance of the plug-in, after checking that it has the methods of its kind."""
        target = self.target
        with self.guarded("being made"):
            made = target(**self.options)
        for method in self.methods:
            if not callable(getattr(made, method, None)):
                raise self.fault(f"has no method {method}; a {self.kind} needs {' and '.join(self.methods)}")
        return made

    def check(self) -> None:
        """Raise a `PluginError` for any fault that can be found before the run starts."""
        self.instance()

    def fault(self, problem: str) -> PluginError:
        """Return an error whose message is the plug-in's kind and name, followed by `problem`."""
        return PluginError(f"The {self.kind} {self.name} {problem}.")

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        """Turn any exception in the block into a `PluginError` which says that the plug-in failed in `doing`."""
        try:
            yield
        except (Exception, SystemExit) as error:
            problem = f"failed in {doing}{place_of(error)}: {type(error).__name__}: {error}"
            raise self.fault(problem.rstrip(".")) from error
