"""A metric describes itself, so that tables, figures and the manual need no list of their own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from simrec.core.arrays import Floats

Stage = Literal["validation", "test", "round", "end"]
"""When a metric is measured: offline on validation or test events, in each simulated round, or after the last one."""

OFFLINE: tuple[Stage, ...] = ("validation", "test")
EVERYWHERE: tuple[Stage, ...] = (*OFFLINE, "round")

NO_LISTS = "these users got no list"
NOTHING_CONSUMED = "these agents consumed nothing"
NO_AGENTS = "there are no such agents"


@dataclass(frozen=True)
class Unit:
    """The values that a metric can take, and how a change in it is read."""

    lowest: float
    highest: float
    change_in: Literal["points", "percent", "own unit"] = "own unit"
    """A share changes by percentage points. An amount changes by a percentage of the baseline's level."""

    @property
    def bounds(self) -> tuple[float, float]:
        return self.lowest, self.highest

    def change_bounds(self, level: float = math.nan) -> tuple[float, float]:
        """Return how far a value can fall and rise from a level, or from any level if that is NaN."""
        if math.isnan(level):
            return self.lowest - self.highest, self.highest - self.lowest
        return self.lowest - level, self.highest - level

    def at_base_level(self, effects: Floats, levels: Floats, base_level: float) -> tuple[Floats, tuple[float, float]]:
        """Return the effects of several worlds as they would be in the base world, and the changes possible there.

        Some changes are read as a percentage of the base world's level. But each world has a level of its own, so such
        an effect keeps its share of that. A rise in a metric with a ceiling keeps its size, as its share could be
        impossible.
        """
        keeps_share = self.change_in == "percent" and (math.isinf(self.highest) or np.nansum(effects) < 0)
        if keeps_share and base_level > 0 and (levels > 0).all():
            return effects * (base_level / levels), self.change_bounds(base_level)
        return effects, self.change_bounds()


SHARE = Unit(0.0, 1.0, "points")
INDEX = Unit(0.0, 1.0)
DISTANCE = Unit(0.0, 2.0)
AMOUNT = Unit(0.0, math.inf, "percent")
NON_NEGATIVE = Unit(0.0, math.inf)
NUMBER = Unit(-math.inf, math.inf)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """One number that is measured for a group of users, with all that a reader needs to know about it."""

    name: str
    """Its name in result files and scenarios."""
    label: str
    """Its name in the report."""
    better: Literal["higher", "lower", "neither"]
    unit: Unit
    meaning: str
    """A sentence that explains it to a reader of the report."""
    empty_when: str
    """A clause that says when it has no value."""
    stages: tuple[Stage, ...]
    measure: Callable[[Any], float] | None = None
    """The function that computes it, or gives NaN. A dynamic computes its own metrics, and gives no function.

    It gets `ServedLists` at the stage `validation`, and their subclasses `OfflineLists` at `test` and `RoundLists` at
    `round`. At `end` it gets an `ArmEnd`.
    """
    by_user: Callable[[Any], Floats] | None = None
    """For a mean over users, the function that gives each user's own value offline, or NaN. It allows paired tests."""
    needs: Literal["repeats", "providers"] | None = None
    """What the data must have for it to be measured at all."""
    plain: str | None = None
    """What the report's first page calls it, if its label has a technical term. It follows "the" in a sentence."""
    is_main: bool = False
    """Whether it is among the few that the short tables show, and that `simrec compare` prints."""
    figure: Literal["trend", "trend by cluster"] | None = None
    """Whether the report draws it over the rounds, and also for each user cluster."""
    per_agent: bool = False
    """Whether it is a mean over agents, so that the groups of an A/B test can stand for everyone."""
    in_segments: bool = False
    """Whether segments of viewers have it although it is no mean over agents. They have all that are."""
    rests_on_tastes: bool = False
    """Whether the loop measures it against the agents' tastes. It gets no verdict if those fail their check."""
    rests_on_plays: bool = False
    """Whether it is measured from what agents consume. Its forecast then allows for people choosing otherwise."""

    @property
    def good_sign(self) -> int:
        """1 if a rise is a gain, -1 if a fall is, and 0 if neither is."""
        return {"higher": 1, "lower": -1, "neither": 0}[self.better]

    @property
    def in_plain_words(self) -> str:
        return self.plain or self.label[0].lower() + self.label[1:]

    @property
    def is_by_segment(self) -> bool:
        return "round" in self.stages and (self.per_agent or self.in_segments)

    @property
    def is_simulated(self) -> bool:
        """Whether the loop measures it, so that arms have an effect on it."""
        return "round" in self.stages or "end" in self.stages
