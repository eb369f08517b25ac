"""From a log or a plug-in to agents who are about to make their first visit."""

import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from simrec.audience import (
    Agents,
    Audience,
    Calibration,
    ChoiceRule,
    FittedAudience,
    SuppliedAudience,
    Tastes,
    Visits,
    calibrate,
    calibrate_click_model,
    match_history,
    recent_counts,
    sample_by_activity,
)
from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.core.plugins import during
from simrec.core.settings import seconds_in
from simrec.data import Events
from simrec.data.life_cycles import LifeCycles, Upcoming
from simrec.policy import Policy, PolicySettings
from simrec.ranking import History, Query, Replay
from simrec.simulation.catalogue import Catalogue
from simrec.simulation.context import Replicate, ReplicateContext
from simrec.simulation.dynamics import with_dynamics
from simrec.simulation.premieres import with_future
from simrec.simulation.retraining import retrain
from simrec.simulation.state import ArmState, RecommenderState
from simrec.simulation.status_quo import rehearse
from simrec.simulation.timeline import advance

_LISTS_PER_AGENT = 4  # these stand in for the expectation over a stochastic policy's lists
_CALIBRATED_CELLS = 25_000_000  # agents x items
_LEAST_CALIBRATED = 5000
_MOST_CALIBRATED = 50_000
_REPLAYED_CELLS = 15_000_000  # events x items
_LEAST_REPLAYED = 20_000
_MOST_REPLAYED = 100_000


@dataclass(frozen=True)
class Initialized:
    """One replicate's audience, and the state from which all of its arms start."""

    audience: Audience
    state: ArmState
    catalogue: Catalogue
    """With the items that will arrive."""
    calibration: Calibration | None
    """None for a supplied audience."""


@during("Calibration for round 1")
def initialize_fitted(
    log: Events,
    tastes: Tastes,
    starting: PolicySettings,
    context: ReplicateContext,
    list_share: float,
    whole_log: Events | None = None,
    friends: sparse.csr_array | None = None,
    life_cycles: LifeCycles | None = None,
    upcoming: Upcoming | None = None,
) -> Initialized:
    """Draw an agent for each user of the log, and calibrate their choices so that they reproduce it.

    Args:
        log: The starting log.
        tastes: The model of tastes that was fitted to it.
        starting: The policy that serves round 1.
        context: The replicate.
        list_share: The share of consumption that should come from the list.
        whole_log: Where `log` is a sample, the log whose shares of the items should be reproduced.
        friends: Users x users: who knows whom.
        life_cycles: Those of the whole log, if the catalogue moves. The agents then follow a drawn future of them.
        upcoming: The premieres that the item table announces.
    """
    world = context.world
    whole_log = whole_log or log
    continued = context.continued(log)
    choice = replace(ChoiceRule.of(tastes, world), layout=starting.layout)
    if life_cycles:
        context, continued = with_future(context, continued, life_cycles, upcoming)
        premiere_of = context.catalogue.premiere_of
        originals = np.where(premiere_of == NO_ITEM, np.arange(len(premiere_of)), premiere_of)
        choice = replace(choice, affinity=choice.affinity.with_copies(originals))

    agents = np.arange(log.n_users)
    agent_tastes = tastes.draw(agents, context.streams.get("agents"))
    sequences = log.in_sequences()
    tastes.affinity.remember(agent_tastes, sequences.users, sequences.items)
    state = ArmState(RecommenderState.starting_from(continued, world.volume), agents, agent_tastes)
    policy = retrain(RecommenderState.starting_from(continued, world.volume), starting, context, 1)

    # Where the items or the list changed during the log, today's need not reproduce the whole log's shares.
    biases_are_settled = bool(continued.availability or starting.recency)
    distance = np.nan
    bias_changes = None
    if life_cycles:
        biases, distance = rehearse(state, tastes, choice, starting, context, list_share)
        choice = replace(choice, item_biases=biases[0])
        bias_changes = biases - biases[0]
    elif biases_are_settled or choice.affinity.has_short_term_interest or not world.allows_repeats:
        choice, distance = _matched_to_log(choice, log, whole_log, agent_tastes, policy, context, list_share)
        choice = replace(choice, taste_biases=choice.item_biases)

    shares_by_round = context.catalogue.shares_by_round
    calibrator = _Calibrator(
        context=context,
        tastes=tastes,
        policy=policy,
        choice=choice,
        biases_are_settled=biases_are_settled,
        activity=log.user_counts(),
        item_counts=whole_log.item_counts() if shares_by_round is None else shares_by_round[1],
        list_share=list_share,
        rng=context.streams.get("calibration lists"),
    )
    # Busy agents use up their list's best items within a round, so round 1 would fall short of targets that
    # were met at its start. Half a rehearsal round gives the histories that its average visit will have.
    first_guess, _ = calibrator.calibrate(continued, agent_tastes)
    audience, calibration = calibrator.calibrate(*_after_half_a_round(state, first_guess, starting, context))
    audience = replace(audience, bias_changes=bias_changes)
    if biases_are_settled:
        calibration = replace(calibration, distance=distance)

    catalogue = context.catalogue
    if context.recording.dynamics:
        lists = policy.lists(_first_query(agents, continued, context), context.k, calibrator.rng)
        audience, state, catalogue = with_dynamics(audience, state, context, lists, friends)
    return Initialized(audience, state, catalogue, calibration)


