"""The scenario's world and those of its sensitivity, each fitted and calibrated in every replicate."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from simrec.audience import CopiedTastes, NoAudienceError, Tastes, WorldSettings, fit_tastes
from simrec.core.plugins import PluginSettings
from simrec.core.streams import Streams
from simrec.data import Dataset, with_users
from simrec.execution.tasks import TaskRunner
from simrec.experiment.feasibility import check_availability
from simrec.scenario import Scenario, SimulationSettings
from simrec.simulation import (
    ArmState,
    Replicate,
    ReplicateContext,
    begin,
    begin_supplied,
    list_share_limit,
    with_catalogue,
)
from simrec.store import BASE_WORLD, CheckpointStore

_LIST_SHARE_GUESS = 0.3
_STEPS_BACK = (0.15, 0.3, 0.5, 0.75)  # of the way to the base world, for a value that the log rules out


@dataclass(frozen=True)
class ReplicateStart:
    """One replicate of a world, before its first round."""

    world: Replicate
    state: ArmState
    checkpoint_key: str
    """Names it among the saved work."""


Starts = Mapping[tuple[str, int], ReplicateStart]
"""By world and replicate."""


@dataclass(frozen=True)
class Variant:
    """One world in all of its replicates."""

    scenario: Scenario
    dataset: Dataset
    """With a user for each agent."""
    fitted_to: Dataset
    """The same, but with no user twice."""
    starts: dict[int, ReplicateStart]
    calibration: dict[str, Any]


class WorldBuilder:
    def __init__(self, scenario: Scenario, simulation: SimulationSettings, task_runner: TaskRunner) -> None:
        self._scenario, self._simulation, self._task_runner = scenario, simulation, task_runner
        self._replicates = range(1, simulation.replicates + 1)
        self._tastes: dict[Any, dict[int, Tastes]] = {}
        self.notes: list[str] = []

    def build_all(self, dataset: Dataset, with_repeats: Callable[[bool], Dataset]) -> dict[str, Variant]:
        """By name, the base world first. `with_repeats` prepares the log again."""
        base = self.build(self._scenario.world, dataset)
        variants = {BASE_WORLD: base}
        if self._simulation.round and self._scenario.world.volume > 1:
            self.notes.append(
                f"{self._round_against_log(dataset)}. Each round adds {self._scenario.world.volume:.3g} times the "
                "log's events, so the simulation goes far beyond what the log shows."
            )
        # A guess would be made anew in each world, and two assumptions would change at once.
        assumed = self._scenario.world.model_copy(update={"list_share": base.calibration["list_share"]})
        settled = {"turnover": base.calibration["turnover"], "agents": assumed.agents or dataset.events.n_users}
        for key, values in self._simulation.sensitivity.items():
            own = settled.get(key, getattr(assumed, key))
            if key == "turnover":
                values = tuple(_per_round(value, assumed, dataset) for value in values)
            for value in (value for value in values if value not in (own, "auto")):
                if _changes_nothing(assumed, dataset, key, own, value):
                    self.notes.append(f"world.{key} {_text(value)} would be the base world again, and was not tried.")
                    continue
                log = with_repeats(value) if key == "repeats" else dataset
                most = (key == "list_share" and base.calibration["list_share_limit"]) or math.inf
                if found := self._nearest(assumed, log, key, own, value, most):
                    variants[f"{key}={_text(found.calibration['value'])}"] = found
        return variants

    def _nearest(
        self, assumed: WorldSettings, dataset: Dataset, key: str, own: Any, wanted: Any, most: float
    ) -> Variant | None:
        cause = ""
        for value in _toward(wanted, own, most):
            try:
                variant = self.build(assumed.model_copy(update={key: value}), dataset)
            except NoAudienceError as error:
                cause = cause or str(error)
                continue
            if cause:
                self.notes.append(f"world.{key} {_text(value)} was tried in place of {_text(wanted)}. {cause}")
            return replace(
                variant,
                calibration=variant.calibration | {"assumption": key, "value": _plain(value), "base": _plain(own)},
            )
        self.notes.append(f"world.{key} {_text(wanted)} could not be tried. {cause}")
        return None

    def build(self, world: WorldSettings, whole: Dataset) -> Variant:
        world = world.with_turnover_per_round(whole.period.duration)
        scenario = self._scenario.model_copy(update={"world": world})
        try:
            check_availability(scenario, whole)
        except NoAudienceError as error:
            raise NoAudienceError(self._overlong_round(world, whole) or str(error)) from None
        dataset = with_users(whole, world.agents, Streams(scenario.seed).get("users"))
        fitted_to = whole if dataset.events.n_users > whole.events.n_users else dataset
        starting, checksum = scenario.policies[self._simulation.starting_policy], fitted_to.checksum
        settings = {number: ReplicateContext.of(self._scenario, dataset, number, world) for number in self._replicates}
        calibration: dict[str, Any] = {"list_share": 1.0, "list_share_limit": None, "turnover": world.turnover_rate}
        if world.audience:
            tasks = {n: partial(begin_supplied, dataset.events, starting, each) for n, each in settings.items()}
        else:
            limit = None
            if world.logged_under:
                task = partial(
                    list_share_limit, fitted_to.events, starting, ReplicateContext.of(scenario, fitted_to, 1)
                )
                limit = self._task_runner.run("", {0: task}, lambda _: ["list share limit", checksum, world, starting])[
                    0
                ]
            list_share, tastes = _list_share(world, limit), self._fitted(world, fitted_to, checksum)
            calibration |= {"list_share": list_share, "list_share_limit": limit}
            if fitted_to is not dataset and dataset.origins is not None:
                tastes = {number: CopiedTastes(each, dataset.origins) for number, each in tastes.items()}
            more = None if dataset is whole else whole.events, dataset.friends
            tasks = {
                n: partial(_begin_or_refuse, dataset.events, tastes[n], starting, each, list_share, *more)
                for n, each in settings.items()
            }

        def decided_by(number: int) -> Any:
            return [checksum, world, starting, number]

        # A supplied audience cannot be saved, and is begun anew from the seed. Its arms are saved as usual.
        task_runner = replace(self._task_runner, saved=CheckpointStore()) if world.audience else self._task_runner
        begun = task_runner.run("Calibration", tasks, decided_by)
        if refusals := [result for result in begun.values() if isinstance(result, str)]:
            raise NoAudienceError(self._overlong_round(world, whole) or refusals[0])
        calibration["replicates"] = [{"replicate": number, **values} for number, (_, _, values) in begun.items()]
        starts = {
            n: ReplicateStart(
                Replicate(with_catalogue(settings[n], dataset.events), audience),
                state,
                self._task_runner.saved.key(decided_by(n)),
            )
            for n, (audience, state, _) in begun.items()
        }
        return Variant(scenario, dataset, fitted_to, starts, calibration)

    def _overlong_round(self, world: WorldSettings, dataset: Dataset) -> str | None:
        """Return the refusal for a round that is longer than the log, which is the first thing to mend, or None."""
        if world.volume <= 1:
            return None
        if self._simulation.round and world.volume == self._scenario.world.volume:
            cause = self._round_against_log(dataset)
            advice = "Choose a shorter simulation.round, or a longer log."
        else:
            cause = f"With world.volume {world.volume:g}, a round is longer than the log"
            advice = "Lower world.volume."
        return f"{cause}, and no audience could be simulated for it. {advice}"

    def _round_against_log(self, dataset: Dataset) -> str:
        hours = dataset.period.duration / 3600
        span = f"{hours / 24:,.1f} days" if hours >= 48 else f"{hours:.2g} hours"
        return f"A round of {self._simulation.round} is longer than the log, which covers {span}"

    def _fitted(self, world: WorldSettings, dataset: Dataset, checksum: str) -> Mapping[int, Tastes]:
        """Anew in each replicate, so that the intervals cover the fit's own chance."""
        key = (world.tastes, world.taste_dim, checksum)
        if key not in self._tastes:
            streams = {number: Streams(self._scenario.seed, number).get("tastes") for number in self._replicates}
            tasks = {number: partial(fit_tastes, dataset.events, world, rng) for number, rng in streams.items()}
            self._tastes[key] = self._task_runner.run("Tastes", tasks, lambda number: [key, number])
        return self._tastes[key]


