"""Building a scenario's audience. This is the one place that asks whether it is fitted to a log or supplied."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from simrec.audience import AudiencePlugin, CopiedTastes, NoAudienceError, Tastes, fit_tastes
from simrec.core.plugins import during
from simrec.core.streams import Streams
from simrec.data import Availability, Dataset, Frames, Period, load_dataset
from simrec.data.clusters_in_time import with_clusters_in_time
from simrec.dynamics import WorldSettings
from simrec.execution import TaskRunner
from simrec.scenario import Scenario, life_cycles_in
from simrec.simulation import Initialized, ReplicateContext, initialize_fitted, initialize_supplied, list_share_limit
from simrec.store import CheckpointStore

_LIST_SHARE_GUESS = 0.3


@dataclass(frozen=True)
class WorldData:
    """The log of one world, in three forms. They are one and the same unless `world.agents` is set."""

    whole: Dataset
    """The whole prepared log."""
    agents: Dataset
    """A sample or copies of it, with a user for each agent."""
    distinct: Dataset
    """The same with no user twice. Tastes are fitted to this, as copies would feign certainty."""


@dataclass(frozen=True)
class BuiltAudiences:
    """A world's audience in every replicate."""

    list_share: float
    list_share_limit: float | None
    replicates: Mapping[int, Initialized]


class UncalibratedError(NoAudienceError):
    """Calibration found no audience that meets the world's targets."""


class AudienceBuilder(ABC):
    """This loads a scenario's data, and builds its audience in each world and replicate."""

    @abstractmethod
    def load(self, scenario: Scenario, repeats: bool | Literal["auto"]) -> Dataset:
        """Return the scenario's data, with repeat views kept or dropped."""

    @abstractmethod
    def build(
        self, scenario: Scenario, data: WorldData, contexts: Mapping[int, ReplicateContext], tasks: TaskRunner
    ) -> BuiltAudiences:
        """Return the audience of the scenario's world, for each of the contexts, which are given by replicate.

        Raises:
            NoAudienceError: If the log rules that world out.
        """

    @abstractmethod
    def build_draws(
        self, scenario: Scenario, data: WorldData, contexts: Mapping[int, ReplicateContext], tasks: TaskRunner
    ) -> Mapping[int, Initialized | str]:
        """Return the audience of each context, which has a world of its own, or why the log rules that world out."""


def audience_builder(scenario: Scenario, frames: Frames | None = None) -> AudienceBuilder:
    """Return the builder of the scenario's audience. `frames` are the data frames that stand in for its files."""
    return SuppliedAudienceBuilder() if scenario.world.audience else FittedAudienceBuilder(frames)


def start_identity(scenario: Scenario, data: WorldData, context: ReplicateContext) -> list[Any]:
    """Return all that decides a replicate's start, beyond the basis of the run. It names the checkpoints."""
    return [data.distinct.checksum, context.world, scenario.starting_policy, context.streams.replicate]


class FittedAudienceBuilder(AudienceBuilder):
    """This fits the agents' tastes to a log, and calibrates their choices to it."""

    def __init__(self, frames: Frames | None = None, fits_once: bool = False) -> None:
        """`frames` stand in for the scenario's files. With `fits_once`, all replicates share one fit of the tastes."""
        self._fits_once = fits_once
        self._frames = frames
        self._tastes: dict[Any, Mapping[int, Tastes]] = {}

    def load(self, scenario: Scenario, repeats: bool | Literal["auto"]) -> Dataset:
        user_features = scenario.feature_columns("user")
        item_features = scenario.feature_columns("item")
        dataset = load_dataset(
            scenario.data, repeats, scenario.split, user_features, item_features, self._frames, scenario.seed
        )
        is_split_by_time = scenario.offline.split == "time" and not dataset.load_report.is_split
        follows_time = is_split_by_time and scenario.world.time != "frozen"
        return with_clusters_in_time(dataset, scenario.data) if follows_time else dataset

    def build(
        self, scenario: Scenario, data: WorldData, contexts: Mapping[int, ReplicateContext], tasks: TaskRunner
    ) -> BuiltAudiences:
        limit = _measured_limit(scenario, data.distinct, tasks) if scenario.world.logged_under else None
        list_share = _list_share(scenario.world, limit)
        tastes = self._fitted_tastes(scenario, data, tasks)
        results = _calibrated(scenario, data, contexts, tastes, dict.fromkeys(contexts, list_share), tasks)
        for result in results.values():
            if isinstance(result, str):
                raise UncalibratedError(result)
        return BuiltAudiences(list_share, limit, results)

    def build_draws(
        self, scenario: Scenario, data: WorldData, contexts: Mapping[int, ReplicateContext], tasks: TaskRunner
    ) -> Mapping[int, Initialized | str]:
        """Each draw has its own agents, from the first replicate's fit of the tastes."""
        tastes = dict.fromkeys(contexts, self._fitted_tastes(scenario, data, tasks)[1])
        list_shares = {number: float(context.world.list_share) for number, context in contexts.items()}
        return _calibrated(scenario, data, contexts, tastes, list_shares, tasks)

    def _fitted_tastes(self, scenario: Scenario, data: WorldData, tasks: TaskRunner) -> Mapping[int, Tastes]:
        """Fit tastes anew in each replicate, so that intervals cover the fit's randomness. Worlds share the fits."""
        assert scenario.simulation is not None
        world = scenario.world
        dataset = data.distinct
        life_cycles = life_cycles_in(world, data.whole)
        replicates = range(1, scenario.simulation.replicates + 1)
        key = (world.taste_model, world.taste_dim, life_cycles is None, dataset.checksum)
        if len(self._tastes.get(key, ())) < (1 if self._fits_once else len(replicates)):
            fits: dict[int, Callable[[], Tastes]] = {
                number: partial(
                    fit_tastes, dataset.events, world, Streams(scenario.seed, number).get("tastes"), life_cycles
                )
                for number in (replicates[:1] if self._fits_once else replicates)
            }
            self._tastes[key] = tasks.run("Tastes", fits, lambda number: [key, number])
        return dict.fromkeys(replicates, self._tastes[key][1]) if self._fits_once else self._tastes[key]


