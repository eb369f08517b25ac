"""Training an arm's policy on that arm's log."""

import numpy as np

from simrec.base.arrays import Bools
from simrec.data import Events
from simrec.data.split import MIN_EVENTS_TO_HOLD_OUT
from simrec.models import Training
from simrec.policy import Policy, PolicySettings
from simrec.ranking import MOST_VALIDATION_USERS, Holdout
from simrec.simulation.state import Service, Setting


def retrain(service: Service, settings: PolicySettings, setting: Setting, round_number: int) -> Policy:
    """Fit afresh after a switch or when a refit is due; otherwise continue from the last round's model."""
    options = setting.training
    refit_due = options.refit_every and round_number - service.fitted_in >= options.refit_every
    if service.model is None or settings != service.policy or refit_due:
        service.policy, service.model, service.fitted_in = settings, settings.model.build(), round_number
    fresh = service.fitted_in == round_number

    events = service.log
    if options.window:
        events = events[service.event_rounds >= round_number - options.window]
    # The sample is a fixed set of seats, so a model that continues has never trained on a held-out event.
    n_sampled = 0
    if fresh and service.model.stops_early:
        n_sampled = max(MOST_VALIDATION_USERS, options.validation_users)
    elif settings.ranker.needs_validation:
        n_sampled = min(options.validation_users, -(-len(setting.seat_clusters) // 2))
    validation = None
    if n_sampled:
        held_out = _last_events(events, service, setting, n_sampled)
        if held_out.any():
            validation = Holdout.of(events[held_out], setting.candidates(events[~held_out]), setting.k)
            events = events[~held_out]

    training = Training(events, setting.groups, setting.streams.get("training", round_number), validation)
    if fresh:
        service.model.fit(training)
    else:
        service.model.update(training, options.epochs)
    return Policy(settings, service.model, events, validation, setting.streams.get("tuning", round_number))


def _last_events(events: Events, service: Service, setting: Setting, n_sampled: int) -> Bools:
    sampled = setting.streams.get("validation users").permutation(len(setting.seat_clusters)) < n_sampled
    last = np.zeros(events.n_users, np.int64)
    np.maximum.at(last, events.users, np.arange(len(events)))
    held_out = np.zeros(len(events), dtype=bool)
    held_out[last[sampled[service.user_seats] & (events.user_counts() >= MIN_EVENTS_TO_HOLD_OUT)]] = True
    return held_out
