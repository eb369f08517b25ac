"""Which policy or A/B test serves each arm in each round, and where the arms diverge."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from simrec.scenario import Plan, Scenario, SimulationSettings


@dataclass(frozen=True)
class Schedule:
    """What serves one arm over the run."""

    plans: tuple[Plan, ...]
    """The policy or A/B test of each round."""
    switches: Mapping[int, Plan]
    """The plans of round 1 and of each round in which the plan changes, by round."""
    forks: frozenset[int]
    """The numbers of rounds after which some other arm first differs from this one."""

    def switches_within(self, n_rounds: int) -> dict[int, Plan]:
        """Return the switches of the first rounds. Arms that agree on them have the same state after those rounds."""
        return {number: plan for number, plan in self.switches.items() if number <= n_rounds}

    def next_fork(self, rounds_done: int) -> int:
        """Return the round after which the next arm diverges from this one, or else the last round."""
        return min((fork for fork in self.forks if fork > rounds_done), default=len(self.plans))


def schedules_of(scenario: Scenario, simulation: SimulationSettings) -> dict[str, Schedule]:
    """Return the schedule of each arm, by name."""
    numbers = range(1, simulation.rounds + 1)
    plans = {
        arm: tuple(scenario.plan(simulation.policy_in(arm, number)) for number in numbers) for arm in simulation.arms
    }
    return {arm: Schedule(own, _switches(own), _forks(own, plans.values())) for arm, own in plans.items()}


def _switches(plans: tuple[Plan, ...]) -> dict[int, Plan]:
    return {index + 1: plan for index, plan in enumerate(plans) if index == 0 or plan != plans[index - 1]}


def _forks(own: tuple[Plan, ...], of_all_arms: Iterable[tuple[Plan, ...]]) -> frozenset[int]:
    return frozenset(_n_common_rounds(own, other) for other in of_all_arms if other != own)


def _n_common_rounds(one: tuple[Plan, ...], other: tuple[Plan, ...]) -> int:
    return next(index for index, plan in enumerate(one) if plan != other[index])
