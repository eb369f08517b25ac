"""From a log to calibrated agents who are about to make their first visit."""

import copy
from dataclasses import replace

import numpy as np
from scipy import sparse

from simrec.audience import (
    Audience,
    ChoiceRule,
    SuppliedAudience,
    SuppliedChoice,
    Tastes,
    Visits,
    calibrate,
    calibrate_rule,
    match_history,
    recent_counts,
)
from simrec.core.arrays import Ints, blocks
from simrec.core.plugins import during
from simrec.core.settings import seconds_in
from simrec.data import Events
from simrec.policy import Policy, PolicySettings
from simrec.ranking import Candidates
from simrec.simulation.dynamics import with_catalogue, with_dynamics
from simrec.simulation.retraining import retrain
from simrec.simulation.state import ArmState, RecommenderState, Replicate, ReplicateContext
from simrec.simulation.timeline import advance

_LISTS_PER_AGENT = 4  # stand in for the expectation over a stochastic policy's lists
_MOST_CALIBRATED = 100_000  # agents, who then stand for all
_REPLAYED_CELLS, _REPLAYED_EVENTS = 15_000_000, (20_000, 100_000)


@during("Calibration for round 1")
def begin(
    log: Events,
    tastes: Tastes,
    starting: PolicySettings,
    context: ReplicateContext,
    list_share: float,
    whole: Events | None = None,
    friends: sparse.csr_array | None = None,
) -> tuple[Audience, ArmState, dict[str, float]]:
    """A replicate's audience, the state from which all of its arms start, and the calibrated values.

    Where `log` is a sample, the items' shares are still those of the `whole` log.
    """
    agent_indices, history, whole, log = np.arange(log.n_users), log, whole or log, context.continued(log)
    start = ArmState(_service(log, context), agent_indices, tastes.draw(agent_indices, context.streams.get("agents")))
    policy = retrain(_service(log, context), starting, context, 1)
    rng, world, activity = context.streams.get("calibration lists"), context.assumptions, log.user_counts()
    # Where offer or list changed during the log, today's need not reproduce its shares.
    is_settled = bool(log.availability or starting.window)
    choice, of_history = ChoiceRule.of(tastes, context.assumptions), {}
    if is_settled or not context.assumptions.allows_repeats:
        choice, distance = _from_history(history, whole, choice, start, policy, context, list_share)
        of_history = {"distance": distance} if is_settled else {}
        choice = replace(choice, liking=choice.item_biases)

    def calibrated_for(histories: Events) -> tuple[Audience, dict[str, float]]:
        sample = np.sort(context.streams.get("calibrated seats").permutation(agent_indices)[:_MOST_CALIBRATED])
        candidates = context.candidates(histories.of_users(sample)).at(context.moment(1))
        lists = np.stack([policy.lists(sample, candidates, context.k, rng) for _ in range(_LISTS_PER_AGENT)])
        visits = Visits(start.agent_tastes[sample], lists, candidates, activity[sample] / activity[sample].sum())
        solved, values = calibrate(choice, visits, whole.item_counts(), world, list_share, is_settled)
        yield_of_visit = 1 - world.leave_share
        if rule := world.rule():
            had, seed = histories.of_users(sample).signed_in().pairs(), int(rng.integers(2**31))
            solved, yield_of_visit = calibrate_rule(solved, rule, visits, had, world, list_share, seed)
        visit_rates = activity * world.volume / yield_of_visit
        values |= {"boost": solved.boost, "leave": solved.leave, "visits": float(visit_rates.sum())}
        return Audience(tastes, solved, visit_rates), values

    # Busy agents use up their list's best items within a round, so round 1 would fall short of targets that
    # were met at its start. Half a rehearsal round gives the histories that its average visit will have.
    audience, _ = calibrated_for(log)
    rehearsal, plain = replace(copy.deepcopy(start), rounds_done=-1), replace(context, keeps_impressions=False)
    advance(
        rehearsal, Replicate(plain, replace(audience, visit_rates=audience.visit_rates / 2)), {0: starting}, until=0
    )
    audience, values = calibrated_for(rehearsal.recommender.log)
    if context.parts:
        lists = policy.lists(agent_indices, context.candidates(log).at(context.moment(1)), context.k, rng)
        audience, start = with_dynamics(audience, start, with_catalogue(context, history), lists, friends)
    return audience, start, values | of_history


