"""The base of all typed settings."""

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
from pydantic_core import PydanticCustomError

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
"""A list, or its one entry."""


def mistake(message: str, *below: str | int) -> PydanticCustomError:
    """An error for a validator to raise. `below` leads from the settings to the key at fault."""
    return PydanticCustomError("mistake", "{message}", {"message": message, "below": below})


def _explain_either(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        wanted = error.errors()[0]["msg"].removeprefix("Input ")
        raise mistake(f"{wanted}, or 'auto'; found {value!r}.") from None


OrAuto = Annotated[_Number | Literal["auto"], WrapValidator(_explain_either)]


DURATION = r"[1-9][0-9]{0,3}[hdw]"
_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}


def _duration(text: str) -> str:
    if not re.fullmatch(DURATION, text):
        raise mistake(f"should be a number of hours, days or weeks, such as 12h, 7d or 2w; found {text!r}.")
    return text


Duration = Annotated[str, AfterValidator(_duration), Field(json_schema_extra={"pattern": f"^{DURATION}$"})]


def seconds_in(duration: str) -> int:
    return int(duration[:-1]) * _SECONDS[duration[-1]]


class Settings(BaseModel):
    """Frozen, comparable, and strict about unknown keys."""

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
    """Read `fm` or `{name: fm, dim: 32}` as the settings that are registered under that name, or a plug-in's."""

    def look_up(given: Any) -> Settings:
        if isinstance(given, Settings):
            return given
        fields = given if isinstance(given, Mapping) else {"name": given}
        if "name" not in fields:
            raise mistake(f"a {kind} needs a name. {suggestion('', registry) if registry else ''}".strip())
        name = str(fields["name"])
        if not (settings := registry.get(name) or plugins(fields["name"])):
            if hasattr(fields["name"], "fit") or hasattr(fields["name"], "rank"):
                raise mistake(f"give the class {type(fields['name']).__name__} and its settings, not an instance.")
            built_in = f"{suggestion(name, registry)} " if registry else ""
            raise mistake(f"unknown {kind} '{name}'. {built_in}One of your own is named like my_file.MyName.")
        return settings.model_validate(fields)

    return BeforeValidator(look_up)
