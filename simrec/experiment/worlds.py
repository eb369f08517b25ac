"""Calibrating worlds: the scenario's own, those of its sensitivity analysis, and those that a forecast draws."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from simrec.audience import NoAudienceError
from simrec.core.plugins import PluginSettings
from simrec.core.streams import Streams
from simrec.data import Dataset, with_users
from simrec.data.life_cycles import LifeCycles
from simrec.dynamics import DYNAMICS, WorldSettings
from simrec.execution import TaskRunner
from simrec.experiment.audience_builders import AudienceBuilder, UncalibratedError, WorldData, start_identity
from simrec.experiment.feasibility import availability_by_round, check_availability
from simrec.scenario import Scenario, SimulationSettings, life_cycles_in, settled_time
from simrec.simulation import ArmState, Initialized, Replicate, ReplicateContext
from simrec.store import Movement, Variation, WorldRecord

_STEPS_BACK = (0.15, 0.3, 0.5, 0.75)  # shares of the way to the base world, for a value that the log rules out
_FIRST_STEP_FROM_A_LIMIT = 0.03
_FIRST_DRAW = 1_000_000  # the random streams of draws are numbered from here, apart from those of replicates


@dataclass(frozen=True)
class ReplicateStart:
    """One replicate of a world, before its first round."""

    replicate: Replicate
    state: ArmState
    checkpoint_key: str
    """A digest of all that decides this start. The keys of the arms' checkpoints build on it."""
    measured_from: int = 1
    """The first round whose metrics are wanted."""


Starts = Mapping[tuple[str, int], ReplicateStart]
"""The start of every replicate, by the world's name and the replicate's number."""


@dataclass(frozen=True)
class CalibratedWorld:
    """One world in all of its replicates."""

    scenario: Scenario
    """The scenario, with this world as its own."""
    data: WorldData
    starts: dict[int, ReplicateStart]
    record: WorldRecord

    def value_of(self, key: str) -> float:
        """Return the number that a key of `world` has here, where the scenario may say `auto`."""
        return getattr(self.record if key in ("list_share", "turnover") else self.scenario.world, key)


