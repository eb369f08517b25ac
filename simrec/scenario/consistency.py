"""The rules that join keys from different sections of a scenario. Each raises a mistake at the key to mend."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from simrec.core.errors import suggestion
from simrec.core.settings import mistake
from simrec.data import NO_LOG, DataSettings
from simrec.dynamics import DYNAMICS, WorldSettings
from simrec.metrics import group_of
from simrec.scenario.simulation import SimulationSettings

if TYPE_CHECKING:
    from simrec.scenario.schema import Scenario

_KEYS_FOR_ANY_AUDIENCE = {"audience", "choice", "position_discount", "repeats", "turnover"}.union(
    *(dynamic.settings.model_fields for dynamic in DYNAMICS.values() if not dynamic.needs_fitted_tastes)
)
"""These keys of `world` apply to a supplied audience too."""
_NEEDS_FITTED_AUDIENCE = "applies to a fitted audience, and world.audience supplies its own."


def check_consistency(scenario: Scenario) -> None:
    """Raise a mistake for the first rule that a scenario breaks. Each of its sections is already valid alone."""
    _check_pools(scenario)
    _require_policies(scenario, filter(None, [scenario.offline.baseline]), "offline", "baseline")
    _require_policies(scenario, filter(None, [scenario.tune.policy]), "tune", "policy")
    simulation = scenario.simulation
    if simulation is not None:
        _check_policy_names(scenario, simulation)
        _check_pages(scenario, simulation)
        _check_logged_under(scenario, simulation)
        _check_goal(scenario, simulation)
        _check_propensities(scenario, simulation)
    _check_evidence(scenario)
    if scenario.world.audience is not None:
        _check_supplied_audience(scenario)
    elif not scenario.has_log:
        raise mistake("is needed, unless world.audience supplies one.", "data")


def _check_pools(scenario: Scenario) -> None:
    """Check that every ranker can fill the longest list."""
    for path, policy in scenario.plain_policies.items():
        longest = max(scenario.lengths_of(policy))
        if policy.ranker.longest_list < longest:
            raise mistake(f"the pool is smaller than the {longest} items of a list.", "policies", path, "ranker")


def _check_pages(scenario: Scenario, simulation: SimulationSettings) -> None:
    """Check that every page fits into the loop's lists, and that no round would mix two layouts."""
    policies = scenario.policies
    for name, policy in policies.items():
        if sum(policy.layout) > scenario.served_k:
            raise mistake(f"is less than the {sum(policy.layout)} items of the page '{name}'.", "simulation", "k")
    for name, test in simulation.tests.items():
        if policies[test.control].layout != policies[test.treatment].layout:
            raise mistake("its two policies need rows of the same lengths.", "simulation", "tests", name)
    if simulation.estimate and len({policy.layout for policy in policies.values()}) > 1:
        raise mistake("needs all policies to have rows of the same lengths.", "simulation", "estimate")


def _require_policies(scenario: Scenario, names: Iterable[str], *keys: str | int) -> None:
    """Raise a mistake at the keys for the first name that is not a policy's."""
    for name in names:
        if name not in scenario.policies:
            raise mistake(f"unknown policy '{name}'. {suggestion(name, scenario.policies)}", *keys)


def _check_policy_names(scenario: Scenario, simulation: SimulationSettings) -> None:
    """Check that the simulation names only policies that exist, and that no test has a policy's name."""
    for name in simulation.tests:
        if name in scenario.policies:
            raise mistake("is also the name of a policy.", "simulation", "tests", name)
    _require_policies(scenario, simulation.estimate, "simulation", "estimate")
    for name, test in simulation.tests.items():
        _require_policies(scenario, (test.control, test.treatment), "simulation", "tests", name)
    for arm, switches in simulation.arms.items():
        policies = [name for name in switches.values() if name not in simulation.tests]
        _require_policies(scenario, policies, "simulation", "arms", arm)


def _check_logged_under(scenario: Scenario, simulation: SimulationSettings) -> None:
    """Check that the log was collected under no policy, or under the one with which the audience is calibrated."""
    allowed = (None, simulation.starting_policy)
    problem = f"is either none or the first arm's policy in round 1, '{simulation.starting_policy}'."
    if scenario.world.logged_under not in allowed:
        raise mistake(problem, "world", "logged_under")
    if any(name not in allowed for name in simulation.sensitivity.get("logged_under", ())):
        raise mistake(problem, "simulation", "sensitivity", "logged_under")


