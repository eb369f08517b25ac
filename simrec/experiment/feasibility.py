"""Refusing, before the run, a catalogue that runs out and editorial rules that cannot be met."""

from typing import NamedTuple

import numpy as np

from simrec.audience import NoAudienceError
from simrec.core.errors import InputError, suggestion
from simrec.data import Dataset
from simrec.dynamics.new_items import NewItemsSettings
from simrec.rankers import Rules
from simrec.scenario import Scenario
from simrec.simulation import ReplicateContext

_LEAST_DEMAND_LEFT = 1 / 3
_RECENT_SHARE = 0.1


class AvailabilityByRound(NamedTuple):
    """How the catalogue shrinks if no new items arrive. Both are empty if it does not, or if they do."""

    n_items: tuple[int, ...] = ()
    demand: tuple[float, ...] = ()
    """The available items' share of the views in the log's last tenth."""


def availability_by_round(scenario: Scenario, dataset: Dataset) -> AvailabilityByRound:
    log = dataset.events
    availability = ReplicateContext.of(scenario, dataset, 1).continued(log).availability
    if availability is None or log.times is None or not len(log) or NewItemsSettings.within(scenario.world).new_items:
        return AvailabilityByRound()
    recent = log[log.times >= np.quantile(log.times, 1 - _RECENT_SHARE)].item_counts()
    catalogues = [availability.at(moment) for moment in _round_moments(scenario, dataset)]
    return AvailabilityByRound(
        n_items=tuple(int(available.sum()) for available in catalogues),
        demand=tuple(float(recent @ available / recent.sum()) for available in catalogues),
    )


def check_availability(scenario: Scenario, dataset: Dataset) -> None:
    for number, share in enumerate(availability_by_round(scenario, dataset).demand, start=1):
        if share < _LEAST_DEMAND_LEFT:
            raise NoAudienceError(
                f"By the item table, the items left in round {number} had only {share:.0%} of the recent views, and "
                "no new ones arrive, so the result would be of another service. Set world.catalogue: frozen to keep "
                "the offer of the log's end, set world.new_items, or lower simulation.rounds."
            )


def check_rules(scenario: Scenario, dataset: Dataset) -> list[str]:
    """Returns notes for the user."""
    notes, known = [], set(dataset.item_ids)
    for name, policy in scenario.policies.items():
        if policy.rules is None:
            continue
        try:
            _check(Rules(policy.rules, dataset.item_ids, dataset.groups), scenario, dataset)
        except InputError as error:
            raise InputError(f"policies.{name}.rules: {error}") from None
        if unknown := [item for item in policy.rules.blocked if item not in known]:
            if len(unknown) == len(policy.rules.blocked):
                merged = "Rules name programmes, not episodes. " * bool(scenario.data.merge_items_by)
                hint = merged + suggestion(unknown[0], dataset.item_ids)
                raise InputError(f"policies.{name}.rules: blocked: the prepared log has no item '{unknown[0]}'. {hint}")
            notes.append(
                f"Blocked, but not in the prepared log: {', '.join(unknown[:10])}{', ...' * (len(unknown) > 10)}."
            )
    return list(dict.fromkeys(notes))


def _check(rules: Rules, scenario: Scenario, dataset: Dataset) -> None:
    split, rounds = dataset.split, _round_moments(scenario, dataset)
    availability = ReplicateContext.of(scenario, dataset, 1).continued(dataset.events).availability
    if (last := max(rules.settings.pinned, default=0)) > min(scenario.list_lengths):
        raise InputError(f"slot {last} is pinned, but a list has {min(scenario.list_lengths)}.")
    catalogues = {"": np.ones(dataset.events.n_items, bool)}
    if availability:
        for slot, item in rules.pinned.items():
            if rounds and not availability.counts(np.array(rounds))[item]:
                raise InputError(f"'{dataset.item_ids[item]}' is pinned to slot {slot + 1}, but available in no round.")
        moments = np.concatenate([rounds, split.test.first_times(), split.valid.first_times()])
        distinct = moments[np.unique(availability.eras(moments), return_index=True)[1]]
        catalogues |= {
            f", from the items available at {dataset.period.in_words(m)}": availability.at(m) for m in distinct
        }
    for when, available in catalogues.items():
        for k in sorted(scenario.list_lengths):
            if not rules.can_be_met(available, k):
                raise InputError(f"no list of {k} meets the pins, blocks and quotas together{when}.")


def _round_moments(scenario: Scenario, dataset: Dataset) -> list[float]:
    context, n_rounds = (
        ReplicateContext.of(scenario, dataset, 1),
        scenario.simulation.rounds if scenario.simulation else 0,
    )
    return [context.clock.time_in(number) for number in range(1, n_rounds + 1)]