class WorldBuilder:
    """This builds the worlds of one scenario.

    Attributes:
        notes: What the user should know about worlds that could not be tried as they were asked for.
    """

    def __init__(
        self, scenario: Scenario, simulation: SimulationSettings, audiences: AudienceBuilder, task_runner: TaskRunner
    ) -> None:
        self._scenario = scenario
        self._simulation = simulation
        self._audiences = audiences
        self._task_runner = task_runner
        self.notes: list[str] = []

    def build_base(self, dataset: Dataset, settings: dict[str, float]) -> CalibratedWorld:
        """Return the scenario's own world, with these settings from evidence in the place of its own."""
        base = self.build(self._scenario.world.model_copy(update=settings), dataset)
        return replace(base, record=replace(base.record, settings=settings))

    def build_varied(self, base: CalibratedWorld) -> dict[str, CalibratedWorld]:
        """Return the worlds of the sensitivity analysis by name, and add the notes on all worlds."""
        dataset = base.data.whole
        if self._simulation.round and self._scenario.world.volume > 1:
            self.notes.append(
                f"{self._round_against_log(dataset)}. Each round adds {self._scenario.world.volume:.3g} times the "
                "log's events, so the simulation goes far beyond what the log shows."
            )
        movement = base.record.movement
        if dataset.upcoming and not (movement and movement.premieres and self._scenario.world.catalogue == "windows"):
            self.notes.append(
                "The announced items are left out. They premiere only where time moves, the log has premieres for "
                "them to repeat, and world.catalogue is windows."
            )
        worlds = {}
        for key, values in self._simulation.sensitivity.items():
            for value in values:
                world = self._varied(base, dataset, key, value)
                if world and world.record.variation:
                    worlds[f"{key}={_text(world.record.variation.value)}"] = world
        return worlds

    def build_draws(self, base: CalibratedWorld, draws: Mapping[int, dict[str, float]]) -> list[CalibratedWorld | str]:
        """Return a world of one replicate for each draw of settings, or why the log rules it out.

        A draw's key decides its random numbers.
        """
        settled = {"list_share": base.record.list_share} if base.scenario.has_log else {}
        limit = base.record.list_share_limit or 1
        built: dict[int, Initialized | str] = dict.fromkeys(
            draws, f"The log allows a list_share of at most {limit:.3f}."
        )
        contexts = {}
        for number, settings in draws.items():
            if settings.get("list_share", 0) > limit:
                continue
            world = base.scenario.world.model_copy(update=settled | settings)
            contexts[number] = ReplicateContext.of(self._scenario, base.data.agents, _FIRST_DRAW + number, world)
        built |= self._audiences.build_draws(base.scenario, base.data, contexts, self._task_runner)

        def world_of(number: int, initialized: Initialized) -> CalibratedWorld:
            context = contexts[number]
            record = replace(
                base.record,
                list_share=draws[number].get("list_share", base.record.list_share),
                turnover=context.world.turnover_rate,
                replicates=(initialized.calibration,),
                settings=base.record.settings | draws[number],
            )
            scenario = base.scenario.model_copy(update={"world": context.world})
            # A forecast reads only the rounds of the effects, and of any A/B test.
            measured_from = 1 if self._simulation.tests else self._simulation.first_effect_round
            start = replace(self._start(base.data, context, initialized), measured_from=measured_from)
            return CalibratedWorld(scenario, base.data, {1: start}, record)

        return [each if isinstance(each, str) else world_of(number, each) for number, each in built.items()]

    def build(self, world: WorldSettings, whole: Dataset) -> CalibratedWorld:
        """Calibrate one world in every replicate, or raise NoAudienceError if the log rules it out."""
        world = world.with_turnover_per_round(whole.period.duration)
        scenario = self._scenario.model_copy(update={"world": world})
        try:
            check_availability(scenario, whole)
        except NoAudienceError as error:
            raise NoAudienceError(self._overlong_round(world, whole) or str(error)) from None

        agents = with_users(whole, world.agents, Streams(scenario.seed).get("users"))
        has_copies = agents.events.n_users > whole.events.n_users
        data = WorldData(whole, agents, distinct=whole if has_copies else agents)
        numbers = range(1, self._simulation.replicates + 1)
        contexts = {number: ReplicateContext.of(self._scenario, agents, number, world) for number in numbers}
        try:
            built = self._audiences.build(scenario, data, contexts, self._task_runner)
        except UncalibratedError as error:
            raise NoAudienceError(self._overlong_round(world, whole) or str(error)) from None

        starts = {number: self._start(data, contexts[number], each) for number, each in built.replicates.items()}
        availability = availability_by_round(scenario, agents, life_cycles_in(world, whole))
        record = WorldRecord(
            list_share=built.list_share,
            list_share_limit=built.list_share_limit,
            turnover=world.turnover_rate,
            replicates=tuple(each.calibration for each in built.replicates.values()),
            items_available=availability.n_items,
            demand_available=availability.demand,
            movement=_movement(life_cycles_in(world, whole)),
            has_short_term_interest=any(
                each.audience.choice.affinity.has_short_term_interest for each in built.replicates.values()
            ),
        )
        return CalibratedWorld(scenario, data, starts, record)

    def _start(self, data: WorldData, context: ReplicateContext, initialized: Initialized) -> ReplicateStart:
        replicate = Replicate(replace(context, catalogue=initialized.catalogue), initialized.audience)
        key = self._task_runner.checkpoints.key(start_identity(self._scenario, data, context))
        return ReplicateStart(replicate, initialized.state, key)

    def _varied(self, base: CalibratedWorld, dataset: Dataset, key: str, wanted: Any) -> CalibratedWorld | None:
        """Return the world that differs from the base in one key, or the nearest one that the log allows, or None."""
        # A guess of the list share would be made anew in each world, and two assumptions would change at once.
        assumed = self._scenario.world.model_copy(update={"list_share": base.record.list_share} | base.record.settings)
        settled = {
            "turnover": base.record.turnover,
            "agents": assumed.agents or dataset.events.n_users,
            "tastes": assumed.taste_model,
        }
        base_value = settled.get(key, getattr(assumed, key))
        if key == "turnover":  # a share in a length of time becomes one per round, as the base world's is
            wanted = assumed.model_copy(update={key: wanted}).with_turnover_per_round(dataset.period.duration).turnover
        if key == "time":
            wanted = settled_time(wanted, dataset)
        if wanted in (base_value, "auto"):
            return None
        if _is_unused(key, assumed, dataset) or _nearly_equal(wanted, base_value):
            self.notes.append(f"world.{key} {_text(wanted)} would be the base world again, and was not tried.")
            return None

        if key == "repeats":
            dataset = self._audiences.load(self._scenario, wanted)
        limit = base.record.list_share_limit if key == "list_share" else None
        first_refusal = ""
        for value in _values_toward(wanted, base_value, limit or math.inf):
            try:
                world = self.build(assumed.model_copy(update={key: value}), dataset)
            except NoAudienceError as error:
                first_refusal = first_refusal or str(error)
                continue
            if first_refusal:
                self.notes.append(f"world.{key} {_text(value)} was tried in place of {_text(wanted)}. {first_refusal}")
            variation = Variation(key, _plain(value), _plain(base_value))
            return replace(world, record=replace(world.record, variation=variation))
        self.notes.append(f"world.{key} {_text(wanted)} could not be tried. {first_refusal}")
        return None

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


def _movement(life_cycles: LifeCycles | None) -> Movement | None:
    return Movement(life_cycles.periods.length, life_cycles.gain, life_cycles.premiere_rate) if life_cycles else None


def _is_unused(key: str, world: WorldSettings, dataset: Dataset) -> bool:
    """Say whether no value of this key would make a difference, given the rest of the world."""
    for dynamic in DYNAMICS.values():
        if key in dynamic.settings.model_fields and key not in dynamic.switches:
            return key not in dynamic.keys_in_use(world, has_friends=dataset.friends is not None)
    if key == "taste_dim":
        return world.taste_model == "item_to_item"
    return key == "catalogue" and dataset.events.availability is None


def _nearly_equal(one: Any, other: Any) -> bool:
    return isinstance(one, float) and isinstance(other, float) and math.isclose(one, other, rel_tol=0.01)


def _values_toward(wanted: Any, base_value: Any, limit: float) -> Iterator[Any]:
    """Yield the wanted value and then, for a number, values that come ever nearer to the base world's."""
    yield wanted
    if not isinstance(wanted, float) or not isinstance(base_value, float):
        return
    start = min(wanted, limit)
    steps = (_FIRST_STEP_FROM_A_LIMIT, *_STEPS_BACK) if wanted > limit else _STEPS_BACK
    for step in steps:
        value = float(f"{start + step * (base_value - start):.2g}")
        if value != base_value:
            yield value


def _plain(value: Any) -> Any:
    """Return a value as JSON can hold it. A plug-in goes by its name and settings."""
    if not isinstance(value, PluginSettings):
        return value
    return value.name + "".join(f" {key}={each}" for key, each in value.options.items())


def _text(value: Any) -> str:
    """Return a value as it stands in the name of a world."""
    value = _plain(value)
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if value in (None, True, False) else str(value)
