"""Turning drawn life cycles into item biases, by a rehearsal of the whole run in which nothing is changed.

Life cycles are shares of consumption. A share also depends on who has had the item already, on what agents have just
consumed, and on the list under which the log was collected. The rehearsal solves, round by round, for the biases that
give the drawn shares in spite of all that. Every arm then meets those same biases, and its lists do the rest.
"""

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simrec.audience import ChoiceRule, FittedAudience, Tastes, Visits, match_shares, sample_by_activity
from simrec.core.arrays import NO_ITEM, Floats
from simrec.core.plugins import during
from simrec.dynamics import AudienceState
from simrec.models import MostPopSettings
from simrec.policy import Policy, PolicySettings
from simrec.ranking import History, Query
from simrec.simulation.context import Replicate, ReplicateContext
from simrec.simulation.retraining import retrain
from simrec.simulation.state import ArmState
from simrec.simulation.turnover import replace_leavers
from simrec.simulation.visits import RoundVisits

_SAMPLED_CELLS = 4_000_000  # agents x items
_LEAST_SAMPLED = 5000
_TOLERANCE = 0.01  # total variation between expected and drawn shares
_MOST_ITERATIONS = 8
_MOST_CORRECTION = 6.0  # of an item's bias, against the log of its share
_LEAST_SHARE = 1e-9
_MOST_FROM_LIST = 0.75  # of the listed items' consumption; some people would find them without the list


class StatusQuo(NamedTuple):
    """The item biases under which the audience follows the drawn life cycles."""

    biases: Floats
    """Rounds x items. Before an item arrives, it has the bias of its first round."""
    distance: float
    """The total variation that remains between the expected and the drawn shares, as a mean over the rounds."""


@during("Calibration to the life cycles")
def rehearse(
    state: ArmState,
    tastes: Tastes,
    choice: ChoiceRule,
    starting: PolicySettings,
    context: ReplicateContext,
    list_share: float,
) -> StatusQuo:
    """Solve for each round's item biases.

    Args:
        state: Before round 1. It is kept as it is.
        tastes: The model from which newcomers are drawn.
        choice: The agents' choice rule, for the catalogue with its premieres. Its biases are not used.
        starting: The policy that serves round 1.
        context: The replicate, whose catalogue has the drawn shares.
        list_share: The share of consumption that comes from the list, if the log was collected under one.
    """
    shares_by_round = context.catalogue.shares_by_round
    assert shares_by_round is not None
    state = copy.deepcopy(state)
    context = _for_rehearsal(context)
    if not context.world.logged_under:
        starting = PolicySettings(model=MostPopSettings())  # nobody looks at this list
        list_share = 0.0
    activity = state.recommender.log.user_counts()
    # Nobody leaves a visit with nothing, so each visit is an event.
    audience = FittedAudience(tastes, replace(choice, leave=0.0), activity * context.world.volume)
    size = max(_LEAST_SAMPLED, _SAMPLED_CELLS // shares_by_round.shape[1])
    sample, weights = sample_by_activity(activity, size, context.streams.get("status quo agents"))

    biases = np.empty_like(shares_by_round[1:])
    distances = []
    corrections = np.zeros(shares_by_round.shape[1], np.float32)
    for number, shares in enumerate(shares_by_round[1:], start=1):
        replace_leavers(state, tastes, context, number)
        policy = retrain(state.recommender, starting, context, number)
        candidates = context.candidates(state.agent_histories()).at(context.clock.time_in(number))
        query = Query(state.agent_users, candidates, History.of(state.recommender.log))
        lists = policy.lists(query[sample], context.k, context.streams.get("status quo lists", number))
        visits = Visits(state.agent_tastes[sample], lists[None], candidates[sample], weights)

        log_shares = np.log(np.maximum(shares, _LEAST_SHARE))
        guess = replace(audience.choice, item_biases=log_shares + corrections)
        bounds = (log_shares - _MOST_CORRECTION, log_shares + _MOST_CORRECTION)
        from_list = min(list_share, _MOST_FROM_LIST * _listed_share(visits, shares))
        fit = match_shares(guess, visits, shares, from_list, bounds, _TOLERANCE, _MOST_ITERATIONS)
        biases[number - 1] = fit.choice.item_biases
        corrections = fit.choice.item_biases - log_shares
        distances.append(fit.distance)
        if number < context.n_rounds:
            _serve(state, Replicate(context, replace(audience, choice=fit.choice)), policy, query, number)

    rounds = np.arange(context.n_rounds)[:, None]
    first_rounds = np.minimum((shares_by_round[1:] > 0).argmax(axis=0), context.n_rounds - 1)
    return StatusQuo(np.take_along_axis(biases, np.maximum(rounds, first_rounds), axis=0), float(np.mean(distances)))


def _for_rehearsal(context: ReplicateContext) -> ReplicateContext:
    """Return the context with the logit as its choice rule, and with no more work than the biases need."""
    return replace(
        context,
        world=context.world.model_copy(update={"choice": "logit"}),
        k=context.k if context.world.logged_under else 1,
        recording=replace(context.recording, keeps_impressions=False),
    )


def _listed_share(visits: Visits, shares: Floats) -> float:
    """Return about how much of the consumption is of items that stand in the agent's own list."""
    lists = visits.lists[0]
    n_listing = np.bincount(lists[lists != NO_ITEM], minlength=len(shares))
    return float(shares @ (n_listing / np.maximum(visits.candidates.users_per_item(), 1)))


def _serve(state: ArmState, replicate: Replicate, policy: Policy, query: Query, number: int) -> None:
    """Let the agents make one round's visits, and add what they consume to the state."""
    audience = replicate.audience
    available = replicate.context.clock.available(state.recommender.log, number)
    in_round = AudienceState(audience.choice, state.agent_tastes, audience.visit_rates, available)
    policy.remember_rankings(state.agent_users)
    visits = RoundVisits(number, replicate, in_round, policy, {}, query, state.agent_histories())
    for _ in range(visits.n_waves):
        visits.serve_wave()
    state.record(visits.consumption().events, number, audience.choice.affinity)
