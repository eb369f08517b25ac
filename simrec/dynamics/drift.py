"""Tastes that drift toward what is consumed."""

from typing import Self

import numpy as np

from simrec.audience import Agents
from simrec.core.arrays import Bools, Ints
from simrec.core.settings import Share
from simrec.dynamics.interface import Dynamic, DynamicSettings, RoundOutcome, SimulationStart
from simrec.dynamics.similarity import taste_profiles
from simrec.metrics import Metric, mean
from simrec.metrics.metric import DISTANCE, NO_AGENTS


class DriftSettings(DynamicSettings):
    drift: Share = 0.0
    """The share of its taste that an agent turns toward each item that it consumes."""


class Drift(Dynamic):
    """Each consumed item turns a share of the agent's taste toward itself."""

    name = "drift"
    stream = "Drift"
    settings = DriftSettings
    switches = ("drift",)
    when_off = {"drift": "tastes stay fixed"}
    metrics = (
        Metric(
            name="taste_shift",
            label="Shift of tastes",
            better="neither",
            unit=DISTANCE,
            meaning="1 minus the correlation between an agent's taste now and when it arrived.",
            empty_when=NO_AGENTS,
            stages=("round",),
            is_main=True,
            figure="trend",
        ),
    )

    def __init__(self, rate: float, tastes: Agents) -> None:
        self._rate = rate
        self._first_tastes = tastes.copy()
        self._shifts = np.zeros(len(tastes))

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        return cls(DriftSettings.within(start.world).drift, start.tastes)

    def on_arrival(self, agents: Ints, tastes: Agents) -> None:
        self._first_tastes[agents] = tastes
        self._shifts[agents] = 0

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        n_consumed = outcome.consumed.user_counts()
        agents = np.flatnonzero(n_consumed)
        if not self._rate or not len(agents):
            return
        kept_shares = (1 - self._rate) ** n_consumed[agents]
        consumed = outcome.consumed.matrix()[agents]
        outcome.tastes[agents] = outcome.choice.affinity.drifted(outcome.tastes[agents], consumed, kept_shares, rng)
        before = taste_profiles(outcome.choice, self._first_tastes[agents])
        now = taste_profiles(outcome.choice, outcome.tastes[agents])
        self._shifts[agents] = np.square(before - now).sum(axis=1) / 2  # which is 1 - their correlation

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        return {"taste_shift": mean(self._shifts[members])}
