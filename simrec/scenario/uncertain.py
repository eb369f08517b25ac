"""The ranges of the assumptions that a forecast varies together."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ValidationError

from simrec.core.errors import suggestion
from simrec.core.settings import mistake
from simrec.dynamics import WorldSettings

USUAL_RANGES = {"popularity_as_taste": (0.0, 1.0), "affinity_as_taste": (0.05, 2.0), "position_discount": (0.5, 3.0)}
"""What `auto` stands for. The range of `affinity_as_taste` goes higher if the log shows only faint tastes."""
USUAL_LIST_SHARES = (0.5, 1.5)
"""What `auto` stands for in `list_share`, as multiples of the base world's value."""

_WITH_USUAL_RANGE = (*USUAL_RANGES, "list_share")
_NUMBERS = [name for name, field in WorldSettings.model_fields.items() if isinstance(field.default, float)]
_CAN_VARY = [name for name in (*_NUMBERS, "list_share", "turnover") if name != "volume"]


def _checked(given: Any) -> Any:
    """Check each key, and check the ends of its range as `world` would."""
    for key, ends in given.items() if isinstance(given, Mapping) else ():
        if key not in _CAN_VARY:
            advice = "Use simulation.sensitivity." if key in WorldSettings.model_fields else suggestion(key, _CAN_VARY)
            raise mistake(f"is not a number of world that a forecast can vary. {advice}", key)
        if ends == "auto" and key in _WITH_USUAL_RANGE:
            continue
        if not isinstance(ends, list | tuple) or [isinstance(end, int | float) for end in ends] != [True, True]:
            raise mistake(f"should be the lowest and the highest value, such as [0.2, 0.6]; found {ends!r}.", key)
        if ends[0] >= ends[1]:
            raise mistake("the lowest value must come first. To fix a value, set it under world.", key)
        try:
            for end in ends:
                WorldSettings.model_validate({key: end})
        except ValidationError as error:
            raise mistake(error.errors()[0]["msg"].removeprefix("Input "), key) from None
    return given


def _in_fixed_order(ranges: dict[str, Any]) -> dict[str, Any]:
    """Sort the keys, so that the order in which they were written changes no draw."""
    return {key: ranges[key] for key in dict.fromkeys([*_WITH_USUAL_RANGE, *_CAN_VARY]) if key in ranges}


Ranges = Annotated[
    dict[str, tuple[float, float] | Literal["auto"]], BeforeValidator(_checked), AfterValidator(_in_fixed_order)
]


def usual_ranges(world: Mapping[str, Any]) -> dict[str, Any]:
    """Return the default ranges, which leave out each key to which this `world` section gives a value."""
    return {key: "auto" for key in _WITH_USUAL_RANGE if world.get(key, "auto") == "auto"}
