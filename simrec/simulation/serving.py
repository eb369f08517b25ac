"""The lists that a policy would serve at the end of a log, through the code that serves the simulation."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Floats, Ints
from simrec.core.plugins import during
from simrec.data import Events
from simrec.policy import PolicySettings
from simrec.rankers import Tuning
from simrec.ranking import History, Query
from simrec.simulation.context import ReplicateContext
from simrec.simulation.retraining import retrain, train
from simrec.simulation.state import RecommenderState


class Served(NamedTuple):
    """A list for each signed-in user. `items` and `scores` are users x k."""

    users: Ints
    items: Ints
    scores: Floats
    tuning: Tuning


@during("Making the lists")
def serve(log: Events, settings: PolicySettings, context: ReplicateContext) -> Served:
    """Train a policy on a log, and return its lists for the moment after the log's end."""
    recommender = RecommenderState.starting_from(log, context.world.volume)
    policy = retrain(recommender, settings, context, 1)
    tuning = policy.tuning
    if policy.model.needs_validation:  # as in the loop, it then goes on to the events that it had held out for that
        (learner,) = recommender.learners
        policy = train(recommender, replace(learner, fitted_in=0), settings, context, 1)
    users = np.flatnonzero(~log.is_anonymous(np.arange(log.n_users)))
    now = float(np.nextafter(context.clock.period.end, np.inf))
    query = Query(users, context.candidates(log).at(now)[users], History.of(log))
    policy.remember_rankings(users)
    policy.adapt(query, context.k)
    lists = policy.lists(query, context.k, context.streams.get("lists", 1))
    return Served(users, lists, policy.scores(query, lists), tuning | policy.tuning)
