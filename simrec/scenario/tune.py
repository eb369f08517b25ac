"""The `tune` section of a scenario."""

from typing import Annotated, Any

from pydantic import Field

from simrec.core.settings import Settings


class TuneSettings(Settings):
    """These keys say what `simrec tune` searches. A run ignores them."""

    policy: str | None = None
    """This is the policy whose settings are searched. By default it is the last one in the arms that has any of the
    settings with a default range."""
    ranges: dict[str, Annotated[list[Any], Field(min_length=2)]] = Field(default_factory=dict)
    """These are the settings to search, such as `{ranker.accuracy_budget: [0.05, 0.5], model.dim: [16, 32, 64]}`. Two
    numbers are the ends of a range, and any other list has the values to choose from. The default is those of
    `ranker.accuracy_budget`, `ranker.epsilon`, `ranker.weight` and `model.negative_power` that the policy has."""
    trials: Annotated[int, Field(ge=2, le=1000, strict=True)] = 12
    """This many settings are tried."""
