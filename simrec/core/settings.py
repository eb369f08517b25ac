"""The base class of all typed settings, and the types and validators that their fields share."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from simrec.core.errors import suggestion

Share = Annotated[float, Field(ge=0, le=1, strict=True)]
OpenShare = Annotated[float, Field(gt=0, lt=1, strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
NonNegative = Annotated[float, Field(ge=0, strict=True)]
Strength = Annotated[float, Field(ge=0, le=10, strict=True)]
Count = Annotated[int, Field(ge=1, strict=True)]

_Number = TypeVar("_Number")
_Entry = TypeVar("_Entry")

Several = Annotated[
    tuple[_Entry, ...], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])
]
"""A field of this type holds a tuple. A scenario gives a list, or a single entry without brackets."""


def mistake(message: str, *below: str | int) -> PydanticCustomError:
    """Return an error for a validator to raise. `below` are the keys that lead from its settings to the mistake."""
    return PydanticCustomError("mistake", "{message}", {"message": message, "below": below})


def keys_at_fault(details: ErrorDetails) -> tuple[str | int, ...]:
    """Return the keys that lead to one of pydantic's errors, including those that `mistake` was given."""
    below = details.get("ctx", {}).get("below", ())
    return (*details["loc"], *below)


def _number_or_auto(value: Any, validate: Callable[[Any], Any]) -> Any:
    """Validate a value with one message, where pydantic would give one for the number and one for `auto`."""
    try:
        return validate(value)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input ")
        raise mistake(f"{wanted}, or 'auto'; found {value!r}.") from None


OrAuto = Annotated[_Number | Literal["auto"], WrapValidator(_number_or_auto)]
"""A field of this type holds a value of the given type, or the word `auto`."""


DURATION = r"[1-9][0-9]{0,3}[hdw]"
_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}


def _duration(text: str) -> str:
    if not re.fullmatch(DURATION, text):
        raise mistake(f"should be a number of hours, days or weeks, such as 12h, 7d or 2w; found {text!r}.")
    return text


Duration = Annotated[str, AfterValidator(_duration), Field(json_schema_extra={"pattern": f"^{DURATION}$"})]
"""A field of this type holds a length of time as text, such as `12h`, `7d` or `2w`."""


def seconds_in(duration: str) -> int:
    """Return the number of seconds in a `Duration`."""
    return int(duration[:-1]) * _SECONDS[duration[-1]]


class Settings(BaseModel):
    """A group of a scenario's keys. Settings cannot be changed, compare by value, and refuse unknown keys."""

    model_config = ConfigDict(
        use_attribute_docstrings=True, frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise mistake(f"unknown key. {suggestion(str(key), cls.model_fields)}", key)
        return given


def by_name(
    kind: str, registry: Mapping[str, type[Settings]], plugins: Callable[[Any], type[Settings] | None]
) -> BeforeValidator:
    """Return a validator that reads `fm` or `{name: fm, dim: 32}` as the settings of the component of that name.

    Args:
        kind: What messages call the component, such as "model".
        registry: The settings class of each built-in component, by name.
        plugins: From any other name to the settings class of a plug-in, or to None if it cannot name one.
    """

    def look_up(given: Any) -> Settings:
        if isinstance(given, Settings):
            return given
        fields = given if isinstance(given, Mapping) else {"name": given}
        if "name" not in fields:
            hint = f" {suggestion('', registry)}" if registry else ""
            raise mistake(f"a {kind} needs a name.{hint}")
        name = fields["name"]
        settings = registry.get(str(name)) or plugins(name)
        if settings is not None:
            return settings.model_validate(fields)
        if hasattr(name, "fit") or hasattr(name, "rank"):
            raise mistake(f"give the class {type(name).__name__} and its settings, not an instance.")
        hint = f" {suggestion(str(name), registry)}" if registry else ""
        raise mistake(f"unknown {kind} '{name!s}'.{hint} One of your own is named like my_file.MyName.")

    return BeforeValidator(look_up)
