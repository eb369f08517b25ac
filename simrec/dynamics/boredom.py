"""People who tire of the same thing."""

from dataclasses import replace
from typing import Self

import numpy as np

from simrec.audience import Agents
from simrec.core.arrays import NO_ITEM, Ints
from simrec.core.settings import Strength
from simrec.dynamics.interface import AudienceState, Dynamic, DynamicSettings, RoundOutcome, SimulationStart

_RECENT_ITEMS = 5


class BoredomSettings(DynamicSettings):
    boredom: Strength = 0.0
    """How far the logarithm of an item's appeal falls if an agent's last five items were all just like it."""


class Boredom(Dynamic):
    """Each of an agent's last five items lowers its own appeal, and that of other items as far as they are like it."""

    name = "boredom"
    settings = BoredomSettings
    switches = ("boredom",)
    when_off = {"boredom": "tastes stay fixed"}

    def __init__(self, strength: float, n_agents: int) -> None:
        self._strength = strength
        self._recent = np.full((n_agents, _RECENT_ITEMS), NO_ITEM, np.int32)  # the latest item is first

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        return cls(BoredomSettings.within(start.world).boredom, len(start.tastes))

    def on_arrival(self, agents: Ints, tastes: Agents) -> None:
        self._recent[agents] = NO_ITEM

    def before_round(self, state: AudienceState) -> None:
        affinity, tastes = state.choice.affinity.bored(state.tastes, self._recent, self._strength / _RECENT_ITEMS)
        state.choice = replace(state.choice, affinity=affinity)
        state.tastes = tastes

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        consumed = outcome.consumed
        n_consumed = consumed.user_counts()
        # The earlier items move back, and the round's items then fill the front.
        old_columns = np.arange(_RECENT_ITEMS) - n_consumed[:, None]
        self._recent = np.take_along_axis(self._recent, np.maximum(old_columns, 0), axis=1)
        columns = n_consumed[consumed.users] - 1 - consumed.positions()
        fits = columns < _RECENT_ITEMS
        self._recent[consumed.users[fits], columns[fits]] = consumed.items[fits]
