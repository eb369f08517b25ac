"""Setting the choice rule so that the starting policy reproduces the log and the declared shares."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from simrec.audience.choice import ChoiceRule
from simrec.audience.click_models import Rule, Shown
from simrec.audience.settings import AudienceSettings
from simrec.audience.tastes import Agents
from simrec.core.arrays import NO_ITEM, Bools, Floats, Ints
from simrec.core.errors import InputError
from simrec.ranking import Candidates, hits

_TOLERANCE = 1e-3  # total variation between expected and logged item shares
_MOST_ITERATIONS = 100
_SAMPLED_SLOTS = 1_000_000
LOG_LIMIT = 30.0  # of boost, leave and any correction; only an impossible target goes further


class NoAudienceError(InputError):
    """The log rules these assumptions out."""


@dataclass(frozen=True)
class Visits:
    """Agents, what they are shown, and each one's share of the visits."""

    tastes: Agents
    lists: Ints
    """Draws x agents x k."""
    candidates: Candidates
    activity: Floats


def calibrate(
    choice: ChoiceRule, start: Visits, counts: Ints, world: AudienceSettings, list_share: float, is_settled: bool
) -> tuple[ChoiceRule, int, float]:
    """Return the rule under which these visits give the declared shares and the items' `counts`.

    Also return the number of iterations, and the distance from `counts` that remains.
    If the item biases of `choice` are settled, only the declared shares are left to meet.
    """
    # An item that every agent has already consumed can have no share.
    logged, given = counts * (start.candidates.users_per_item() > 0), choice.item_biases
    for iteration in range(1, _MOST_ITERATIONS + 1) if logged.any() else ():
        solved = _solve_boost_and_leave(choice, start, list_share, world.leave_share)
        if solved is None:
            break
        choice, chance_per_weight = solved
        expected = expected_shares(choice, start, chance_per_weight, with_list=world.logged_under is not None)
        distance = float(np.abs(expected - logged / logged.sum()).sum() / 2)
        if distance < _TOLERANCE or is_settled:
            return choice, iteration, distance
        ratios = np.where(logged > 0, logged / logged.sum() / np.maximum(expected, 1e-30), 1.0)
        biases = choice.item_biases + np.log(ratios)
        if np.abs(biases - given).max() > LOG_LIMIT:
            break
        choice = replace(choice, item_biases=(biases - biases.mean()).astype(np.float32))
    raise NoAudienceError(why_not(start.candidates, world, list_share))


def calibrate_rule(
    choice: ChoiceRule,
    rule: Rule,
    start: Visits,
    had: sparse.csr_array,
    world: AudienceSettings,
    list_share: float,
    seed: int,
) -> tuple[ChoiceRule, float]:
    """`boost` and `leave` under another rule than the logit, and the items that a visit then yields.

    A rule can only be run, so its shares are those of many visits, with the same luck at each try.
    """
    rng, (n_draws, n_agents, k) = np.random.default_rng(seed), start.lists.shape
    slots, from_browsing = choice.weights(start.tastes, start.lists, start.candidates)
    n_visits = _SAMPLED_SLOTS // k
    draws, agents = rng.integers(n_draws, size=n_visits), rng.choice(n_agents, n_visits, p=start.activity)
    lists, slots, from_browsing = start.lists[draws, agents], slots[draws, agents], from_browsing[agents]
    consumed = np.stack([hits(each, had) for each in start.lists])[draws, agents]

    def taken(log_boost: float) -> tuple[float, Bools]:
        """Items from the list on a visit, and the visits without any."""
        attraction = replace(choice, boost=np.exp(log_boost)).attraction(slots)
        shown = Shown(agents, lists, attraction, choice.attention(k), consumed)
        counts = rule(shown, np.random.default_rng([seed, 1])).sum(axis=1)
        return counts.mean(), counts == 0

    def excess_of_list(log_boost: float) -> float:
        listed, go_on = taken(log_boost)
        return (1 - list_share) * listed - list_share * (go_on.mean() - world.leave_share)

    try:
        log_boost = brentq(excess_of_list, -LOG_LIMIT, LOG_LIMIT, xtol=1e-3)
        listed, go_on = taken(log_boost)
        browsed = go_on.mean() - world.leave_share
        log_leave = brentq(
            lambda x: (go_on * from_browsing / (from_browsing + np.exp(x))).mean() - browsed, -LOG_LIMIT, LOG_LIMIT
        )
    except ValueError:  # no root between the limits
        listed, browsed = 0.0, 1.0
    if abs(listed / (listed + browsed) - list_share) > _TOLERANCE + 0.05 * list_share or not listed:
        raise NoAudienceError(
            f"No attraction makes this world.choice take {list_share:.3g} of consumption from the list while "
            f"{world.leave_share:g} of visits end with nothing. A rule must take more as attraction rises."
        )
    return replace(choice, boost=float(np.exp(log_boost)), leave=float(np.exp(log_leave))), float(listed + browsed)


