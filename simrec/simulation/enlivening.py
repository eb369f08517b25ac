"""Setting up the parts of a living world. Calibration has no part of them, so round 1 is as calibrated."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec import living
from simrec.audience import Agents, Audience, Shown, outlook
from simrec.base.arrays import Floats, Ints
from simrec.data import ITEM_CLUSTERS, Events, Groups, invented_ids
from simrec.ranking import Candidates, hits
from simrec.simulation.state import Setting, State

_SAMPLED_VISITS = 200_000


def with_catalogue(setting: Setting, log: Events) -> Setting:
    """With every item that will arrive. It is Niche, and has the groups, features and provider of its model."""
    if "catalogue" not in setting.parts:
        return setting
    on_offer, ids = setting.on_offer(setting.continued(log), 1), setting.features.item_ids
    catalogue = living.Catalogue.drawn(on_offer, setting.assumptions, setting.simulation.rounds, setting.streams)
    models, groups, providers = catalogue.models, setting.groups, setting.providers
    clusters = np.where(catalogue.is_new, ITEM_CLUSTERS.index("niche"), setting.item_clusters[models]).astype(np.int8)
    by_cluster = clusters[:, None] == np.arange(len(ITEM_CLUSTERS))
    return replace(
        setting,
        catalogue=catalogue,
        item_clusters=clusters,
        groups=Groups(groups.names, by_cluster if groups.names == ITEM_CLUSTERS else groups.members[models]),
        providers=providers and replace(providers, of_items=providers.of_items[models]),
        features=replace(
            setting.features,
            items={name: matrix[models] for name, matrix in setting.features.items.items()},
            item_ids=(*ids, *invented_ids("new-item-", len(models) - len(ids), list(ids))),
        ),
    )


def enlivened(
    audience: Audience, state: State, setting: Setting, lists: Ints, friends: sparse.csr_array | None
) -> tuple[Audience, State]:
    """`setting` has its catalogue, and `lists` are the starting policy's, by seat. `friends` are the log's, if any."""
    world, log, tastes, streams = setting.assumptions, state.service.log, state.agent_tastes, setting.streams
    parts: list[living.Part] = []
    if catalogue := setting.catalogue:
        offer = catalogue.offer(log.offer, setting.period.end, setting.round_length)
        log = replace(log, n_items=len(catalogue.models), offer=offer)
        audience = replace(audience, choice=catalogue.choice(audience.choice, world.new_item_awareness))
    choice, candidates = audience.choice, setting.candidates(log).at(setting.moment(1))

    if catalogue:
        everything = Candidates.unconsumed(replace(log[:0], offer=None))
        demand = outlook(choice, tastes, everything, setting.seat_clusters, 1).demand.sum(axis=0)
        parts.append(living.NewItems(catalogue, demand / demand[~catalogue.is_new].mean()))
    if "drift" in setting.parts:
        parts.append(living.Drift(world.drift, tastes))
    if world.boredom:
        parts.append(living.Boredom(world.boredom, len(tastes)))
    if "satisfaction" in setting.parts:
        match = outlook(choice, tastes, candidates, setting.seat_clusters, setting.k).taste_ndcg(lists)
        usual = float(np.average(np.nan_to_num(match), weights=audience.visit_rates))
        parts.append(living.Satisfaction(world.visit_response, world.leaving_response, usual, len(tastes)))
    if world.buzz:
        parts.append(living.Buzz(world.buzz, _usual_shares(audience, tastes, lists, log, setting)))
    if world.word_of_mouth:
        if friends is None:
            camps = living.camps_of(living.profiles_of(choice, tastes), rng := streams.get("friends"))
            friends = living.generated_friends(camps, world.friends, world.homophily, rng)
        parts.append(living.WordOfMouth(world.word_of_mouth, friends))
    if setting.simulation.networks:
        parts.append(living.Overlap(living.profiles_of(choice, tastes), streams.get("pairs")))
    return audience, replace(state, service=replace(state.service, log=log), parts=tuple(parts))


def _usual_shares(audience: Audience, tastes: Agents, lists: Ints, log: Events, setting: Setting) -> Floats:
    """Each item's consumption at the start. One that is not yet on offer has what browsing would give it."""
    choice, now, rng = audience.choice, setting.candidates(log).at(setting.moment(1)), setting.streams.get("usual")
    slots, from_browsing = choice.weights(tastes, lists, now)
    if rule := setting.assumptions.rule():
        had = hits(lists, log.signed_in().pairs())
        shown = Shown(np.arange(len(lists)), lists, choice.attraction(slots), choice.attention(setting.k), had)
        tries = np.array([rule(shown, rng) for _ in range(-(-_SAMPLED_VISITS // len(lists)))])
        taken, per_weight = tries.mean(axis=0), (~tries.any(axis=2)).mean(axis=0) / (from_browsing + choice.leave)
    else:
        per_weight = 1 / (choice.boost * slots.sum(axis=1) + from_browsing + choice.leave)
        taken = choice.boost * slots * per_weight[:, None]
    listed = np.bincount(lists.ravel() + 1, (taken * audience.visit_rates[:, None]).ravel(), log.n_items + 1)[1:]

    def browsed(candidates: Candidates) -> Floats:
        blocks = choice.pulls(tastes, lists, candidates)
        return np.sum([(audience.visit_rates * per_weight)[rows] @ browsing for rows, _, browsing in blocks], axis=0)

    on_offer, as_it_is = setting.on_offer(log, 1), browsed(now)
    if_offered = browsed(Candidates.unconsumed(replace(log[:0], offer=None)))
    return np.where(on_offer, as_it_is + listed, if_offered * as_it_is.sum() / if_offered[on_offer].sum())
