"""The whole schema, assembled from the parts' settings."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator, model_validator

from simrec.audience import WorldSettings
from simrec.base.errors import suggestion
from simrec.base.plugins import PluginSettings
from simrec.base.settings import Count, Duration, Settings, Several, Share, by_name, mistake
from simrec.base.streams import Streams
from simrec.data import DataSettings, Events, Split, at_random, by_time, leave_one_out
from simrec.metrics import METRICS, SIMULATED, Metric, PluginMetricSettings
from simrec.policy import PolicySettings
from simrec.scenario.sweeps import expand_sweeps, family_of

METRIC_NAME = r"[a-z][a-z0-9_]{0,39}"


def _plain_name(name: str) -> str:
    """Names go into CSV files, where a leading = + - or @ would be a formula."""
    if not re.fullmatch(r"[^\W_].{0,59}", family_of(name)):
        raise mistake("a name starts with a letter or a digit, and has at most 60 characters.")
    return name


def _metric_name(name: str) -> str:
    """Names become those of figure files."""
    if name in METRICS or not re.fullmatch(METRIC_NAME, name):
        raise mistake("a metric's name has small letters, digits and _, and is not that of a built-in metric.")
    return name


def _as_switches(given: Any) -> Any:
    return given if isinstance(given, Mapping) else {1: given}


Name = Annotated[str, AfterValidator(_plain_name)]
Switches = Annotated[dict[Annotated[int, Field(ge=1)], str], BeforeValidator(_as_switches)]
"""From which round on which policy serves."""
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


class TrainingSettings(Settings):
    epochs: Count = 2
    refit_every: Count | None = None
    window: Count | None = None
    validation_users: Count = 3000


class Goal(Settings):
    lowest: str | None = None
    highest: str | None = None
    max_loss: dict[str, Share] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if (self.lowest is None) == (self.highest is None):
            raise mistake("a goal has either lowest or highest, with the name of a metric.")
        return self

    @property
    def metric(self) -> str:
        return self.lowest or self.highest or ""


class SimulationSettings(Settings):
    rounds: Count = 24
    round: Duration | None = None
    replicates: Count = 4
    k: Count | None = None
    arms: dict[Name, Switches] = Field(min_length=1)
    training: TrainingSettings = TrainingSettings()
    sensitivity: dict[str, Several[Any]] = Field(default_factory=lambda: {"popularity_as_taste": (0.25, 1.0)})
    goal: Goal | None = None

    @field_validator("sensitivity")
    @classmethod
    def _values_of_the_world(cls, worlds: dict[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
        try:
            return {
                key: tuple(dict.fromkeys(getattr(WorldSettings.model_validate({key: value}), key) for value in values))
                for key, values in worlds.items()
            }
        except ValidationError as error:
            fault = error.errors()[0]
            key = (*fault["loc"], *fault.get("ctx", {}).get("below", ()))[0]
            raise mistake(fault["msg"].removeprefix("Input "), key) from None

    @model_validator(mode="after")
    def _switches_fall_in_the_run(self) -> Self:
        for arm, switches in self.arms.items():
            if 1 not in switches:
                raise mistake("an arm needs a policy for round 1.", "arms", arm)
            if max(switches) > self.rounds:
                raise mistake(
                    f"switches in round {max(switches)}, but simulation.rounds is {self.rounds}.", "arms", arm
                )
        return self

    @property
    def baseline(self) -> str:
        return next(iter(self.arms))

    @property
    def round_in_words(self) -> str:
        """Such as `7 days`."""
        if self.round is None:
            return "one retraining period"
        number, unit = self.round[:-1], {"h": "hour", "d": "day", "w": "week"}[self.round[-1]]
        return f"{number} {unit}{'s' * (number != '1')}"

    @property
    def starting_policy(self) -> str:
        return self.arms[self.baseline][1]

    @property
    def first_effect_round(self) -> int:
        """Effects are averaged over the last quarter of the rounds."""
        return self.rounds * 3 // 4 + 1

    def policy_in(self, arm: str, round_number: int) -> str:
        switches = self.arms[arm]
        return switches[max(start for start in switches if start <= round_number)]


class Scenario(Settings):
    seed: Annotated[int, Field(ge=0, strict=True)] = 1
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

    @property
    def plugins(self) -> dict[str, PluginSettings]:
        """By the key that names each."""
        parts: dict[str, Settings] = {f"metrics.{name}": metric for name, metric in self.metrics.items()}
        for name, policy in self.policies.items():
            parts |= {f"policies.{name}.model": policy.model, f"policies.{name}.ranker": policy.ranker}
        return {key: part for key, part in parts.items() if isinstance(part, PluginSettings)}

    @property
    def glossary(self) -> dict[str, Metric]:
        """The built-in metrics, and this scenario's own."""
        return METRICS | {name: metric.describe(name) for name, metric in self.metrics.items()}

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
        for arm, switches in self.simulation.arms.items():
            for name in switches.values():
                if name not in self.policies:
                    hint = suggestion(name, self.policies)
                    raise mistake(f"unknown policy '{name}'. {hint}", "simulation", "arms", arm)
        allowed = (None, starting := self.simulation.starting_policy)
        collectors = {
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
        goal, simulated = self.simulation and self.simulation.goal, [*SIMULATED, *self.metrics]
        for name in (goal.metric, *goal.max_loss) if goal else ():
            if name not in simulated:
                raise mistake(
                    f"'{name}' is not measured in the loop. {suggestion(name, simulated)}", "simulation", "goal"
                )
            if goal and name in goal.max_loss and self.glossary[name].better == "neither":
                raise mistake(f"neither way is a loss for '{name}'.", "simulation", "goal", "max_loss")
        return self