def _solve_boost_and_leave(
    choice: ChoiceRule, start: Visits, list_share: float, leave_share: float
) -> tuple[ChoiceRule, Floats] | None:
    """Also gives the share of all visits that a unit of weight wins, for each draw and agent."""
    slots, from_browsing = choice.weights(start.tastes, start.lists, start.candidates)
    from_list, visit_shares = slots.sum(axis=-1), start.activity / len(start.lists)

    def chance_per_weight(boost: float, leave: float) -> Floats:
        return visit_shares / (boost * from_list + from_browsing + leave)

    def leave_for(boost: float) -> float:
        def excess(log_leave: float) -> float:
            return np.exp(log_leave) * chance_per_weight(boost, np.exp(log_leave)).sum() - leave_share

        return float(np.exp(brentq(excess, -3 * LOG_LIMIT, 3 * LOG_LIMIT, xtol=1e-6)))

    def excess_list_share(log_boost: float) -> float:
        boost = np.exp(log_boost)
        return boost * (from_list * chance_per_weight(boost, leave_for(boost))).sum() / (1 - leave_share) - list_share

    try:
        boost = float(np.exp(brentq(excess_list_share, -LOG_LIMIT, LOG_LIMIT, xtol=1e-6)))
    except ValueError:  # no root between the limits
        return None
    leave = leave_for(boost)
    return replace(choice, boost=boost, leave=leave), chance_per_weight(boost, leave)


def expected_shares(choice: ChoiceRule, start: Visits, chance_per_weight: Floats, with_list: bool) -> Floats:
    expected = np.zeros(start.candidates.n_items)
    for rows, slots, browsing in choice.weight_blocks(start.tastes, start.lists, start.candidates):
        chances = chance_per_weight[:, rows]
        expected += chances.sum(axis=0).astype(np.float32) @ browsing
        if with_list:
            listed = start.lists[:, rows]
            taken = (choice.boost * slots * chances[..., None])[listed != NO_ITEM]
            expected += np.bincount(listed[listed != NO_ITEM], weights=taken, minlength=len(expected))
    return expected / expected.sum()


def why_not(candidates: Candidates, world: AudienceSettings, list_share: float) -> str:
    message = (
        f"No audience reproduces this log's item shares with world.list_share {list_share:.3g} and "
        f"world.popularity_as_taste {world.popularity_as_taste:g}. "
    )
    advice = "Lower list_share or raise popularity_as_taste. " if world.logged_under else ""
    reach = np.bincount(candidates.hidden.indices, minlength=1).max() / len(candidates)
    if not world.allows_repeats and (reach > 0.5 or not advice):
        advice += (
            f"{reach:.0%} of users have already consumed the top item and cannot take it again; "
            "if they can, set world.repeats: true."
        )
    return (message + advice).strip()
