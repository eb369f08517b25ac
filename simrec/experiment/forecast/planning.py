"""Settling a run's worlds: the base world after any evidence, those of the sensitivity analysis, and the draws."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from simrec.core.streams import Streams
from simrec.data import Dataset
from simrec.data.random_exposure import RandomExposure
from simrec.execution import TaskRunner
from simrec.execution.executors import on_one_thread
from simrec.experiment.audience_builders import AudienceBuilder
from simrec.experiment.forecast.beliefs import RANGE, Beliefs, Spread
from simrec.experiment.forecast.draws import Draws, draw_worlds
from simrec.experiment.forecast.exposure_fit import Estimate, fit_to_exposure, within_log
from simrec.experiment.forecast.past_tests import narrowed_by_tests
from simrec.experiment.worlds import CalibratedWorld, WorldBuilder
from simrec.scenario import USUAL_LIST_SHARES, USUAL_RANGES, Scenario, life_cycles_in
from simrec.store import BASE_WORLD

_MOST_LIST_SHARE = 0.9  # of the most that is possible
_STRONG_TASTES = 1.0  # the standard deviation of an agent's affinities; real logs show 0.6 to 1.5
_MOST_AFFINITY_AS_TASTE = 4.0
_SAMPLED_PAIRS = (2000, 50)  # visits, and items for each


@dataclass(frozen=True)
class WorldPlan:
    """The calibrated worlds of a run."""

    worlds: dict[str, CalibratedWorld]
    """The base world first, and then those of the sensitivity analysis."""
    notes: list[str]
    draws: Draws | None = None
    record: dict[str, Any] = field(default_factory=dict)
    """What the manifest says of the forecast and of the evidence."""


def plan_worlds(
    scenario: Scenario, dataset: Dataset, shown: RandomExposure | None, audiences: AudienceBuilder, tasks: TaskRunner
) -> WorldPlan:
    """Calibrate every world of a scenario that has a simulation. `shown` is its log of random exposure, if any."""
    simulation = scenario.simulation
    assert simulation is not None
    builder = WorldBuilder(scenario, simulation, audiences, tasks)
    record: dict[str, Any] = {}
    base = builder.build_base(dataset, {})
    measured = {}
    if shown:
        shown = _usable(shown, base)
        estimates = on_one_thread(partial(_estimates, shown, base))
        measured = {key: estimate.spread(key) for key, estimate in estimates.items()}
        counts = {"shown": len(shown.taken), "taken": int(shown.taken.sum())}
        record["random_exposure"] = counts | {
            "estimates": {key: each._replace(value=measured[key].middle)._asdict() for key, each in estimates.items()}
        }
        base = builder.build_base(dataset, {key: spread.middle for key, spread in measured.items()})
    if not simulation.uncertain or (len(simulation.arms) == 1 and not scenario.evidence.ab_tests):
        return WorldPlan({BASE_WORLD: base} | builder.build_varied(base), builder.notes, record=record)

    spreads = {key: _declared_spread(key, scenario, base) for key in simulation.uncertain}
    beliefs = Beliefs.of(spreads, Streams(scenario.seed).get("draws"))
    record["before"] = beliefs.summary()
    beliefs = replace(beliefs, spreads={key: measured.get(key, spread) for key, spread in spreads.items()})
    if scenario.evidence.ab_tests:
        beliefs, simulated = narrowed_by_tests(beliefs, simulation.draws, base, builder, tasks)
        record["ab_tests"] = np.quantile([simulated[0], simulated[-1]], RANGE, axis=1).T.tolist()
        base = builder.build_base(
            dataset, base.record.settings | beliefs.settings_at(np.median(beliefs.points, axis=0))
        )
    draws = draw_worlds(beliefs, simulation.draws, base, builder)
    record |= {"after": draws.beliefs.summary(), "refused": draws.n_refused}
    return WorldPlan({BASE_WORLD: base} | builder.build_varied(base), builder.notes, draws, record)


def _usable(shown: RandomExposure, base: CalibratedWorld) -> RandomExposure:
    """Return the rows of the log's time and of the users who have an agent, with that agent's index as the user."""
    shown = within_log(shown, life_cycles_in(base.scenario.world, base.data.whole))
    if (origins := base.data.agents.origins) is not None:
        shown = shown[np.isin(shown.users, origins)]
        shown = replace(shown, users=np.searchsorted(origins, shown.users))
    return shown


def _estimates(shown: RandomExposure, base: CalibratedWorld) -> dict[str, Estimate]:
    """Fit the assumptions with the first replicate's audience."""
    audience = base.starts[1].replicate.audience
    life_cycles = life_cycles_in(base.scenario.world, base.data.whole)
    # Calibration has taken out what the starting policy's list added to an item's popularity. Where the catalogue
    # moves, its biases are those of round 1, and not of the exposure's time.
    item_biases = audience.tastes.item_biases if life_cycles else audience.choice.liked_biases
    rng = Streams(base.scenario.seed).get("random exposure")
    return fit_to_exposure(shown, audience.tastes, item_biases, life_cycles, rng)


def _declared_spread(key: str, scenario: Scenario, base: CalibratedWorld) -> Spread:
    """Return an assumption's range as the scenario gives it, around its value before any evidence."""
    assert scenario.simulation is not None
    ends = scenario.simulation.uncertain[key]
    value = base.value_of(key) if key in ("list_share", "turnover") else getattr(scenario.world, key)
    if ends != "auto":
        return Spread.around(value, *ends)
    if key == "affinity_as_taste":
        low, high = USUAL_RANGES[key]
        return Spread.around(value, low, max(high, _for_strong_tastes(base)))
    if key != "list_share":
        return Spread.around(value, *USUAL_RANGES[key])
    low, high = (value * multiple for multiple in USUAL_LIST_SHARES)
    return Spread.around(value, low, min(high, max(value, _MOST_LIST_SHARE * (base.record.list_share_limit or 1))))


def _for_strong_tastes(base: CalibratedWorld) -> float:
    """Return the `affinity_as_taste` at which the agents' tastes would be as strong as those of a large log.

    A small log shows faint tastes because it has too few events, and not because its users have none.
    """
    start = base.starts[1]
    log = base.data.agents.events
    rng = Streams(base.scenario.seed).get("strength of tastes")
    agents = start.state.agent_tastes[rng.choice(log.users, _SAMPLED_PAIRS[0])]
    affinities = start.replicate.audience.choice.affinity.of_lists(
        agents, rng.integers(log.n_items, size=_SAMPLED_PAIRS)
    )
    strength = float(affinities.std(axis=1).mean())
    return round(_STRONG_TASTES / max(strength, _STRONG_TASTES / _MOST_AFFINITY_AS_TASTE), 1)
