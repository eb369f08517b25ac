"""The most of a log that can have come from the lists of the policy under which it was collected."""

from dataclasses import replace

import numpy as np

from simrec.core.arrays import blocks
from simrec.core.plugins import during
from simrec.data import Events
from simrec.policy import PolicySettings
from simrec.ranking import Replay
from simrec.simulation.context import ReplicateContext
from simrec.simulation.retraining import retrain
from simrec.simulation.state import RecommenderState


@during("Calibration for round 1")
def list_share_limit(log: Events, starting: PolicySettings, context: ReplicateContext) -> float:
    """Return the share of the log's events that were in their user's list. No more can have come from the list.

    A personal model would recall the events that it was trained on, so it is judged on a random fifth of them.
    """
    rng = context.streams.get("list share limit")
    recommender = RecommenderState.starting_from(log, context.world.volume)
    is_judged = np.ones(len(log), dtype=bool)
    if starting.model.build().personal:
        is_judged = rng.permutation(len(log)) < len(log) / 5
        recommender = replace(recommender, log=log[~is_judged], event_rounds=recommender.event_rounds[~is_judged])
    policy = retrain(recommender, starting, context, 1)

    replay = Replay(log, context.world.allows_repeats)
    by_user = log.order_by_user()
    judged_events = by_user[is_judged[by_user]]
    n_listed = 0
    for block in blocks(len(judged_events), replay.most_hidden):
        events = judged_events[block]
        lists = policy.lists(replay.query(events), context.k, rng)
        n_listed += (lists == log.items[events, None]).sum()
    return float(n_listed / len(judged_events))
