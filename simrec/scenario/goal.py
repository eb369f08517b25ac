"""A scenario's goal: what the best arm should raise or lower, and the limits that it must keep."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from simrec.core.settings import Settings, Share, mistake
from simrec.metrics import Metric

_Level = Annotated[float, Field(strict=True)]


class Limit(NamedTuple):
    """One limit of a goal, on one metric of one group of agents."""

    kind: Literal["max_loss", "at_least", "at_most"]
    metric: str
    users: str
    value: float
    good_sign: int
    """1 if a rise leads away from the limit, and -1 if a fall does."""

    def slack(self, level: Any, difference: Any) -> Any:
        """Return how far an arm stays within the limit, from the baseline's level and the arm's difference from it."""
        if self.kind == "max_loss":
            return self.good_sign * difference + self.value * abs(level)
        return self.good_sign * (level + difference - self.value)


class Goal(Settings):
    """A goal lets the report name the best arm. Without `lowest` or `highest`, that has the highest `consumption`."""

    lowest: str | None = None
    """The best arm is the one with the lowest value of this metric."""
    highest: str | None = None
    """The best arm is the one with the highest value of this metric."""
    max_loss: dict[str, Share] = Field(default_factory=dict)
    """By metric, this is the share of the baseline's level that the best arm may lose, as in `{consumption: 0.02}`."""
    every_segment: Annotated[bool, Field(strict=True)] = False
    """If this is true, `max_loss` also applies to each segment of viewers that has 30 agents or more."""
    at_least: dict[str, _Level] = Field(default_factory=dict)
    """By metric, this is the lowest level that the best arm may have, as in `{"play_share:language=Catalan": 0.3}`."""
    at_most: dict[str, _Level] = Field(default_factory=dict)
    """By metric, this is the highest level that the best arm may have, as in `{top10_share: 0.4}`."""

    @model_validator(mode="after")
    def _says_what_is_best(self) -> Self:
        if (self.lowest and self.highest) or not (self.lowest or self.highest or self.at_least or self.at_most):
            raise mistake(
                "a goal has either lowest or highest, with the name of a metric, or else at_least or at_most."
            )
        if self.every_segment and not self.max_loss:
            raise mistake("applies to max_loss, and the goal has none.", "every_segment")
        for name, floor in self.at_least.items():
            if floor > self.at_most.get(name, floor):
                raise mistake("is above the same metric's at_most.", "at_least", name)
        return self

    @property
    def metric(self) -> str:
        """The name of the metric by which the best arm is chosen."""
        return self.lowest or self.highest or "consumption"

    @property
    def good_sign(self) -> int:
        """1 if the best arm has the highest value of that metric, and -1 if it has the lowest."""
        return -1 if self.lowest else 1

    @property
    def metrics(self) -> list[str]:
        """The names of all metrics that the goal mentions, with its own first."""
        return list(dict.fromkeys([self.metric, *self.at_least, *self.at_most, *self.max_loss]))

    def limits(self, glossary: Mapping[str, Metric], segments: Sequence[str]) -> list[Limit]:
        """Return every limit. `segments` are those to which `every_segment` applies."""
        limits = [Limit("at_least", name, "all", value, 1) for name, value in self.at_least.items()]
        limits += [Limit("at_most", name, "all", value, -1) for name, value in self.at_most.items()]
        for users in ("all", *segments) if self.every_segment else ("all",):
            # A group's share has no better direction, but to lose some of it can only mean that it falls.
            limits += [
                Limit("max_loss", name, users, share, glossary[name].good_sign or 1)
                for name, share in self.max_loss.items()
            ]
        return limits
