"""Refusing, before the run, a catalogue that runs out and editorial rules that cannot be met."""

import numpy as np

from simrec.audience import NoAudienceError
from simrec.base.errors import InputError, suggestion
from simrec.data import Dataset
from simrec.scenario import Scenario
from simrec.serving import Rules
from simrec.simulation import Setting

_LEAST_DEMAND_LEFT = 1 / 3
_RECENT_SHARE = 0.1


def offer_by_round(scenario: Scenario, dataset: Dataset) -> dict[str, list[float]]:
    """The number of items on offer, and their share of the views of the log's last tenth, if no more arrive."""
    log, offer = dataset.events, Setting.of(scenario, dataset, 1).continued(dataset.events).offer
    if offer is None or log.times is None or not len(log) or scenario.world.new_items:
        return {}
    recent = log[log.times >= np.quantile(log.times, 1 - _RECENT_SHARE)].item_counts()
    catalogues = [offer.at(moment) for moment in _round_moments(scenario, dataset)]
    return {
        "items_on_offer": [int(on_offer.sum()) for on_offer in catalogues],
        "demand_on_offer": [float(recent @ on_offer / recent.sum()) for on_offer in catalogues],
    }


def check_offer(scenario: Scenario, dataset: Dataset) -> None:
    for number, share in enumerate(offer_by_round(scenario, dataset).get("demand_on_offer", []), start=1):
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
    offer = Setting.of(scenario, dataset, 1).continued(dataset.events).offer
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
