"""Click models are other ways than the logit to go through a list: a cascade, independent clicks, or a plug-in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.core.plugins import PluginSettings


@dataclass(frozen=True)
class Shown:
    """A batch of visits and the list that each was shown, as a choice rule's `choose(shown, rng)` receives them.

    Attributes:
        agents: The index of each visit's agent.
        lists: Visits x k item indices. An empty slot holds -1.
        attraction: Visits x k probabilities of taking the item once it is seen, or a supplied audience's own appeal.
            It is 0 in an empty slot.
        attention: For each of the k ranks, the probability that it is seen.
        consumed: Visits x k booleans, which are true where the agent has had the item before.
        audience: The plug-in's instance if the audience is supplied, and otherwise None.
    """

    agents: Ints
    lists: Ints
    attraction: Floats
    attention: Floats
    consumed: Bools
    audience: Any = None


ClickModel = Callable[[Shown, np.random.Generator], Bools]
"""A click model returns visits x k booleans, which are true for the slots that are taken."""


def clicks(shown: Shown, rng: np.random.Generator) -> Bools:
    """Take each slot with the probability attraction x attention, whatever happens in the others."""
    return rng.random(shown.lists.shape) < np.minimum(shown.attraction, 1) * shown.attention


def cascade(shown: Shown, rng: np.random.Generator) -> Bools:
    """Take the first item that attracts the agent, which reads down the list until its patience ends."""
    is_reached = rng.random((len(shown.lists), 1)) < shown.attention
    attracts = is_reached & (rng.random(shown.lists.shape) < shown.attraction)
    return attracts & (attracts.cumsum(axis=1) == 1)


CLICK_MODELS: dict[str, ClickModel | None] = {"logit": None, "cascade": cascade, "clicks": clicks}
"""These are the built-in values of `world.choice`. The logit needs no click model, as it is `ChoiceRule` itself."""


class PluginChoiceSettings(PluginSettings):
    """These settings name a choice rule of your own, which is any class with the method `choose(shown, rng)`."""

    kind = "choice rule"
    methods = ("choose",)

    def build(self) -> ClickModel:
        """Return a click model that calls a new instance of the plug-in, and checks what it returns."""
        plugin = self.instance()

        def choose(shown: Shown, rng: np.random.Generator) -> Bools:
            copied = replace(shown, agents=shown.agents.copy(), lists=shown.lists.copy())
            with self.guarded("choose"):
                taken = np.asarray(plugin.choose(copied, rng))
            if taken.shape != shown.lists.shape or taken.dtype != bool:
                raise self.fault(
                    f"gave {taken.dtype}{taken.shape}, and not true or false for visits x k, {shown.lists.shape}"
                )
            return taken & (shown.lists != NO_ITEM)

        return choose
