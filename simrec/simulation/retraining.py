"""Training an arm's policies on that arm's log."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from simrec.core.arrays import Bools, Ints
from simrec.data import Events, Impressions
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT
from simrec.models import Model, Training
from simrec.policy import Policy, PolicySettings, training_for
from simrec.ranking import LEAST_TESTED_USERS, MOST_VALIDATION_USERS, History, Holdout
from simrec.simulation.context import ReplicateContext
from simrec.simulation.state import Learner, RecommenderState


def retrain(
    recommender: RecommenderState,
    settings: PolicySettings,
    context: ReplicateContext,
    number: int,
    audience: Any = None,
) -> Policy:
    """Train the policy that serves round `number`, and return it.

    Its model is fitted from scratch if it is new or a refit is due. Otherwise it continues, even under a new ranker.
    `audience` is the plug-in behind a supplied audience, which only an oracle model is given.
    """
    recommender.learners = learners_for(recommender.learners, [settings], context.training.refit_every, number)
    return train(recommender, recommender.learners[0], settings, context, number, audience)


def learners_for(
    earlier: list[Learner], policies: Sequence[PolicySettings], refit_every: int | None, number: int
) -> list[Learner]:
    """Return a learner for each policy: its own of the last round, or another's with the same model, or a new one."""
    learners: list[Learner] = []
    for place, policy in enumerate(policies):
        usable = (
            learner
            for learner in earlier[place:] + earlier[:place]
            if learner.settings == policy.model and number - learner.fitted_in < (refit_every or np.inf)
        )
        learner = next(usable, Learner(policy.model, None, number))
        is_taken = any(learner is other for other in learners)
        learners.append(copy.deepcopy(learner) if is_taken else learner)
    return learners


def train(
    recommender: RecommenderState,
    learner: Learner,
    settings: PolicySettings,
    context: ReplicateContext,
    number: int,
    audience: Any = None,
) -> Policy:
    """Fit or update one learner on the recommender's log, and return the policy that serves from it."""
    log = recommender.log
    model = learner.model or settings.model.build()
    learner.model = model
    is_fresh = learner.fitted_in == number
    first_round = context.training.window_start(number)
    first_event = int(np.searchsorted(recommender.event_rounds, first_round))

    n_validation_users = _n_validation_users(model, is_fresh, settings, context)
    is_held_out = np.zeros(len(log), dtype=bool)
    if n_validation_users:
        is_held_out[_validation_events(recommender, learner, context, n_validation_users, first_event)] = True
    else:
        learner.trained_on_all_before = max(number, 1)
    events = log[first_event:]
    if is_held_out.any():
        events = events[~is_held_out[first_event:]]

    still_known = np.pad(learner.seen, (0, log.n_users - len(learner.seen))) & model.continues
    learner.seen = still_known | (events.signed_in().user_counts() > 0)

    training = Training(
        events=events,
        groups=context.catalogue.in_round(number - 1).groups,  # a recommender cannot know the coming round's clusters
        rng=context.streams.get("training", number),
        validation=_holdout(log, is_held_out, learner.seen | (not model.personal), context),
        features=context.catalogue.features.of_users(recommender.agent_of_user),
        round=number,
        audience=audience if model.is_oracle else None,
        providers=context.catalogue.providers,
    )
    if context.recording.keeps_impressions:
        shown = [each for each in recommender.impressions if len(each) and each.rounds[0] >= first_round]
        training = replace(training, impressions=Impressions.joined(shown, context.k))

    known = training_for(model, training)
    has_arrived = context.catalogue.first_rounds <= max(number, 1)
    if not has_arrived.all():  # a model hears of an item only in the round of its arrival
        known = known.of_first_items(int(has_arrived.sum()))
    if is_fresh:
        model.fit(known)
    else:
        model.update(known, context.training.epochs)
    for_ranker = replace(training, rng=context.streams.get("tuning", number))
    policy = settings.build(model, for_ranker, learner.seen, learner.memory)
    if is_fresh and model.stops_early and training.validation and not training.validation.can_tune:
        policy.tuning["untuned_epochs"] = True
    return policy


def _n_validation_users(model: Model, is_fresh: bool, settings: PolicySettings, context: ReplicateContext) -> int:
    """Return how many users' last events are held out: for the model's tuning, for the ranker's, or none."""
    if is_fresh and model.needs_validation:
        return max(MOST_VALIDATION_USERS, context.training.validation_users)
    if settings.needs_validation:
        half_of_the_agents = -(-len(context.agents) // 2)
        return min(context.training.validation_users, half_of_the_agents)
    return 0


def _validation_events(
    recommender: RecommenderState, learner: Learner, context: ReplicateContext, n_users: int, first_event: int
) -> Ints:
    """Return the positions in the log of the sampled users' last events, as far as the model has not trained on them.

    The sample is a fixed set of agent indices, so an event stays held out until its user has a later one.
    """
    log = recommender.log
    # Copies of a user are sampled together, or one would train on the event that another holds out.
    distinct_origins, origins = np.unique(context.agents.users, return_inverse=True)
    places = context.streams.get("validation users").permutation(len(distinct_origins))
    is_sampled = places[origins] < n_users * len(distinct_origins) / len(origins)

    last_events = np.zeros(log.n_users, np.int64)
    np.maximum.at(last_events, log.users, np.arange(len(log)))
    has_enough = log.signed_in().user_counts() >= MIN_EVENTS_TO_HOLD_OUT
    last_events = last_events[is_sampled[recommender.agent_of_user] & has_enough]
    last_events = last_events[recommender.event_rounds[last_events] >= learner.trained_on_all_before]
    # Users who left before the training window would otherwise pile up, and they say nothing of today's model.
    recent = last_events[last_events >= first_event]
    return recent if len(recent) >= LEAST_TESTED_USERS else last_events


def _holdout(log: Events, is_held_out: Bools, can_be_scored: Bools, context: ReplicateContext) -> Holdout | None:
    """Return the held-out events of the users whom the model can score, or None if there are none."""
    held_out = log[is_held_out]
    held_out = held_out[can_be_scored[held_out.users]]
    if not len(held_out):
        return None
    their_other_events = log[(held_out.user_counts() > 0).take(log.users) & ~is_held_out]
    return Holdout.of(held_out, context.candidates(their_other_events), context.k, History.of(their_other_events))
