"""Setting up the parts of a living world. Calibration has no part of them, so round 1 is as calibrated."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec import dynamics
from simrec.audience import Agents, Audience, Shown, ground_truth_of
from simrec.core.arrays import Floats, Ints
from simrec.data import ITEM_CLUSTERS, Events, Groups, invented_ids
from simrec.ranking import Candidates, hits
from simrec.simulation.state import ArmState, ReplicateContext

_SAMPLED_VISITS = 200_000


def with_catalogue(context: ReplicateContext, log: Events) -> ReplicateContext:
    """With every item that will arrive. It is Niche, and has the groups, features and provider of its model."""
    if "catalogue" not in context.parts:
        return context
    available, ids = context.available(context.continued(log), 1), context.features.item_ids
    catalogue = dynamics.Catalogue.drawn(available, context.assumptions, context.simulation.rounds, context.streams)
    models, groups, providers = catalogue.models, context.groups, context.providers
    clusters = np.where(catalogue.is_new, ITEM_CLUSTERS.index("niche"), context.item_clusters[models]).astype(np.int8)
    by_cluster = clusters[:, None] == np.arange(len(ITEM_CLUSTERS))
    return replace(
        context,
        catalogue=catalogue,
        item_clusters=clusters,
        groups=Groups(groups.names, by_cluster if groups.names == ITEM_CLUSTERS else groups.members[models]),
        providers=providers and replace(providers, of_items=providers.of_items[models]),
        features=replace(
            context.features,
            items={name: matrix[models] for name, matrix in context.features.items.items()},
            item_ids=(*ids, *invented_ids("new-item-", len(models) - len(ids), list(ids))),
        ),
    )


def with_dynamics(
    audience: Audience, state: ArmState, context: ReplicateContext, lists: Ints, friends: sparse.csr_array | None
) -> tuple[Audience, ArmState]:
    """`setting` has its catalogue, and `lists` are the starting policy's, by seat. `friends` are the log's, if any."""
    world, log, tastes, streams = context.assumptions, state.recommender.log, state.agent_tastes, context.streams
    parts: list[dynamics.Dynamic] = []
    if catalogue := context.catalogue:
        availability = catalogue.availability(log.availability, context.period.end, context.round_length)
        log = replace(log, n_items=len(catalogue.models), availability=availability)
        audience = replace(audience, choice=catalogue.choice(audience.choice, world.new_item_awareness))
    choice, candidates = audience.choice, context.candidates(log).at(context.moment(1))

    if catalogue:
        everything = Candidates.unconsumed(replace(log[:0], availability=None))
        demand = ground_truth_of(choice, tastes, everything, context.agent_clusters, 1).demand.sum(axis=0)
        parts.append(dynamics.NewItems(catalogue, demand / demand[~catalogue.is_new].mean()))
    if "drift" in context.parts:
        parts.append(dynamics.Drift(world.drift, tastes))
    if world.boredom:
        parts.append(dynamics.Boredom(world.boredom, len(tastes)))
    if "satisfaction" in context.parts:
        match = ground_truth_of(choice, tastes, candidates, context.agent_clusters, context.k).taste_ndcg(lists)
        usual = float(np.average(np.nan_to_num(match), weights=audience.visit_rates))
        parts.append(dynamics.Satisfaction(world.visit_response, world.leaving_response, usual, len(tastes)))
    if world.buzz:
        parts.append(dynamics.Buzz(world.buzz, _usual_shares(audience, tastes, lists, log, context)))
    if world.word_of_mouth:
        if friends is None:
            camps = dynamics.camps_of(dynamics.profiles_of(choice, tastes), rng := streams.get("friends"))
            friends = dynamics.generated_friends(camps, world.friends, world.homophily, rng)
        parts.append(dynamics.WordOfMouth(world.word_of_mouth, friends))
    if context.simulation.networks:
        parts.append(dynamics.Overlap(dynamics.profiles_of(choice, tastes), streams.get("pairs")))
    return audience, replace(state, recommender=replace(state.recommender, log=log), parts=tuple(parts))


def _usual_shares(audience: Audience, tastes: Agents, lists: Ints, log: Events, context: ReplicateContext) -> Floats:
    """Each item's consumption at the start. One that is not yet on offer has what browsing would give it."""
    choice, now, rng = audience.choice, context.candidates(log).at(context.moment(1)), context.streams.get("usual")
    slots, from_browsing = choice.weights(tastes, lists, now)
    if rule := context.assumptions.rule():
        had = hits(lists, log.signed_in().pairs())
        shown = Shown(np.arange(len(lists)), lists, choice.attraction(slots), choice.attention(context.k), had)
        tries = np.array([rule(shown, rng) for _ in range(-(-_SAMPLED_VISITS // len(lists)))])
        taken, per_weight = tries.mean(axis=0), (~tries.any(axis=2)).mean(axis=0) / (from_browsing + choice.leave)
    else:
        per_weight = 1 / (choice.boost * slots.sum(axis=1) + from_browsing + choice.leave)
        taken = choice.boost * slots * per_weight[:, None]
    listed = np.bincount(lists.ravel() + 1, (taken * audience.visit_rates[:, None]).ravel(), log.n_items + 1)[1:]

    def browsed(candidates: Candidates) -> Floats:
        blocks = choice.pulls(tastes, lists, candidates)
        return np.sum([(audience.visit_rates * per_weight)[rows] @ browsing for rows, _, browsing in blocks], axis=0)

    available, as_it_is = context.available(log, 1), browsed(now)
    if_offered = browsed(Candidates.unconsumed(replace(log[:0], availability=None)))
    return np.where(available, as_it_is + listed, if_offered * as_it_is.sum() / if_offered[available].sum())
