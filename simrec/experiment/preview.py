"""Giving a long run's first results early, and again whenever all arms of a further audience have finished."""

from collections.abc import Callable, Collection

import pandas as pd

from simrec.data import Dataset
from simrec.data.random_exposure import RandomExposure
from simrec.execution import TaskRunner
from simrec.experiment.arms import ArmKey, ArmResults, ArmRunner
from simrec.experiment.audience_builders import AudienceBuilder
from simrec.experiment.effects import late_differences
from simrec.experiment.forecast import plan_worlds
from simrec.experiment.tables import round_rows
from simrec.scenario import Scenario, SimulationSettings
from simrec.store import BASE_WORLD
from simrec.store.provisional import PROVISIONAL_METRICS, Provisional

LEAST_EVENTS = 2_000_000
"""A run that simulates fewer events ends within about a minute, and needs no preview."""


def is_worth_previewing(scenario: Scenario, dataset: Dataset) -> bool:
    """Return whether a run compares arms in several audiences, and takes long."""
    simulation = scenario.simulation
    if simulation is None or len(simulation.arms) == 1 or _n_audiences(simulation) == 1:
        return False
    events_per_round = len(dataset.events) * scenario.world.volume if scenario.has_log else dataset.events.n_users
    return events_per_round * simulation.rounds * len(simulation.arms) * _n_audiences(simulation) >= LEAST_EVENTS


def _n_audiences(simulation: SimulationSettings) -> int:
    """Return how many are planned. A world of the sensitivity analysis may yet turn out to be impossible."""
    n_worlds = 1 + sum(map(len, simulation.sensitivity.values()))
    return n_worlds * simulation.replicates + (simulation.draws if simulation.uncertain else 0)


class Preview:
    """This follows the arms as they finish, and passes what is known so far to `show`."""

    def __init__(self, scenario: Scenario, show: Callable[[Provisional], None]) -> None:
        assert scenario.simulation is not None
        self._scenario = scenario
        self._simulation = scenario.simulation
        self._show = show
        self._effects: dict[tuple[str, int], pd.DataFrame] = {}

    def run_first_audience(
        self, dataset: Dataset, shown: RandomExposure | None, audiences: AudienceBuilder, task_runner: TaskRunner
    ) -> None:
        """Run the base world's first replicate before anything else. The study then finds it among the checkpoints."""
        if self._scenario.evidence.ab_tests:  # they settle the base world only after every draw has been tried
            return
        # A second worker calibrates the second replicate meanwhile, which it would have to do later anyway.
        changes = {"replicates": min(self._simulation.replicates, 2), "uncertain": {}, "sensitivity": {}}
        first = self._scenario.model_copy(update={"simulation": self._simulation.model_copy(update=changes)})
        base = plan_worlds(first, dataset, shown, audiences, task_runner).worlds[BASE_WORLD]
        runner = ArmRunner(self._scenario, self._simulation, {(BASE_WORLD, 1): base.starts[1]}, task_runner)
        self.update(runner.run("First audience"), runner.failures)

    def update(self, finished: ArmResults, failed: Collection[str]) -> None:
        """Show the results again if these arms complete a further audience."""
        arms = [arm for arm in self._simulation.arms if arm not in failed]
        if self._simulation.baseline in failed or len(arms) < 2:
            return
        n_shown = len(self._effects)
        for world, replicate in {(key.world, key.replicate) for key in finished} - self._effects.keys():
            keys = [ArmKey(world, arm, replicate) for arm in arms]
            if all(key in finished for key in keys):
                self._effects[world, replicate] = self._effects_of({key: finished[key] for key in keys})
        if len(self._effects) > n_shown:
            effects = pd.concat(self._effects.values())
            self._show(Provisional(effects, len(self._effects), _n_audiences(self._simulation)))

    def _effects_of(self, arm_results: ArmResults) -> pd.DataFrame:
        """Return the effects in one audience, for all of its agents."""
        simulation = self._simulation
        metrics = [*PROVISIONAL_METRICS, *(simulation.goal.metrics if simulation.goal else ())]
        rounds = pd.DataFrame(round_rows(arm_results))
        rounds = rounds[rounds["metric"].isin(metrics) & (rounds["users"] == "all")]
        rounds = rounds[rounds["round"] >= simulation.first_effect_round]
        levels = rounds[rounds["arm"] == simulation.baseline].groupby("metric")["value"].mean().rename("level")
        differences = late_differences(rounds, simulation.baseline, simulation.first_effect_round)
        effects = differences.groupby(["arm", "metric"], sort=False)["value"].mean().rename("difference")
        return effects.reset_index().join(levels, on="metric")