@during("Beginning")
def initialize_supplied(log: Events, starting: PolicySettings, context: ReplicateContext) -> Initialized:
    """Let the world's audience plug-in draw a replicate. `log` is empty, and nothing is calibrated."""
    rng = context.streams.get("audience")
    agents = np.arange(log.n_users)
    audience: Audience = SuppliedAudience.drawn(context.world, rng)
    volume = context.world.volume
    state = ArmState(RecommenderState.starting_from(log, volume), agents, audience.tastes.draw(agents, rng))
    if context.recording.dynamics:
        policy = retrain(RecommenderState.starting_from(log, volume), starting, context, 1, audience.plugin)
        lists = policy.lists(_first_query(agents, log, context), context.k, rng)
        audience, state, _ = with_dynamics(audience, state, context, lists, None)
    return Initialized(audience, state, context.catalogue, None)


@dataclass(frozen=True, kw_only=True)
class _Calibrator:
    """This solves for the choice rule under which the starting policy gives the declared shares."""

    context: ReplicateContext
    tastes: Tastes
    policy: Policy
    choice: ChoiceRule
    biases_are_settled: bool
    activity: Ints
    """Each agent's number of events in the log."""
    item_counts: Ints | Floats
    list_share: float
    rng: np.random.Generator

    def calibrate(self, histories: Events, agent_tastes: Agents) -> tuple[Audience, Calibration]:
        """Return the audience that meets the targets when its agents have these histories and tastes."""
        context = self.context
        world = context.world
        size = int(np.clip(_CALIBRATED_CELLS // histories.n_items, _LEAST_CALIBRATED, _MOST_CALIBRATED))
        sample, visit_shares = sample_by_activity(self.activity, size, context.streams.get("calibrated seats"))
        query = _first_query(sample, histories, context)
        lists = np.stack([self.policy.lists(query, context.k, self.rng) for _ in range(_LISTS_PER_AGENT)])
        visits = Visits(agent_tastes[sample], lists, query.candidates, visit_shares)

        choice, iterations, distance = calibrate(
            self.choice, visits, self.item_counts, world, self.list_share, self.biases_are_settled
        )
        items_per_visit = 1 - world.leave_share
        if click_model := world.click_model():
            consumed = histories.of_users(sample).signed_in().pairs()
            seed = int(self.rng.integers(2**31))
            choice, items_per_visit = calibrate_click_model(
                choice, click_model, visits, consumed, world, self.list_share, seed
            )
        visit_rates = self.activity * world.volume / items_per_visit
        calibration = Calibration(choice.boost, choice.leave, iterations, distance, float(visit_rates.sum()))
        return FittedAudience(self.tastes, choice, visit_rates), calibration


def _first_query(users: Ints, log: Events, context: ReplicateContext) -> Query:
    """Return the query of these users in round 1, if `log` is what they have consumed."""
    candidates = context.candidates(log.of_users(users)).at(context.clock.time_in(1))
    return Query(users, candidates, History.of(log))


def _after_half_a_round(
    state: ArmState, audience: Audience, starting: PolicySettings, context: ReplicateContext
) -> tuple[Events, Agents]:
    """Return the log and the agents at the middle of round 1, from half of a rehearsal round. `state` is kept."""
    rehearsal = replace(copy.deepcopy(state), rounds_done=-1)
    context = replace(context, recording=replace(context.recording, keeps_impressions=False))
    audience = replace(audience, visit_rates=audience.visit_rates / 2)
    advance(rehearsal, Replicate(context, audience), {0: starting}, until=0)
    log = rehearsal.recommender.log
    assert log.times is not None
    # The rehearsal's times fill the whole round, and a query at its middle would not see the later events.
    return replace(log, times=np.minimum(log.times, context.clock.time_in(1))), rehearsal.agent_tastes


def _matched_to_log(
    choice: ChoiceRule,
    log: Events,
    whole_log: Events,
    agent_tastes: Agents,
    policy: Policy,
    context: ReplicateContext,
    list_share: float,
) -> tuple[ChoiceRule, float]:
    """Return the choice rule whose item biases reproduce the log when it is replayed, and the distance that remains.

    Under a MostPop of recent events, the biases are then matched to the log's last days, as that policy's list is.
    """
    assert log.times is not None and whole_log.times is not None
    world = context.world
    rng = context.streams.get("replay")
    replay = Replay(log, world.allows_repeats)
    n_replayed = int(np.clip(_REPLAYED_CELLS // log.n_items, _LEAST_REPLAYED, _MOST_REPLAYED))

    def replayed(events: Ints) -> Visits:
        sample = events[np.linspace(0, len(events) - 1, min(n_replayed, len(events))).astype(int)]
        query = replay.query(sample)
        lists = policy.lists(query, context.k, rng)
        agents = agent_tastes[query.users]
        choice.affinity.rewind(agents, query)
        return Visits(agents, lists[None], query.candidates, np.full(len(sample), 1 / len(sample)))

    choice, distance = match_history(choice, replayed(np.arange(len(log))), whole_log.item_counts(), world, list_share)
    if not policy.settings.recency:
        return choice, distance
    since = context.clock.period.end - seconds_in(policy.settings.recency)
    recent_events = np.flatnonzero(log.times >= since)
    if len(recent_events):
        visits = replayed(recent_events)
        target = recent_counts(choice, visits, whole_log[whole_log.times >= since].item_counts(), world, list_share)
        choice, _ = match_history(choice, visits, target, world, list_share)
    return choice, distance