def _check_goal(scenario: Scenario, simulation: SimulationSettings) -> None:
    """Check that the goal's metrics are measured, and that those with a limit on their loss have a better direction."""
    goal = simulation.goal
    if goal is None:
        return
    columns = [each.column for each in scenario.data.groups]
    groups = [group for group in map(group_of, goal.metrics) if group is not None]
    for group in groups:  # whether the column has that value is known only once the item table is read
        if not any(group.startswith(f"{column}=") for column in columns):
            hint = suggestion(group.partition("=")[0], columns) if columns else "It names none."
            raise mistake(f"'{group}' is not COLUMN=VALUE with a column of data.groups. {hint}", "simulation", "goal")
    glossary = scenario.glossary_with(groups)
    simulated = scenario.simulated_metrics
    for name in goal.metrics:
        if name not in simulated and not group_of(name):
            raise mistake(f"'{name}' is not measured in the loop. {suggestion(name, simulated)}", "simulation", "goal")
    for name in goal.max_loss:
        if glossary[name].better == "neither" and not group_of(name):
            raise mistake(f"neither way is a loss for '{name}'.", "simulation", "goal", "max_loss")
        if goal.every_segment and not (glossary[name].is_by_segment and scenario.has_log):
            raise mistake(f"'{name}' is not measured for segments of viewers.", "simulation", "goal", "every_segment")
    for key, levels in (("at_least", goal.at_least), ("at_most", goal.at_most)):
        for name, level in levels.items():
            lowest, highest = glossary[name].unit.bounds
            if not lowest <= level <= highest:
                raise mistake(
                    f"should be from {lowest:g} to {highest:g}; found {level:g}.", "simulation", "goal", key, name
                )


def _check_evidence(scenario: Scenario) -> None:
    """Check that the evidence has a fitted audience to narrow, and that its tests can be simulated."""
    evidence = scenario.evidence
    if evidence.random_exposure and not scenario.has_log:
        raise mistake(_NEEDS_FITTED_AUDIENCE, "evidence", "random_exposure")
    simulation = scenario.simulation
    if simulation is None:
        return
    if evidence.ab_tests and not simulation.uncertain:
        raise mistake("narrow the ranges of simulation.uncertain, and there are none.", "evidence", "ab_tests")
    per_agent = [name for name in scenario.simulated_metrics if scenario.glossary[name].per_agent]
    for number, test in enumerate(evidence.ab_tests):
        for key, name in (("control", test.control), ("treatment", test.treatment)):
            _require_policies(scenario, [name], "evidence", "ab_tests", number, key)
        if test.metric not in per_agent:
            problem = f"'{test.metric}' is not a mean over people in the loop. {suggestion(test.metric, per_agent)}"
            raise mistake(problem, "evidence", "ab_tests", number, "metric")


def _check_propensities(scenario: Scenario, simulation: SimulationSettings) -> None:
    """Check that propensities are known for every policy whose lists are weighted by them."""
    needed = set(simulation.estimate)
    for switches in simulation.arms.values():
        served = {policy for name in switches.values() for policy in simulation.policies_of(name)}
        if simulation.estimate or any(scenario.policies[name].model.needs_propensities for name in served):
            needed |= served
    for name in sorted(needed):
        if not scenario.policies[name].knows_propensities:
            problem = (
                "estimates and inverse_propensity need each item's probability of being shown, which is not known "
                "for a plug-in ranker, or for stochastic lists under rules or on a page."
            )
            raise mistake(problem, "policies", name)


def _check_supplied_audience(scenario: Scenario) -> None:
    """Check that a scenario whose audience is a plug-in asks for nothing that takes a log."""
    if scenario.data != DataSettings(source=NO_LOG):
        raise mistake("a scenario with world.audience has no log. Remove one of them.", "data")
    simulation = scenario.simulation
    if simulation is None:
        raise mistake("has no log for an offline table, and so needs a simulation.", "world", "audience")

    for key in simulation.uncertain:
        if key not in _KEYS_FOR_ANY_AUDIENCE:
            raise mistake(_NEEDS_FITTED_AUDIENCE, "simulation", "uncertain", key)
    defaults = WorldSettings()
    for key in WorldSettings.model_fields:
        is_changed = any(getattr(world, key) != getattr(defaults, key) for world in scenario.worlds)
        if is_changed and key not in _KEYS_FOR_ANY_AUDIENCE:
            raise mistake(_NEEDS_FITTED_AUDIENCE, "world", key)

    for switches in simulation.arms.values():
        for name in simulation.policies_of(switches[1]):
            if scenario.policies[name].needs_validation:
                problem = "a supplied audience has no events in round 1 on which to tune it."
                advice = "Give it a temperature, or switch to it in a later round."
                raise mistake(f"{problem} {advice}", "policies", name, "ranker")

    columns = scenario.feature_columns("user") + scenario.feature_columns("item")
    if columns:
        raise mistake(f"has no table for the feature '{columns[0]}'.", "world", "audience")
