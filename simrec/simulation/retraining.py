"""Training an arm's policy on that arm's log."""

from dataclasses import replace

import numpy as np

from simrec.base.arrays import Bools
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT
from simrec.models import Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import MOST_VALIDATION_USERS, Holdout
from simrec.simulation.state import Learner, Service, Setting


def retrain(service: Service, settings: PolicySettings, setting: Setting, round_number: int) -> Policy:
    """Fit afresh when the model changes or a refit is due. Otherwise continue, also under a new ranker."""
    options, log = setting.training, service.log
    learner = service.learner
    refit_due = learner and options.refit_every and round_number - learner.fitted_in >= options.refit_every
    if learner is None or learner.settings != settings.model or refit_due:
        learner = service.learner = Learner(settings.model, None, round_number)
    model = learner.model = learner.model or settings.model.build()
    fresh = learner.fitted_in == round_number

    n_sampled = 0
    if fresh and model.stops_early:
        n_sampled = max(MOST_VALIDATION_USERS, options.validation_users)
    elif settings.ranker.needs_validation:
        n_sampled = min(options.validation_users, -(-len(setting.seat_clusters) // 2))
    if n_sampled:
        held_out = _last_events(service, setting, n_sampled)
        held_out[: learner.trained_on_all_before] = False
    else:
        held_out = np.zeros(len(log), dtype=bool)
        learner.trained_on_all_before = len(log)

    events = log[~held_out & (service.event_rounds >= round_number - (options.window or np.inf))]
    remembered = np.pad(learner.seen, (0, log.n_users - len(learner.seen))) & model.continues
    seen = learner.seen = remembered | (events.signed_in().user_counts() > 0)
    judged = log[held_out & (seen[log.users] | (not model.personal))]
    validation = None
    if len(judged):
        histories = log[(judged.user_counts() > 0).take(log.users) & ~held_out]
        validation = Holdout.of(judged, setting.candidates(histories), setting.k)

    features = setting.features.of_users(service.user_seats)
    training = Training(events, setting.groups, setting.streams.get("training", round_number), validation, features)
    if fresh:
        model.fit(training.as_seen_by(model))
    else:
        model.update(training.as_seen_by(model), options.epochs)
    return Policy(settings, model, replace(training, rng=setting.streams.get("tuning", round_number)), seen)


def _last_events(service: Service, setting: Setting, n_sampled: int) -> Bools:
    """The sample is a fixed set of seats, so an event stays held out until its user has a later one."""
    log = service.log
    # Copies of a user are sampled together, or one would train on the event that another holds out.
    users, origins = np.unique(setting.seat_origins, return_inverse=True)
    places = setting.streams.get("validation users").permutation(len(users))
    sampled = places[origins] < n_sampled * len(users) / len(origins)
    last = np.zeros(log.n_users, np.int64)
    np.maximum.at(last, log.users, np.arange(len(log)))
    held_out = np.zeros(len(log), dtype=bool)
    held_out[last[sampled[service.user_seats] & (log.signed_in().user_counts() >= MIN_EVENTS_TO_HOLD_OUT)]] = True
    return held_out
