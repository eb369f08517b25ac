"""Refusing, before the run, a catalogue that runs out and editorial rules that cannot be met."""

import numpy as np

from simrec.base.errors import InputError, suggestion
from simrec.data import Dataset
from simrec.scenario import Scenario
from simrec.serving import Rules
from simrec.simulation import Setting


def items_on_offer(scenario: Scenario, dataset: Dataset) -> list[int]:
    """In each round."""
    offer, period, counts = dataset.events.offer, dataset.period, []
    for number, moment in enumerate(_round_moments(scenario, dataset), start=1):
        counts.append(int(offer.at(moment).sum()) if offer else dataset.events.n_items)
        if not counts[-1]:
            raise InputError(
                f"By the item table, no logged item is available in round {number} ({period.in_words(moment)}). "
                "Leave available_until empty for items that stay on offer, or lower simulation.rounds."
            )
    return counts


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
                hint = suggestion(unknown[0], dataset.item_ids)
                raise InputError(f"policies.{name}.rules: blocked: the prepared log has no item '{unknown[0]}'. {hint}")
            notes.append(
                f"Blocked, but not in the prepared log: {', '.join(unknown[:10])}{', ...' * (len(unknown) > 10)}."
            )
    return list(dict.fromkeys(notes))


def _check(rules: Rules, scenario: Scenario, dataset: Dataset) -> None:
    offer, split, rounds = dataset.events.offer, dataset.split, _round_moments(scenario, dataset)
    if (last := max(rules.settings.pinned, default=0)) > min(scenario.list_lengths):
        raise InputError(f"slot {last} is pinned, but a list has {min(scenario.list_lengths)}.")
    catalogues = {"": np.ones(dataset.events.n_items, bool)}
    if offer:
        for slot, item in rules.pinned.items():
            if rounds and not offer.counts(np.array(rounds))[item]:
                raise InputError(f"'{dataset.item_ids[item]}' is pinned to slot {slot + 1}, but available in no round.")
        moments = np.concatenate([rounds, split.test.first_times(), split.valid.first_times()])
        distinct = moments[np.unique(offer.eras(moments), return_index=True)[1]]
        catalogues |= {f", from the items available at {dataset.period.in_words(m)}": offer.at(m) for m in distinct}
    for when, on_offer in catalogues.items():
        for k in sorted(scenario.list_lengths):
            if not rules.can_be_met(on_offer, k):
                raise InputError(f"no list of {k} meets the pins, blocks and quotas together{when}.")


def _round_moments(scenario: Scenario, dataset: Dataset) -> list[float]:
    setting, n_rounds = Setting.of(scenario, dataset, 1), scenario.simulation.rounds if scenario.simulation else 0
    return [setting.moment(number) for number in range(1, n_rounds + 1)]