def _begin_or_refuse(*arguments: Any) -> Any:
    """A refusal is a result like any other: it is saved, and another value may yet be tried."""
    try:
        return begin(*arguments)
    except NoAudienceError as error:
        return str(error)


def _per_round(turnover: Any, world: WorldSettings, dataset: Dataset) -> Any:
    """Convert a timed turnover to a share per round, so that it can be compared with the other worlds'."""
    return world.model_copy(update={"turnover": turnover}).with_turnover_per_round(dataset.period.duration).turnover


def _changes_nothing(world: WorldSettings, dataset: Dataset, key: str, own: Any, value: Any) -> bool:
    has_own_friends = not world.word_of_mouth or dataset.friends is not None
    unused = {"taste_dim": world.tastes != "low_rank", "catalogue": dataset.events.availability is None}
    unused |= {"new_item_awareness": not world.new_items, "friends": has_own_friends, "homophily": has_own_friends}
    return unused.get(
        key, isinstance(value, float) and isinstance(own, float) and math.isclose(value, own, rel_tol=0.01)
    )


def _toward(wanted: Any, own: Any, most: float) -> Iterator[Any]:
    yield wanted
    if isinstance(wanted, float) and isinstance(own, float):
        start, steps = (most, (0.03, *_STEPS_BACK)) if wanted > most else (wanted, _STEPS_BACK)
        yield from (value for step in steps if (value := float(f"{start + step * (own - start):.2g}")) != own)


def _plain(value: Any) -> Any:
    """A plug-in goes by its name and settings."""
    if not isinstance(value, PluginSettings):
        return value
    return value.name + "".join(f" {key}={each}" for key, each in value.options.items())


def _text(value: Any) -> str:
    value = _plain(value)
    return (
        f"{value:g}" if isinstance(value, float) else str(value).lower() if value in (None, True, False) else str(value)
    )


def _list_share(world: WorldSettings, limit: float | None) -> float:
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
