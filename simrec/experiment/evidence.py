"""Where a study had little to go on: fits that were not tuned or missed a target, and lists that left nothing out."""

from collections.abc import Sequence

import numpy as np

from simrec.data import Dataset
from simrec.experiment.arms import ArmResults
from simrec.experiment.offline import OfflineStudy, OfflineTrial, Row
from simrec.rankers.gumbel import UNTUNED_TEMPERATURE
from simrec.ranking import LEAST_TESTED_USERS
from simrec.scenario import Scenario
from simrec.simulation import ReplicateContext

_UNTUNED = {
    "untuned_epochs": "Early stopping was off, and all epochs were trained,",
    "untuned_alpha": "alpha: auto was not tuned, and the model's default was used,",
    "untuned_temperature": f"temperature: auto was not tuned, and {UNTUNED_TEMPERATURE:g} was used,",
    "untuned_prices": "The accuracy_budget of balanced could not be checked, and its full prices were used,",
}


def untuned_notes(fits: Sequence[Row]) -> list[str]:
    """Return a note for each kind of tuning that was skipped in some of the rows of the tuning table."""
    notes = []
    for flag, consequence in _UNTUNED.items():
        if places := _places([fit for fit in fits if fit.get(flag)]):
            notes.append(
                f"{consequence} for {places}. Tuning needs {LEAST_TESTED_USERS} users who have a validation event "
                "and more items to choose from than a list has slots."
            )
    return notes


def missed_targets(fits: Sequence[Row]) -> list[str]:
    """Return a note if the balanced ranker stayed far from its target, for its budget or for another reason."""
    limited = [fit for fit in fits if fit.get("bound_reached") == "budget"]
    stuck = [fit for fit in fits if fit.get("misses_target") and fit.get("bound_reached") != "budget"]
    reasons = {
        "kept its accuracy_budget, and so fell short of its target": limited,
        "found no prices that reach its target": stuck,
    }
    return [
        f"balanced {reason}, for {_places(own)}. The gaps to the targets add up to at most "
        f"{max(fit.get('target_gap', 0) for fit in own):.0%} of the slots."
        for reason, own in reasons.items()
        if own
    ]


def _places(fits: Sequence[Row]) -> str:
    """Name the policies of these fits, as in `fm (offline at k = 10, and in 2 of the loop's rounds)`."""
    named = []
    for policy in dict.fromkeys(fit["policy"] for fit in fits):
        own = [fit for fit in fits if fit["policy"] == policy]
        lengths = sorted({fit["k"] for fit in own if "k" in fit and "round" not in fit})
        rounds = {fit["round"] for fit in own if "round" in fit}
        where = []
        if lengths:
            where.append(f"offline at k = {', '.join(map(str, lengths))}")
        if rounds:
            where.append(f"in {len(rounds)} of the loop's rounds")
        named.append(f"{policy} ({', and '.join(where)})" if where else policy)
    return ", ".join(named)


def whole_lists_offline(scenario: Scenario, dataset: Dataset) -> dict[str, float]:
    """Return, for each k, the share of the tested users whose list has room for all of their candidates."""
    split = dataset.split
    is_tested = split.test.user_counts()[split.listed_users] > 0
    sizes = OfflineTrial(scenario, OfflineStudy.of(dataset, 1)).test_query.candidates[is_tested].sizes()
    return {str(k): float((sizes <= k).mean()) for k in scenario.offline.k}


def whole_lists_in_loop(context: ReplicateContext, arm_results: ArmResults) -> float:
    """Return the share of agents whose last list has room for all of their candidates, in the arm where it is highest.

    Only the base world's first replicate keeps its log, and it stands for the others.
    """
    last_round = context.n_rounds
    shares = [0.0]
    for result in arm_results.values():
        if recommender := result.final.recommender:
            # Users are numbered as they arrive, so an agent's present user is the one with the highest number.
            present_users = np.zeros(len(context.agents), np.int64)
            np.maximum.at(present_users, recommender.agent_of_user, np.arange(len(recommender.agent_of_user)))
            histories = recommender.log[recommender.event_rounds < last_round].of_users(present_users)
            sizes = context.candidates(histories).at(context.clock.time_in(last_round)).sizes()
            shares.append(float((sizes <= context.k).mean()))
    return max(shares)
