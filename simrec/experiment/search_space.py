"""What `simrec tune` searches: which policy, in which arm, and the values that its settings may have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from simrec.core.errors import InputError
from simrec.policy import PolicySettings
from simrec.scenario import Scenario, load_scenario

_USUAL_RANGES = {
    "ranker.accuracy_budget": [0.01, 0.6],
    "ranker.epsilon": [0.0, 0.6],
    "ranker.weight": [0.0, 1.0],
    "model.negative_power": [0.0, 1.0],
}
_WIDE = 100  # a range whose ends are this many times apart is searched on a logarithmic scale


@dataclass(frozen=True)
class SearchSpace:
    """The settings of one policy that a search may change."""

    scenario: Scenario
    policy: str
    arm: str
    """The first arm that ends with that policy."""
    ranges: dict[str, BaseDistribution]

    @classmethod
    def of(cls, scenario: Scenario) -> "SearchSpace":
        """Return what a scenario's section `tune` describes.

        Raises:
            InputError: If there is nothing to search, or if a range holds a value that its setting cannot have.
        """
        simulation = scenario.simulation
        if simulation is None or simulation.goal is None:
            raise InputError(
                "simrec tune needs simulation.goal, such as {highest: titles_80, max_loss: {consumption: 0.02}}."
            )
        of_baseline = {
            name for plan in simulation.arms[simulation.baseline].values() for name in simulation.policies_of(plan)
        }
        arms = {simulation.policy_in(arm, simulation.rounds): arm for arm in reversed(simulation.arms)}
        usable = [name for name in arms if name in scenario.policies and name not in of_baseline]
        with_ranges = (name for name in usable if scenario.tune.ranges or _usual_ranges(scenario.policies[name]))
        policy = scenario.tune.policy or next(with_ranges, next(iter(usable), None))
        if policy is None or policy not in usable:
            raise InputError(
                "tune.policy: an arm must end with the policy to tune, and the baseline arm must not use it. "
                f"That holds for {', '.join(reversed(usable)) or 'no policy'}."
            )
        given = scenario.tune.ranges or _usual_ranges(scenario.policies[policy])
        if not given:
            raise InputError(f"tune.ranges: say which settings of {policy} to search, as in {{model.l2: [10, 1000]}}.")
        space = cls(scenario, policy, arms[policy], {})
        space.ranges.update({key: space._distribution(key, values) for key, values in given.items()})
        return space

    def document_with(self, choice: Mapping[str, Any]) -> dict[str, Any]:
        """Return the scenario's keys as they were given, with these values in the policy's settings."""
        document = self.scenario.model_dump(exclude_unset=True)
        for key, value in choice.items():
            *sections, last = key.split(".")
            node = document["policies"][self.policy]
            for section in sections:
                node = _inner(node, section, key)
            node[last] = value
        return document

    def scenario_with(self, choice: Mapping[str, Any]) -> Scenario:
        """Return the scenario in which the policy has these values."""
        try:
            return load_scenario(self.document_with(choice))
        except InputError as error:
            raise InputError(f"tune.ranges: {str(error).removeprefix('The scenario: ')}") from None

    def _distribution(self, key: str, values: list[Any]) -> BaseDistribution:
        """Return the values of one setting, after checking each that is given."""
        if not all(value is None or isinstance(value, str | int | float) for value in values):
            raise InputError(f"tune.ranges: {key} takes two numbers, or a list of numbers or words.")
        policies = [self.scenario_with({key: value}).policies[self.policy] for value in values]
        if len(values) > 2 or not all(type(value) in (int, float) for value in values):
            return CategoricalDistribution(values)
        low, high = sorted(values)
        is_wide = low > 0 and high >= _WIDE * low
        # The settings have turned 1 into 1.0 wherever a fraction is allowed.
        if all(isinstance(_value_of(key, policy), int) for policy in policies):
            return IntDistribution(low, high, log=is_wide)
        return FloatDistribution(low, high, log=is_wide)


def _inner(node: Any, section: str, key: str) -> Any:
    """Return a section of a policy's keys, which is made if it is missing. A page's rows count from 0."""
    if isinstance(node, list | tuple):
        if not section.isdecimal() or int(section) >= len(node):
            raise InputError(f"tune.ranges: {key} needs the number of a row, from 0 to {len(node) - 1}.")
        return node[int(section)]
    if not isinstance(node.get(section), dict | list | tuple):
        node[section] = {"name": node[section]} if node.get(section) else {}
    return node[section]


def _value_of(key: str, policy: PolicySettings) -> Any:
    value: Any = policy.model_dump()
    for name in key.split("."):
        if isinstance(value, list | tuple):
            value = dict(zip(map(str, range(len(value))), value, strict=True))
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _usual_ranges(policy: PolicySettings) -> dict[str, list[Any]]:
    """Return the default ranges of the settings that a policy has. A fixed temperature leaves the budget unused."""
    unused = [] if policy.ranker.needs_validation else ["ranker.accuracy_budget"]
    return {
        key: ends for key, ends in _USUAL_RANGES.items() if _value_of(key, policy) is not None and key not in unused
    }
