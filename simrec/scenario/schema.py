"""The whole scenario, assembled from the settings of its sections, and what follows from them."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from simrec.core.errors import InputError
from simrec.core.plugins import PluginSettings
from simrec.core.settings import Settings, by_name, mistake
from simrec.core.streams import DEFAULT_SEED, Streams
from simrec.data import NO_LOG, DataSettings, Events, Split, at_random, by_time, leave_one_out
from simrec.dynamics import ALL_METRICS, DYNAMICS, WorldSettings
from simrec.dynamics.networks import Networks
from simrec.metrics import Metric, PluginMetricSettings, row_metrics, share_metrics
from simrec.models import ModelSettings
from simrec.page import AnyPolicy, RowSettings
from simrec.policy import PolicySettings
from simrec.scenario.consistency import check_consistency
from simrec.scenario.evidence import EvidenceSettings
from simrec.scenario.offline import OfflineSettings
from simrec.scenario.simulation import ABTestPlan, Name, Plan, SimulationSettings
from simrec.scenario.sweeps import expand_sweeps, family_of
from simrec.scenario.tune import TuneSettings
from simrec.scenario.uncertain import usual_ranges

MOST_REPLICATES = 1000
METRIC_NAME = r"[a-z][a-z0-9_]{0,39}"


def _metric_name(name: str) -> str:
    """Check the name of a user's metric, which also becomes the name of a figure's file."""
    if name in ALL_METRICS or not re.fullmatch(METRIC_NAME, name):
        raise mistake("a metric's name has small letters, digits and _, and is not that of a built-in metric.")
    return name


OwnMetric = Annotated[PluginMetricSettings, by_name("metric", {}, PluginMetricSettings.for_name)]


class Scenario(Settings):
    """A scenario says everything about one run. Only `data` and `policies` are required."""

    seed: Annotated[int, Field(ge=0, strict=True)] = DEFAULT_SEED
    """The seed fixes every random decision."""
    data: DataSettings
    """This section names the log, and says how it is prepared. A scenario with `world.audience` has none."""
    policies: dict[Name, AnyPolicy] = Field(min_length=1)
    """These are the recommenders, by name. A name starts with a letter or a digit, so that a spreadsheet never takes it
    for a formula. A page has only the key `rows`: a list of policies, each with its length `k`."""
    metrics: dict[Annotated[str, AfterValidator(_metric_name)], OwnMetric] = Field(default_factory=dict)
    """These are metrics of your own, by name. Each is a dotted path such as `my_file.my_metric`, or has that path under
    `name` beside its settings. Its `better` is `higher`, `lower` or `neither`."""
    plugin_folder: str | None = None
    """Plug-ins are looked for in this folder, which by default is the scenario's own. A scenario with plug-ins runs
    their code."""
    offline: OfflineSettings = OfflineSettings()
    """This section sets up the offline table, which judges each policy on held-out events of the log."""
    world: WorldSettings = WorldSettings()
    """This section holds the assumptions about the audience."""
    evidence: EvidenceSettings = EvidenceSettings()
    """This section names experiments that narrow those assumptions."""
    tune: TuneSettings = TuneSettings()
    """This section says which settings `simrec tune` searches."""
    simulation: SimulationSettings | None = None
    """This section sets up the feedback loop. Leave it out for the offline table alone."""

    @model_validator(mode="before")
    @classmethod
    def _expand_sweeps(cls, given: Any) -> Any:
        return expand_sweeps(given) if isinstance(given, Mapping) else given

    @model_validator(mode="before")
    @classmethod
    def _defaults_by_audience(cls, given: Any) -> Any:
        """Give a supplied audience no log, and a fitted one the usual forecast unless `sensitivity` is given."""
        world = given.get("world", {}) if isinstance(given, Mapping) else None
        if not isinstance(world, Mapping):
            return given
        if world.get("audience"):
            return {"data": {"source": NO_LOG}, **given}
        simulation = given.get("simulation")
        if isinstance(simulation, Mapping) and "sensitivity" not in simulation:
            return {**given, "simulation": {"uncertain": usual_ranges(world), **simulation}}
        return given

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        check_consistency(self)
        return self

    @property
    def worlds(self) -> list[WorldSettings]:
        """The scenario's own world, and one for each value of its sensitivity analysis and each end of a range."""
        worlds = [self.world]
        ranges = self.simulation.uncertain if self.simulation else {}
        for key, values in [*self._sensitivity.items(), *(each for each in ranges.items() if each[1] != "auto")]:
            worlds += [self.world.model_copy(update={key: value}) for value in values]
        return worlds

    @property
    def _sensitivity(self) -> dict[str, tuple[Any, ...]]:
        return self.simulation.sensitivity if self.simulation else {}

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
        """Whether the loop keeps every list that it shows, because that is asked for or a model trains on them."""
        if self.simulation is None:
            return False
        return self.simulation.impressions or any(policy.model.needs_propensities for policy in self.policies.values())

    @property
    def estimated(self) -> dict[str, PolicySettings]:
        """The policies whose consumption is estimated from each arm's log, by name."""
        names = self.simulation.estimate if self.simulation else ()
        return {name: self.policies[name] for name in names}

    def lengths_of(self, policy: PolicySettings) -> set[int]:
        """Return the lengths of the lists that a plain policy, or a row, is asked for."""
        return {policy.k} if isinstance(policy, RowSettings) else self.list_lengths

    def plan(self, name: str) -> Plan:
        """Return what serves the lists when an arm names this policy or A/B test."""
        if self.simulation is None or name not in self.simulation.tests:
            return self.policies[name]
        test = self.simulation.tests[name]
        return ABTestPlan(test=test, policies=(self.policies[test.control], self.policies[test.treatment]))

    @property
    def plain_policies(self) -> dict[str, PolicySettings]:
        """Every policy that is no page, and every row of a page, by its keys below `policies`."""
        return {
            f"{name}.rows.{number}" if policy.layout else name: part
            for name, policy in self.policies.items()
            for number, part in enumerate(policy.parts)
        }

    @property
    def models(self) -> list[ModelSettings]:
        """The settings of every model, with those of pages and of their rows."""
        return [policy.model for policy in (*self.policies.values(), *self.plain_policies.values())]

    @property
    def n_rows(self) -> int:
        """The number of rows of the longest page, or 0 if there is none."""
        return max(len(policy.layout) for policy in self.policies.values())

    @property
    def plugins(self) -> dict[str, PluginSettings]:
        """The settings of every plug-in, by the key that names it."""
        components: dict[str, Any] = {f"metrics.{name}": metric for name, metric in self.metrics.items()}
        for path, policy in self.plain_policies.items():
            components[f"policies.{path}.model"] = policy.model
            components[f"policies.{path}.ranker"] = policy.ranker
        components["world.choice"] = self.world.choice
        for number, rule in enumerate(self._sensitivity.get("choice", ()), 1):
            components[f"simulation.sensitivity.choice.{number}"] = rule
        components["world.audience"] = self.world.audience
        return {key: settings for key, settings in components.items() if isinstance(settings, PluginSettings)}

    @property
    def glossary(self) -> dict[str, Metric]:
        """The built-in metrics and this scenario's own, by name."""
        return (
            ALL_METRICS
            | row_metrics(self.n_rows)
            | {name: metric.describe(name) for name, metric in self.metrics.items()}
        )

    def glossary_with(self, share_groups: Sequence[str]) -> dict[str, Metric]:
        """Return the `glossary` with the shares of these groups, which only the item table can name."""
        return self.glossary | share_metrics(share_groups)

    @property
    def offline_baseline(self) -> str:
        """The name of the policy against which the others are tested offline."""
        if self.offline.baseline:
            return self.offline.baseline
        return self.simulation.starting_policy if self.simulation else next(iter(self.policies))

    @property
    def served_k(self) -> int:
        """The length of the lists that agents get."""
        if self.simulation and self.simulation.k:
            return self.simulation.k
        return max(sum(policy.layout) for policy in self.policies.values()) or self.offline.main_k

    @property
    def list_lengths(self) -> set[int]:
        """The lengths of all lists, offline and in the loop."""
        return {self.served_k, *self.offline.k}

    @property
    def has_sweep(self) -> bool:
        """Whether any policy came from a sweep."""
        return any(family_of(name) != name for name in self.policies)

    @property
    def compares_groups(self) -> bool:
        """Whether the scenario declares item groups, or has a model that sets out to treat them alike."""
        return bool(self.data.groups) or any(model.debiases for model in self.models)

    def check_limits(self) -> None:
        """Refuse a scenario that would run for days. This is no validator, so that a stored run of any size opens."""
        for section, settings in (("offline", self.offline), ("simulation", self.simulation)):
            if settings and settings.replicates > MOST_REPLICATES:
                raise InputError(
                    f"{section}.replicates: the limit is {MOST_REPLICATES:,}; found {settings.replicates:,}. "
                    "Ten are usually plenty."
                )
        if self.simulation and self.simulation.draws > MOST_REPLICATES:
            raise InputError(f"simulation.draws: the limit is {MOST_REPLICATES:,}; found {self.simulation.draws:,}.")

    def split(self, events: Events) -> Split:
        """Divide events as `offline.split` says. All replicates share the result, as the clusters depend on it."""
        if self.offline.split == "random":
            return at_random(events, Streams(self.seed).get("split"))
        if self.offline.split == "time":
            return by_time(events)
        return leave_one_out(events)

    def feature_columns(self, role: Literal["user", "item"]) -> list[str]:
        """Return the columns of the user table, or of the item table, that any model takes as features."""
        return sorted({name for policy in self.policies.values() for name in policy.model.feature_columns(role)})
