"""The whole schema, assembled from the parts' settings."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from simrec.core.errors import InputError, suggestion
from simrec.core.plugins import PluginSettings
from simrec.core.settings import Count, Settings, Several, by_name, mistake
from simrec.core.streams import DEFAULT_SEED, Streams
from simrec.data import NO_LOG, DataSettings, Events, Split, at_random, by_time, leave_one_out
from simrec.dynamics import ALL_METRICS, DYNAMICS, WorldSettings
from simrec.dynamics.networks import Networks
from simrec.metrics import Metric, PluginMetricSettings
from simrec.policy import PolicySettings
from simrec.scenario.simulation import ABTestPlan, Name, Plan, SimulationSettings
from simrec.scenario.sweeps import expand_sweeps, family_of

_FOR_ANY_AUDIENCE = (
    "audience",
    "choice",
    "position_discount",
    "repeats",
    "turnover",
    *(key for dynamic in DYNAMICS.values() if not dynamic.needs_fitted_tastes for key in dynamic.settings.model_fields),
)
_MOST_REPLICATES = 1000
METRIC_NAME = r"[a-z][a-z0-9_]{0,39}"


def _metric_name(name: str) -> str:
    """Names become those of figure files."""
    if name in ALL_METRICS or not re.fullmatch(METRIC_NAME, name):
        raise mistake("a metric's name has small letters, digits and _, and is not that of a built-in metric.")
    return name


OwnMetric = Annotated[PluginMetricSettings, by_name("metric", {}, PluginMetricSettings.for_name)]


class OfflineSettings(Settings):
    k: Annotated[Several[Count], Field(min_length=1)] = (10,)
    split: Literal["leave_one_out", "random", "time"] = "leave_one_out"
    exclude: Several[Literal["train", "valid"]] = ("train", "valid")
    replicates: Count = 1

    @field_validator("k")
    @classmethod
    def _ascending(cls, k: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(k)))

    @property
    def main_k(self) -> int:
        """At which training stops early, so that asking for further lengths beside 10 changes no fit."""
        return 10 if 10 in self.k else self.longest_k

    @property
    def longest_k(self) -> int:
        return max(self.k)


class Scenario(Settings):
    seed: Annotated[int, Field(ge=0, strict=True)] = DEFAULT_SEED
    data: DataSettings
    policies: dict[Name, PolicySettings] = Field(min_length=1)
    metrics: dict[Annotated[str, AfterValidator(_metric_name)], OwnMetric] = Field(default_factory=dict)
    plugin_folder: str | None = None
    offline: OfflineSettings = OfflineSettings()
    world: WorldSettings = WorldSettings()
    simulation: SimulationSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand_sweeps(cls, given: Any) -> Any:
        return expand_sweeps(given) if isinstance(given, Mapping) else given

    @model_validator(mode="before")
    @classmethod
    def _a_supplied_audience_needs_no_log(cls, given: Any) -> Any:
        world = given.get("world") if isinstance(given, Mapping) else None
        if not isinstance(world, Mapping) or not world.get("audience"):
            return given
        simulation = given.get("simulation")
        one_world = {"simulation": {"sensitivity": {}, **simulation}} if isinstance(simulation, Mapping) else {}
        return {"data": {"source": NO_LOG}, **given, **one_world}

    @property
    def worlds(self) -> list[WorldSettings]:
        """Its own, and those that its sensitivity asks for."""
        varied = self.simulation.sensitivity.items() if self.simulation else ()
        return [self.world, *(self.world.model_copy(update={key: v}) for key, values in varied for v in values)]

    @property
    def dynamics(self) -> frozenset[str]:
        """The names of the dynamics that are on in any world. Their metrics are measured in all."""
        names = {name for name, dynamic in DYNAMICS.items() if any(map(dynamic.is_on, self.worlds))}
        if self.simulation and self.simulation.networks:
            names.add(Networks.name)
        return frozenset(names)

    @property
    def has_log(self) -> bool:
        """Whether there is a log, without which there is no offline table, no validation and no user clusters."""
        return self.data.source != NO_LOG

    @property
    def starting_policy(self) -> PolicySettings:
        """The policy under which the audience is calibrated, for a scenario that is known to have a simulation."""
        assert self.simulation is not None
        return self.policies[self.simulation.starting_policy]

    @property
    def simulated_metrics(self) -> list[str]:
        """The names of the metrics that this scenario's loop measures."""
        off = [dynamic for name, dynamic in DYNAMICS.items() if name not in self.dynamics]
        unmeasured = {metric.name for dynamic in off for metric in dynamic.metrics}
        if not self.data.providers:
            unmeasured |= {name for name, metric in ALL_METRICS.items() if metric.needs == "providers"}
        return [name for name, metric in self.glossary.items() if metric.is_simulated and name not in unmeasured]

    @property
    def keeps_impressions(self) -> bool:
        weighs = any(policy.model.needs_propensities for policy in self.policies.values())
        return bool(self.simulation and (self.simulation.impressions or weighs))

    @property
    def estimated(self) -> dict[str, PolicySettings]:
        return {name: self.policies[name] for name in (self.simulation.estimate if self.simulation else ())}

    def plan(self, name: str) -> Plan:
        """Of a policy or a test."""
        if not self.simulation or not (test := self.simulation.tests.get(name)):
            return self.policies[name]
        return ABTestPlan(test=test, policies=(self.policies[test.control], self.policies[test.treatment]))

    @property
    def plugins(self) -> dict[str, PluginSettings]:
        """By the key that names each."""
        parts: dict[str, Any] = {f"metrics.{name}": metric for name, metric in self.metrics.items()}
        for name, policy in self.policies.items():
            parts |= {f"policies.{name}.model": policy.model, f"policies.{name}.ranker": policy.ranker}
        parts["world.choice"], varied = self.world.choice, self.simulation.sensitivity if self.simulation else {}
        parts |= {f"simulation.sensitivity.choice.{n}": rule for n, rule in enumerate(varied.get("choice", ()), 1)}
        parts["world.audience"] = self.world.audience
        return {key: part for key, part in parts.items() if isinstance(part, PluginSettings)}

    @property
    def glossary(self) -> dict[str, Metric]:
        """The built-in metrics, and this scenario's own."""
        return ALL_METRICS | {name: metric.describe(name) for name, metric in self.metrics.items()}

    @property
    def list_lengths(self) -> set[int]:
        return {self.served_k, *self.offline.k}

    @property
    def has_sweep(self) -> bool:
        return any(family_of(name) != name for name in self.policies)

    @property
    def compares_groups(self) -> bool:
        """Whether it declares item groups, or has a model that sets out to treat them alike."""
        return self.data.groups is not None or any(policy.model.debiases for policy in self.policies.values())

    def check_limits(self) -> None:
        """Refuse a scenario that would run for days. A stored run opens whatever its size."""
        for part, settings in (("offline", self.offline), ("simulation", self.simulation)):
            if settings and settings.replicates > _MOST_REPLICATES:
                raise InputError(
                    f"{part}.replicates: the limit is {_MOST_REPLICATES:,}; found {settings.replicates:,}. "
                    "Ten are usually plenty."
                )

    def split(self, events: Events) -> Split:
        """The same in every replicate, as the clusters depend on it."""
        if self.offline.split == "random":
            return at_random(events, Streams(self.seed).get("split"))
        return by_time(events) if self.offline.split == "time" else leave_one_out(events)

    def feature_columns(self, role: Literal["user", "item"]) -> list[str]:
        return sorted({name for policy in self.policies.values() for name in policy.model.feature_columns(role)})

    @property
    def served_k(self) -> int:
        """The length of the lists that agents get."""
        return (self.simulation and self.simulation.k) or self.offline.main_k

    @model_validator(mode="after")
    def _pools_fill_the_lists(self) -> Self:
        longest = max(self.served_k, *self.offline.k)
        for name, policy in self.policies.items():
            if policy.ranker.longest_list < longest:
                raise mistake(f"the pool is smaller than the {longest} items of a list.", "policies", name, "ranker")
        return self

    @model_validator(mode="after")
    def _names_are_policies(self) -> Self:
        if self.simulation is None:
            return self
        named: dict[tuple[str, ...], tuple[str, ...]] = {("estimate",): self.simulation.estimate}
        for name, test in self.simulation.tests.items():
            if name in self.policies:
                raise mistake("is also the name of a policy.", "simulation", "tests", name)
            named |= {("tests", name): (test.control, test.treatment)}
        for where, names in named.items():
            for name in set(names) - set(self.policies):
                raise mistake(f"unknown policy '{name}'. {suggestion(name, self.policies)}", "simulation", *where)
        for arm, switches in self.simulation.arms.items():
            for name in switches.values():
                if name not in self.policies and name not in self.simulation.tests:
                    hint = suggestion(name, self.policies)
                    raise mistake(f"unknown policy '{name}'. {hint}", "simulation", "arms", arm)
        allowed = (None, starting := self.simulation.starting_policy)
        collectors: dict[tuple[str, ...], Any] = {
            ("world",): [self.world.logged_under],
            ("simulation", "sensitivity"): self.simulation.sensitivity.get("logged_under", ()),
        }
        for where, names in collectors.items():
            if any(name not in allowed for name in names):
                raise mistake(
                    f"is either none or the first arm's policy in round 1, '{starting}'.", *where, "logged_under"
                )
        return self

    @model_validator(mode="after")
    def _goal_is_of_simulated_metrics(self) -> Self:
        goal, simulated = self.simulation and self.simulation.goal, self.simulated_metrics
        for name in (goal.metric, *goal.max_loss) if goal else ():
            if name not in simulated:
                raise mistake(
                    f"'{name}' is not measured in the loop. {suggestion(name, simulated)}", "simulation", "goal"
                )
            if goal and name in goal.max_loss and self.glossary[name].better == "neither":
                raise mistake(f"neither way is a loss for '{name}'.", "simulation", "goal", "max_loss")
        return self

    @model_validator(mode="after")
    def _chances_are_known_where_needed(self) -> Self:
        if (simulation := self.simulation) is None:
            return self
        needed = set(simulation.estimate)
        for switches in simulation.arms.values():
            tests = [simulation.tests[name] for name in switches.values() if name in simulation.tests]
            served = {*switches.values(), *(name for t in tests for name in (t.control, t.treatment))} & {
                *self.policies
            }
            if simulation.estimate or any(self.policies[name].model.needs_propensities for name in served):
                needed |= served
        for name in sorted(needed):
            if not self.policies[name].knows_propensities:
                raise mistake(
                    "estimates and inverse_propensity need each item's probability of being shown, which is not known "
                    "for a plug-in ranker, or for stochastic lists under rules.",
                    *("policies", name),
                )
        return self

    @model_validator(mode="after")
    def _a_supplied_audience_stands_alone(self) -> Self:
        if self.world.audience is None:
            if self.data.source == NO_LOG:
                raise mistake("is needed, unless world.audience supplies one.", "data")
            return self
        if self.data != DataSettings(source=NO_LOG):
            raise mistake("a scenario with world.audience has no log. Remove one of them.", "data")
        if self.simulation is None:
            raise mistake("has no log for an offline table, and so needs a simulation.", "world", "audience")
        for key in (key for key in WorldSettings.model_fields if key not in _FOR_ANY_AUDIENCE):
            if any(getattr(world, key) != getattr(WorldSettings(), key) for world in self.worlds):
                raise mistake("applies to a fitted audience, and world.audience supplies its own.", "world", key)
        for name in (switches[1] for switches in self.simulation.arms.values()):
            test = self.simulation.tests.get(name)
            for first in (test.control, test.treatment) if test else (name,):
                if self.policies[first].ranker.needs_validation:
                    advice = "Give it a temperature, or switch to it in a later round."
                    raise mistake(
                        f"a supplied audience has no events for auto in round 1. {advice}", "policies", first, "ranker"
                    )
        if columns := self.feature_columns("user") + self.feature_columns("item"):
            raise mistake(f"has no table for the feature '{columns[0]}'.", "world", "audience")
        return self
