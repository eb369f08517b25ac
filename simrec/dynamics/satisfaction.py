"""People who visit more, and stay longer, when their lists suit them."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from simrec.audience import Agents, ground_truth_of
from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.settings import Strength
from simrec.dynamics.interface import AudienceState, Dynamic, DynamicSettings, RoundOutcome, SimulationStart
from simrec.metrics import Metric, mean
from simrec.metrics.metric import AMOUNT, NO_AGENTS, SHARE

_MEMORY = 0.5  # the share of its satisfaction that an agent keeps through a round with a visit


class SatisfactionSettings(DynamicSettings):
    visit_response: Annotated[float, Field(ge=0, le=3, strict=True)] = 0.0
    """How strongly an agent's visits follow the recent match of its lists to its taste."""
    leaving_response: Strength = 0.0
    """How strongly an agent's odds of leaving the service fall with the recent match of its lists to its taste."""


class Satisfaction(Dynamic):
    """An agent's satisfaction s is the recent match of its lists to its taste, less the audience's mean at the start.

    Its visits are multiplied by exp(visit_response * s), and its odds of leaving divided by exp(leaving_response * s).
    """

    name = "satisfaction"
    settings = SatisfactionSettings
    switches = ("visit_response", "leaving_response")
    when_off = {"visit_response": "a poor list does not make anyone visit less"}
    needs_fitted_tastes = False
    metrics = (
        Metric(
            name="retention",
            label="Retention",
            better="higher",
            unit=SHARE,
            meaning="Share of the starting agents who have not left.",
            empty_when=NO_AGENTS,
            stages=("round",),
            is_main=True,
            figure="trend by cluster",
            per_agent=True,
        ),
        Metric(
            name="visits",
            label="Visits",
            better="higher",
            unit=AMOUNT,
            meaning="An agent's visits in a round.",
            empty_when=NO_AGENTS,
            stages=("round",),
            plain="number of visits",
            is_main=True,
            figure="trend",
            per_agent=True,
        ),
    )

    def __init__(self, visit_response: float, leaving_response: float, usual_match: float, n_agents: int) -> None:
        self._visit_response = visit_response
        self._leaving_response = leaving_response
        self._usual_match = usual_match
        self._levels = np.zeros(n_agents)
        self._has_stayed = np.ones(n_agents, bool)

    @classmethod
    def build(cls, start: SimulationStart) -> Self:
        settings = SatisfactionSettings.within(start.world)
        truth = ground_truth_of(
            start.audience.choice, start.tastes, start.candidates, start.agent_clusters, start.lists
        )
        matches = np.nan_to_num(truth.taste_ndcg)
        usual_match = float(np.average(matches, weights=start.audience.visit_rates))
        return cls(settings.visit_response, settings.leaving_response, usual_match, len(start.tastes))

    def leaving_probabilities(self, probabilities: Floats) -> Floats:
        leaving = probabilities * np.exp(-self._leaving_response * self._levels)
        return leaving / (leaving + (1 - probabilities))

    def on_arrival(self, agents: Ints, tastes: Agents) -> None:
        self._levels[agents] = 0
        self._has_stayed[agents] = False

    def before_round(self, state: AudienceState) -> None:
        state.visit_rates = state.visit_rates * np.exp(self._visit_response * self._levels)

    def after_round(self, outcome: RoundOutcome, rng: np.random.Generator) -> None:
        surprise = np.nan_to_num(outcome.taste_match) - self._usual_match
        updated = _MEMORY * self._levels + (1 - _MEMORY) * surprise
        self._levels = np.where(outcome.visits > 0, updated, self._levels)

    def measure(self, outcome: RoundOutcome, members: Bools) -> dict[str, float]:
        return {"retention": mean(self._has_stayed[members]), "visits": mean(outcome.visits[members])}
