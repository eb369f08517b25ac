"""Other ways than the logit to go through a list: a cascade, independent clicks, or a rule of the user's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.core.plugins import PluginSettings


@dataclass(frozen=True)
class Shown:
    """Some visits, and the list that each was shown."""

    agents: Ints
    lists: Ints
    """Visits x k item indices; -1 is an empty slot."""
    attraction: Floats
    """Visits x k: the chance of taking the item once it is seen, or a supplied audience's own appeal. 0 if empty."""
    attention: Floats
    """For each rank, the chance that it is seen."""
    consumed: Bools
    """Visits x k: whether the agent has had the item before."""
    audience: Any = None
    """The plug-in, where the audience is supplied."""


Rule = Callable[[Shown, np.random.Generator], Bools]
"""Gives visits x k: the slots that are taken."""


def clicks(shown: Shown, rng: np.random.Generator) -> Bools:
    """Each slot is seen and taken whatever happens in the others."""
    return rng.random(shown.lists.shape) < np.minimum(shown.attraction, 1) * shown.attention


def cascade(shown: Shown, rng: np.random.Generator) -> Bools:
    """The agent reads down the list until an item attracts it, or its patience ends."""
    is_reached = rng.random((len(shown.lists), 1)) < shown.attention
    attracts = is_reached & (rng.random(shown.lists.shape) < shown.attraction)
    return attracts & (attracts.cumsum(axis=1) == 1)


RULES: dict[str, Rule | None] = {"logit": None, "cascade": cascade, "clicks": clicks}


class PluginChoiceSettings(PluginSettings):
    """Any class with `choose(shown, rng)`."""

    kind = "choice rule"
    methods = ("choose",)

    def build(self) -> Rule:
        plugin = self.instance()

        def choose(shown: Shown, rng: np.random.Generator) -> Bools:
            own = replace(shown, agents=shown.agents.copy(), lists=shown.lists.copy())
            with self.guarded("choose"):
                taken = np.asarray(plugin.choose(own, rng))
            if taken.shape != shown.lists.shape or taken.dtype != bool:
                raise self.fault(
                    f"gave {taken.dtype}{taken.shape}, and not true or false for visits x k, {shown.lists.shape}"
                )
            return taken & (shown.lists != NO_ITEM)

        return choose
