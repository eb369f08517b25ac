"""What is recorded of a round and of a finished arm, for all agents and for each user cluster."""

import numpy as np

from simrec import metrics
from simrec.audience import Outlook, outlook
from simrec.audience.choice import BROWSED
from simrec.base.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.data import Events, populations
from simrec.models import FMSettings, Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates
from simrec.simulation.state import Ending, Measurements, Setting, State, World

_REFERENCE = PolicySettings(model=FMSettings(dim=16, epochs=20))


def measure_lists(
    lists: Ints, candidates: Candidates, popularity: metrics.Popularity, truth: Outlook, setting: Setting
) -> tuple[Measurements, Floats]:
    """The metrics and each group's rates, on one list for each agent: over visits, coverage would grow with traffic."""
    n_items, groups = candidates.n_items, setting.groups
    seats, slots = np.nonzero(truth.best_lists != NO_ITEM)
    liked = Events(seats, truth.best_lists[seats, slots], len(lists), n_items).pairs()
    taste_ndcg = truth.taste_ndcg(lists)
    measured = {}
    for name, members in populations(setting.seat_clusters):
        theirs = lists[members]
        demand = truth.demand[np.unique(setting.seat_clusters[members])].sum(axis=0)
        measured[name] = metrics.exposure(theirs, popularity, candidates[members], groups) | {
            "eoe_taste": metrics.error_of_exposure(metrics.slot_counts(theirs, n_items), demand),
            "reo": metrics.reo(theirs, liked[members], groups),
            "taste_ndcg": metrics.mean(taste_ndcg[members]),
        }
        shown = metrics.Lists(theirs, liked[members], popularity.counts, setting.features.item_ids)
        measured[name] |= metrics.own_metrics(setting.metrics, shown)
    listing = metrics.listing_rates(lists, candidates.users_per_item(), groups)
    return measured, np.column_stack([listing, metrics.true_positive_rates(lists, liked, groups)])


def measure_consumption(
    seats: Ints,
    items: Ints,
    ranks: Ints,
    visits: Ints,
    fallback_visits: Ints,
    on_offer: Bools,
    truth: Outlook,
    setting: Setting,
) -> Measurements:
    """`seats`, `items` and `ranks` have an entry for each item consumed, and the visits one for each seat."""
    appeal = truth.log_relative_appeal(seats, items)
    measured = {}
    for name, members in populations(setting.seat_clusters):
        theirs, n_visits = members[seats], visits[members].sum()
        measured[name] = {
            "consumption": metrics.ratio(theirs.sum(), n_visits),
            "list_share": metrics.mean(ranks[theirs] != BROWSED),
            "fallback_share": metrics.ratio(fallback_visits[members].sum(), n_visits),
            "appeal": metrics.mean(appeal[theirs]),
        } | metrics.concentration(items[theirs], setting.item_clusters, on_offer)
    return measured


def ending_of(state: State, world: World, keeps_log: bool) -> Ending:
    state.service.learner = None
    return Ending(data_quality(state, world), state.service.log.n_users, state.service if keeps_log else None)


def data_quality(state: State, world: World) -> Measurements:
    """The match to taste of a reference model trained on the arm's log.

    Histories are ignored, as hiding them flatters an arm that left the best items unconsumed. The epochs are
    fixed, as early stopping adds noise as large as the effect.
    """
    setting, log = world.setting, state.service.log
    rng = setting.streams.get("data quality")
    model = _REFERENCE.model.build()
    training = Training(log, setting.groups, rng)
    model.fit(training.as_seen_by(model))
    everything = Candidates.unconsumed(log[:0])[state.agent_users].at(setting.moment(state.rounds_done))
    lists = Policy(_REFERENCE, model, training).lists(state.agent_users, everything, setting.k, rng)
    truth = outlook(world.audience.choice, state.agent_tastes, everything, setting.seat_clusters, setting.k)
    quality = truth.taste_ndcg(lists)
    return {
        name: {"data_quality": metrics.mean(quality[members])} for name, members in populations(setting.seat_clusters)
    }
