"""Agents who leave, and the newcomers who take their place."""

from dataclasses import replace

import numpy as np

from simrec.audience import Tastes
from simrec.simulation.context import ReplicateContext
from simrec.simulation.state import ArmState


def replace_leavers(state: ArmState, tastes: Tastes, context: ReplicateContext, number: int) -> None:
    """Replace each agent who leaves by a newcomer: a new user with no history, whose taste is drawn afresh.

    This happens before every round but the first, so a run ends with the agents who took part in its last round.
    """
    if number <= 1:
        return
    recommender = state.recommender
    rng = context.streams.get("turnover", number)
    probabilities = np.full(len(state.agent_users), context.world.turnover_rate)
    for dynamic in state.dynamics:
        probabilities = dynamic.leaving_probabilities(probabilities)
    leavers = np.flatnonzero(rng.random(len(probabilities)) < probabilities)
    state.agent_tastes[leavers] = tastes.draw(leavers, rng)
    for dynamic in state.dynamics:
        dynamic.on_arrival(leavers, state.agent_tastes[leavers])

    signed_in = leavers[~recommender.log.is_anonymous(leavers)]
    state.agent_users[signed_in] = len(recommender.agent_of_user) + np.arange(len(signed_in))
    recommender.agent_of_user = np.concatenate([recommender.agent_of_user, signed_in])
    recommender.joined_in = np.pad(recommender.joined_in, (0, len(signed_in)), constant_values=number)
    recommender.log = replace(recommender.log, n_users=len(recommender.agent_of_user))
