"""Training an arm's policies on that arm's log."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from simrec.core.arrays import Ints
from simrec.data import Impressions
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT
from simrec.models import Training
from simrec.policy import Policy, PolicySettings, training_for
from simrec.ranking import LEAST_TESTED_USERS, MOST_VALIDATION_USERS, Holdout, TimedScorer
from simrec.simulation.state import Learner, RecommenderState, ReplicateContext


def retrain(
    recommender: RecommenderState,
    settings: PolicySettings,
    context: ReplicateContext,
    number: int,
    truth: object = None,
) -> Policy:
    """Fit afresh when the model changes or a refit is due. Otherwise continue, also under a new ranker.

    `truth` is a supplied audience, which only an oracle is given.
    """
    (learner,) = recommender.learners = learners_for(recommender, [settings], context, number)
    return train(recommender, learner, settings, context, number, truth)


def learners_for(
    recommender: RecommenderState, policies: Sequence[PolicySettings], context: ReplicateContext, number: int
) -> list[Learner]:
    """For each policy its own learner of the last round, or else another's with the same model, or else a new one."""
    period = context.simulation.training.refit_every or np.inf
    learners: list[Learner] = []
    for place, policy in enumerate(policies):
        earlier = recommender.learners[place:] + recommender.learners[:place]
        fitting = (each for each in earlier if each.settings == policy.model and number - each.fitted_in < period)
        learner = next(fitting, Learner(policy.model, None, number))
        learners.append(copy.deepcopy(learner) if any(learner is each for each in learners) else learner)
    return learners


def train(
    recommender: RecommenderState,
    learner: Learner,
    settings: PolicySettings,
    context: ReplicateContext,
    number: int,
    truth: object = None,
) -> Policy:
    options, log = context.simulation.training, recommender.log
    model = learner.model = learner.model or settings.model.build()
    fresh, since = learner.fitted_in == number, options.window_start(number)

    first, held_out, n_sampled = (
        int(np.searchsorted(recommender.event_rounds, since)),
        np.zeros(len(log), dtype=bool),
        0,
    )
    if fresh and model.stops_early:
        n_sampled = max(MOST_VALIDATION_USERS, options.validation_users)
    elif settings.ranker.needs_validation:
        n_sampled = min(options.validation_users, -(-len(context.agent_clusters) // 2))
    if n_sampled:
        last = _last_events(recommender, context, n_sampled)
        last = last[recommender.event_rounds[last] >= learner.trained_on_all_before]
        # Users who left before the window would otherwise pile up, and say nothing of today's model.
        recent = last[last >= first]
        held_out[recent if len(recent) >= LEAST_TESTED_USERS else last] = True
    else:
        learner.trained_on_all_before = max(number, 1)

    events = log[first:][~held_out[first:]] if held_out.any() else log[first:]
    remembered = np.pad(learner.seen, (0, log.n_users - len(learner.seen))) & model.continues
    seen = learner.seen = remembered | (events.signed_in().user_counts() > 0)
    judged = log[held_out]
    judged, validation = judged[seen[judged.users] | (not model.personal)], None
    if len(judged):
        histories = log[(judged.user_counts() > 0).take(log.users) & ~held_out]
        validation = Holdout.of(judged, context.candidates(histories), context.k)

    training = Training(
        *(events, context.groups, context.streams.get("training", number), validation),
        features=context.features.of_users(recommender.agent_of_user),
        round=number,
        audience=truth if model.is_oracle else None,
    )
    if context.keeps_impressions:
        shown = [each for each in recommender.impressions if len(each) and each.rounds[0] >= since]
        training = replace(training, impressions=Impressions.joined(shown, context.k))
    known = training_for(model, training)
    if context.catalogue and not isinstance(model, TimedScorer):  # which only counts, and scores every item itself
        known = known.of_first_items(int((context.catalogue.first_rounds <= number).sum()))
    if fresh:
        model.fit(known)
    else:
        model.update(known, options.epochs)
    policy = Policy(settings, model, replace(training, rng=context.streams.get("tuning", number)), seen)
    if fresh and model.stops_early and validation and not validation.can_tune:
        policy.tuning["untuned_epochs"] = True
    return policy


def _last_events(recommender: RecommenderState, context: ReplicateContext, n_sampled: int) -> Ints:
    """The sample is a fixed set of seats, so an event stays held out until its user has a later one."""
    log = recommender.log
    # Copies of a user are sampled together, or one would train on the event that another holds out.
    users, origins = np.unique(context.agent_origins, return_inverse=True)
    places = context.streams.get("validation users").permutation(len(users))
    sampled = places[origins] < n_sampled * len(users) / len(origins)
    last = np.zeros(log.n_users, np.int64)
    np.maximum.at(last, log.users, np.arange(len(log)))
    return last[sampled[recommender.agent_of_user] & (log.signed_in().user_counts() >= MIN_EVENTS_TO_HOLD_OUT)]