@during("Beginning")
def begin_supplied(
    log: Events, starting: PolicySettings, context: ReplicateContext
) -> tuple[Audience, ArmState, dict[str, float]]:
    """The same for an audience that is a plug-in. Its log is empty, and nothing is calibrated."""
    world, agent_indices, rng = context.assumptions, np.arange(log.n_users), context.streams.get("audience")
    assert world.audience
    supplied = SuppliedAudience(world.audience)
    supplied.begin(rng)
    choice = SuppliedChoice(supplied, supplied.item_biases, 1.0, position_discount=world.position_discount)
    audience, start = (
        Audience(supplied, choice, np.ones(len(agent_indices))),
        ArmState(_service(log, context), agent_indices, supplied.draw(agent_indices, rng)),
    )
    if context.parts:
        policy = retrain(_service(log, context), starting, context, 1, supplied.plugin)
        lists = policy.lists(agent_indices, context.candidates(log).at(context.moment(1)), context.k, rng)
        audience, start = with_dynamics(audience, start, context, lists, None)
    return audience, start, {}


def _from_history(
    log: Events,
    whole: Events,
    choice: ChoiceRule,
    start: ArmState,
    policy: Policy,
    context: ReplicateContext,
    list_share: float,
) -> tuple[ChoiceRule, float]:
    """Item biases from the whole log; then, under a windowed MostPop, from its last window, as its list is."""
    assert log.times is not None and whole.times is not None
    world, rng, replay = context.assumptions, context.streams.get("replay"), _Replay(log, context)
    n_rows = int(np.clip(_REPLAYED_CELLS // log.n_items, *_REPLAYED_EVENTS))

    def replayed(events: Ints) -> Visits:
        events = events[np.linspace(0, len(events) - 1, min(n_rows, len(events))).astype(int)]
        users, candidates = log.users[events], replay.candidates(events)
        lists = policy.lists(users, candidates, context.k, rng)[None]
        return Visits(start.agent_tastes[users], lists, candidates, np.full(len(events), 1 / len(events)))

    choice, distance = match_history(choice, replayed(np.arange(len(log))), whole.item_counts(), world, list_share)
    since = context.period.end - seconds_in(window) if (window := policy.settings.window) else np.inf
    if len(recent := np.flatnonzero(log.times >= since)):
        visits = replayed(recent)
        target = recent_counts(choice, visits, whole[whole.times >= since].item_counts(), world, list_share)
        choice, _ = match_history(choice, visits, target, world, list_share)
    return choice, distance


class _Replay:
    """What could have been listed at the time of a logged event."""

    def __init__(self, log: Events, context: ReplicateContext) -> None:
        self._log, self._order = log, log.order_by_user()
        self._places = np.argsort(self._order)  # in that order, a user's earlier events are just before an event
        self.n_earlier = log.positions() * (~log.is_anonymous(log.users) & (not context.assumptions.allows_repeats))

    def candidates(self, events: Ints) -> Candidates:
        log, n_earlier = self._log, self.n_earlier[events]
        assert log.times is not None
        rows = np.repeat(np.arange(len(events)), n_earlier)
        steps_back = np.cumsum(n_earlier)[rows] - np.arange(len(rows))
        items = log.items[self._order[self._places[events][rows] - steps_back]]
        return Candidates(Events(rows, items, len(events), log.n_items).pairs(), log.availability, log.times[events])


@during("Calibration for round 1")
def list_share_limit(log: Events, starting: PolicySettings, context: ReplicateContext) -> float:
    """The share of the log's events that were in their user's list, with the user's earlier events hidden.

    A personal model would recall the events that it was trained on, so it is judged on a random fifth of them.
    """
    rng, recommender = context.streams.get("list share limit"), _service(log, context)
    judged = np.ones(len(log), dtype=bool)
    if starting.model.build().personal:
        judged = rng.permutation(len(log)) < len(log) / 5
        recommender = replace(recommender, log=log[~judged], event_rounds=recommender.event_rounds[~judged])
    policy = retrain(recommender, starting, context, 1)

    order, replay, n_listed = log.order_by_user(), _Replay(log, context), 0
    judged_events = order[judged[order]]
    for run in blocks(len(judged_events), int(replay.n_earlier.max())):
        events = judged_events[run]
        lists = policy.lists(log.users[events], replay.candidates(events), context.k, rng)
        n_listed += (lists == log.items[events, None]).sum()
    return float(n_listed / len(judged_events))


def _service(log: Events, context: ReplicateContext) -> RecommenderState:
    """A round adds `volume` times the log, so the log is worth 1 / volume rounds."""
    event_rounds = np.ceil(np.arange(1 - len(log), 1) / (max(len(log), 1) * context.assumptions.volume))
    return RecommenderState(log, event_rounds, np.arange(log.n_users))
