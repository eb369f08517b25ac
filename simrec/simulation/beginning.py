"""From a log to calibrated agents who are about to make their first visit."""

import copy
from dataclasses import replace

import numpy as np

from simrec.audience import Audience, Tastes, calibrate
from simrec.base.arrays import blocks
from simrec.base.plugins import during
from simrec.data import Events
from simrec.policy import PolicySettings
from simrec.simulation.retraining import retrain
from simrec.simulation.state import Service, Setting, State, World
from simrec.simulation.timeline import advance

_LISTS_PER_AGENT = 4  # stand in for the expectation over a stochastic policy's lists


@during("Calibration for round 1")
def begin(
    log: Events, tastes: Tastes, starting: PolicySettings, setting: Setting, list_share: float
) -> tuple[World, State, dict[str, float]]:
    """A replicate's world, the state from which all of its arms start, and the calibrated values."""
    seats = np.arange(log.n_users)
    start = State(_service(log, setting), seats, tastes.draw(seats, setting.streams.get("agents")))
    policy = retrain(_service(log, setting), starting, setting, round_number=1)
    rng = setting.streams.get("calibration lists")

    def calibrated_for(histories: Events) -> tuple[Audience, dict[str, float]]:
        candidates = setting.candidates(histories)[seats]
        lists = np.stack([policy.lists(seats, candidates, setting.k, rng) for _ in range(_LISTS_PER_AGENT)])
        return calibrate(tastes, log, start.agent_tastes, lists, candidates, setting.assumptions, list_share)

    # Busy agents use up their list's best items within a round, so round 1 would fall short of targets that
    # were met at its start. Half a rehearsal round gives the histories that its average visit will have.
    audience, _ = calibrated_for(log)
    rehearsal = replace(copy.deepcopy(start), rounds_done=-1)
    advance(rehearsal, World(setting, replace(audience, visit_rates=audience.visit_rates / 2)), {0: starting}, until=0)
    audience, values = calibrated_for(rehearsal.service.log)
    return World(setting, audience), start, values


@during("Calibration for round 1")
def list_share_limit(log: Events, starting: PolicySettings, setting: Setting) -> float:
    """The share of the log's events that were in their user's list, with the user's earlier events hidden.

    A personal model would recall the events that it was trained on, so it is judged on a random fifth of them.
    """
    rng, service = setting.streams.get("list share limit"), _service(log, setting)
    judged = np.ones(len(log), dtype=bool)
    if starting.model.build().personal:
        judged = rng.permutation(len(log)) < len(log) / 5
        service = replace(service, log=log[~judged], event_rounds=service.event_rounds[~judged])
    policy = retrain(service, starting, setting, round_number=1)

    # In this order, a user's earlier events are the ones just before an event.
    order = np.argsort(log.users, kind="stable")
    log, judged_events = log[order], np.flatnonzero(judged[order])
    positions, n_listed = log.positions(), 0
    for run in blocks(len(judged_events), int(positions.max())):
        events = judged_events[run]
        rows = np.repeat(np.arange(len(events)), positions[events])
        steps_back = np.cumsum(positions[events])[rows] - np.arange(len(rows))
        earlier = Events(rows, log.items[events[rows] - steps_back], len(events), log.n_items)
        lists = policy.lists(log.users[events], setting.candidates(earlier), setting.k, rng)
        n_listed += (lists == log.items[events, None]).sum()
    return float(n_listed / len(judged_events))


def _service(log: Events, setting: Setting) -> Service:
    """A round adds `volume` times the log, so the log is worth 1 / volume rounds."""
    event_rounds = np.ceil(np.arange(1 - len(log), 1) / (len(log) * setting.assumptions.volume))
    return Service(log, event_rounds, np.arange(log.n_users))