class SuppliedAudienceBuilder(AudienceBuilder):
    """This takes the audience from a plug-in, and needs no log."""

    def load(self, scenario: Scenario, repeats: bool | Literal["auto"]) -> Dataset:
        """Return an empty log. On its scale of time, round r runs from r - 1 to r."""
        assert scenario.world.audience
        with during("world.audience"):
            plugin = AudiencePlugin(scenario.world.audience)
            arrivals = plugin.arrivals
        availability = None
        if arrivals is not None:
            availability = Availability(np.arange(len(arrivals)), arrivals - 1.0, np.full(len(arrivals), np.inf))
        period = Period(0, 0, 1 / scenario.world.volume, dated=False)
        return Dataset.without_log(plugin.n_users, plugin.n_items, availability, period, repeats is True)

    def build(
        self, scenario: Scenario, data: WorldData, contexts: Mapping[int, ReplicateContext], tasks: TaskRunner
    ) -> BuiltAudiences:
        replicates = self.build_draws(scenario, data, contexts, tasks)
        return BuiltAudiences(list_share=1.0, list_share_limit=None, replicates=replicates)

    def build_draws(
        self, scenario: Scenario, data: WorldData, contexts: Mapping[int, ReplicateContext], tasks: TaskRunner
    ) -> Mapping[int, Initialized]:
        draws = {
            number: partial(initialize_supplied, data.agents.events, scenario.starting_policy, context)
            for number, context in contexts.items()
        }
        # A plug-in cannot be saved, so it is drawn anew from the seed. Its arms are saved as usual.
        unsaved = replace(tasks, checkpoints=CheckpointStore())
        return unsaved.run("Calibration", draws, lambda number: start_identity(scenario, data, contexts[number]))


def _calibrated(
    scenario: Scenario,
    data: WorldData,
    contexts: Mapping[int, ReplicateContext],
    tastes: Mapping[int, Tastes],
    list_shares: Mapping[int, float],
    tasks: TaskRunner,
) -> dict[int, Any]:
    """Return each context's calibrated audience, or the message of its refusal. The three mappings have equal keys."""
    if data.distinct is not data.agents and data.agents.origins is not None:
        tastes = {number: CopiedTastes(each, data.agents.origins) for number, each in tastes.items()}
    calibrations = {
        number: partial(
            _initialize_or_refuse,
            log=data.agents.events,
            tastes=tastes[number],
            starting=scenario.starting_policy,
            context=context,
            list_share=list_shares[number],
            whole_log=None if data.agents is data.whole else data.whole.events,
            friends=data.agents.friends,
            life_cycles=life_cycles_in(scenario.world, data.whole),
            upcoming=data.whole.upcoming,
        )
        for number, context in contexts.items()
    }
    return tasks.run("Calibration", calibrations, lambda number: start_identity(scenario, data, contexts[number]))


def _initialize_or_refuse(**arguments: Any) -> Any:
    """Return a refusal as its message. It is then saved like any result, and another value may yet be tried."""
    try:
        return initialize_fitted(**arguments)
    except NoAudienceError as error:
        return str(error)


def _measured_limit(scenario: Scenario, dataset: Dataset, tasks: TaskRunner) -> float:
    """Return the largest share of the log's events that can have come from the starting policy's lists."""
    starting = scenario.starting_policy
    task = partial(list_share_limit, dataset.events, starting, ReplicateContext.of(scenario, dataset, 1))
    return tasks.run("", {0: task}, lambda _: ["list share limit", dataset.checksum, scenario.world, starting])[0]


def _list_share(world: WorldSettings, limit: float | None) -> float:
    """Return the share of consumption that comes from the list: the declared one, or else a guess."""
    if limit == 0:
        raise NoAudienceError(
            f"world.logged_under: no event of the log was in its user's list under '{world.logged_under}', "
            "so that policy cannot have collected it."
        )
    if world.list_share == "auto":
        return _LIST_SHARE_GUESS if limit is None else limit / 2
    if limit is not None and world.list_share > limit:
        raise NoAudienceError(
            f"world.list_share is {world.list_share:g}, but only {limit:.3f} of the log's events were in their "
            f"user's list under '{world.logged_under}'. Lower list_share, or set world.logged_under: none."
        )
    return world.list_share
