"""Refusing, before the run, a catalogue that runs out and editorial rules that cannot be met."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simrec.audience import NoAudienceError
from simrec.core.arrays import Floats
from simrec.core.errors import InputError, suggestion
from simrec.data import Availability, Dataset
from simrec.data.life_cycles import LifeCycles
from simrec.dynamics.new_items import NewItemsSettings
from simrec.models.item_weights import ItemWeightSettings
from simrec.rankers import Rules
from simrec.rankers.balanced import BalancedSettings
from simrec.scenario import Scenario, life_cycles_in
from simrec.simulation import ReplicateContext

_LEAST_DEMAND_LEFT = 1 / 3
_RECENT_SHARE = 0.1
_MOST_ITEMS_NAMED = 10


class AvailabilityByRound(NamedTuple):
    """How the catalogue shrinks. Both are empty if no window closes, or if the scenario adds new items."""

    n_items: tuple[int, ...] = ()
    demand: tuple[float, ...] = ()
    """The available items' share of the views in the log's last tenth, plus the share that premieres will have."""


def availability_by_round(scenario: Scenario, dataset: Dataset, life_cycles: LifeCycles | None) -> AvailabilityByRound:
    """Return how many of the logged items are available in each round, and their share of the recent views."""
    log = dataset.events
    availability = _availability(scenario, dataset)
    if availability is None or log.times is None or not len(log) or NewItemsSettings.within(scenario.world).new_items:
        return AvailabilityByRound()
    recent = log[log.times >= np.quantile(log.times, 1 - _RECENT_SHARE)].item_counts()
    times = _round_times(scenario, dataset)
    catalogues = np.array([availability.at(time) for time in times]).reshape(-1, log.n_items)
    demand = catalogues @ recent / recent.sum()
    if life_cycles:
        demand += [life_cycles.share_younger_than(time - dataset.period.end) for time in times]
    return AvailabilityByRound(tuple(catalogues.sum(axis=1).tolist()), tuple(np.minimum(demand, 1).tolist()))


def check_availability(scenario: Scenario, dataset: Dataset) -> None:
    """Refuse a world in which most of what people watch expires during the run, and too little replaces it."""
    demand = availability_by_round(scenario, dataset, life_cycles_in(scenario.world, dataset)).demand
    for number, share in enumerate(demand, start=1):
        if share < _LEAST_DEMAND_LEFT:
            raise NoAudienceError(
                f"By the item table, the items left in round {number} had only {share:.0%} of the recent views, and "
                "too few new ones arrive, so the result would be of another service. Set world.catalogue: frozen to "
                "keep the items of the log's end, set world.new_items, or lower simulation.rounds."
            )


def check_rules(scenario: Scenario, dataset: Dataset) -> list[str]:
    """Refuse editorial rules and targets that cannot be met, and return notes about unknown blocked items."""
    notes = []
    for path, policy in scenario.plain_policies.items():
        try:
            if isinstance(policy.ranker, BalancedSettings):
                policy.ranker.units(tuple(dataset.item_ids), dataset.groups, dataset.providers)
        except InputError as error:
            raise InputError(f"policies.{path}.ranker: {error}") from None
        if policy.rules is None:
            continue
        try:
            rules = Rules(policy.rules, dataset.item_ids, dataset.groups)
            _require_feasible(rules, scenario.lengths_of(policy), scenario, dataset)
            notes += _check_blocked(policy.rules.blocked, scenario, dataset)
        except InputError as error:
            raise InputError(f"policies.{path}.rules: {error}") from None
    return list(dict.fromkeys(notes))


def notes_on_models(scenario: Scenario, dataset: Dataset) -> list[str]:
    """Return a note on each model that estimates some of its weights, although the user did not ask for that."""
    n_items = dataset.events.n_items
    return [
        f"The catalogue is too large to solve {model.name} exactly. Outside its top {model.n_solved(n_items):,} items, "
        "it has rougher weights, and may be less accurate than an exact one."
        for model in dict.fromkeys(policy.model for policy in scenario.plain_policies.values())
        if isinstance(model, ItemWeightSettings) and not model.top_items and model.n_solved(n_items) < n_items
    ]


def _check_blocked(blocked: Sequence[str], scenario: Scenario, dataset: Dataset) -> list[str]:
    """Return a note if some blocked items are not in the log. If none is, the ids are probably wrong: refuse them."""
    known = {*dataset.item_ids, *(dataset.upcoming.ids if dataset.upcoming else ())}
    unknown = [item for item in blocked if item not in known]
    if not unknown:
        return []
    if len(unknown) == len(blocked):
        hint = suggestion(unknown[0], dataset.item_ids)
        if scenario.data.merge_items_by:
            hint = f"Rules name programmes, not episodes. {hint}"
        raise InputError(f"blocked: the prepared log has no item '{unknown[0]}'. {hint}")
    named = unknown[:_MOST_ITEMS_NAMED]
    if len(unknown) > _MOST_ITEMS_NAMED:
        named.append("...")
    return [f"Blocked, but not in the prepared log: {', '.join(named)}."]


def _require_feasible(rules: Rules, lengths: set[int], scenario: Scenario, dataset: Dataset) -> None:
    """Refuse rules that no list can meet, at any list length and at any time at which lists are made."""
    last_pinned_slot = max(rules.settings.pinned, default=0)
    shortest_list = min(lengths)
    if last_pinned_slot > shortest_list:
        raise InputError(f"slot {last_pinned_slot} is pinned, but a list has {shortest_list}.")

    catalogues = {"": np.ones(dataset.events.n_items, bool)}
    if availability := _availability(scenario, dataset):
        round_times = _round_times(scenario, dataset)
        _require_available_pins(rules, availability, round_times, dataset)
        for time in _times_of_distinct_catalogues(availability, round_times, dataset):
            catalogues[f", from the items available at {dataset.period.in_words(time)}"] = availability.at(time)
    for when, available in catalogues.items():
        for k in sorted(lengths):
            if not rules.can_be_met(available, k):
                raise InputError(f"no list of {k} meets the pins, blocks and quotas together{when}.")


def _require_available_pins(
    rules: Rules, availability: Availability, round_times: Sequence[float], dataset: Dataset
) -> None:
    for slot, item in rules.pinned.items():
        if round_times and not availability.counts(np.array(round_times))[item]:
            raise InputError(f"'{dataset.item_ids[item]}' is pinned to slot {slot + 1}, but available in no round.")


def _times_of_distinct_catalogues(availability: Availability, round_times: Sequence[float], dataset: Dataset) -> Floats:
    """Return one time for each set of available items from which lists are made, offline or in the simulation."""
    split = dataset.split
    times = np.concatenate([round_times, split.test.first_times(), split.valid.first_times()])
    _, firsts = np.unique(availability.eras(times), return_index=True)
    return times[firsts]


def _availability(scenario: Scenario, dataset: Dataset) -> Availability | None:
    """Return when each item is available, in the log's time and after it, or None if all always are."""
    return ReplicateContext.of(scenario, dataset, 1).continued(dataset.events).availability


def _round_times(scenario: Scenario, dataset: Dataset) -> list[float]:
    """Return the time of each round, on the log's scale."""
    clock = ReplicateContext.of(scenario, dataset, 1).clock
    n_rounds = scenario.simulation.rounds if scenario.simulation else 0
    return [clock.time_in(number) for number in range(1, n_rounds + 1)]
