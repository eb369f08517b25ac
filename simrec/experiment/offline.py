"""The static offline table: fit on training events, list once, compare with test events."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from simrec import metrics
from simrec.base.arrays import Floats, Ints
from simrec.base.streams import Streams
from simrec.data import Groups, Split, populations
from simrec.models import ModelSettings, Training
from simrec.policy import Policy
from simrec.ranking import Candidates, Holdout
from simrec.scenario import Scenario
from simrec.serving import Tuning

Row = dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    rows: list[Row]
    tuning: Tuning


def offline_tasks(
    scenario: Scenario, split: Split, groups: Groups, user_clusters: Ints, replicate: int
) -> dict[ModelSettings, Callable[[], dict[str, Evaluation]]]:
    """A task for each distinct model. Policies that differ only in their ranker share its fit."""
    streams = Streams(scenario.seed, replicate)
    return {
        policy.model: partial(_evaluate, policy.model, scenario, split, groups, user_clusters, streams)
        for policy in scenario.policies.values()
    }


def _evaluate(
    settings: ModelSettings,
    scenario: Scenario,
    split: Split,
    groups: Groups,
    user_clusters: Ints,
    streams: Streams,
) -> dict[str, Evaluation]:
    longest, exclude = max(scenario.offline.k), scenario.offline.exclude
    hidden = split.train if "train" in exclude else split.train[:0]
    validation = Holdout.of(split.valid, Candidates.unconsumed(hidden), longest)
    candidates = Candidates.unconsumed(hidden + split.valid if "valid" in exclude else hidden)[split.listed_users]
    # Novelty and RSP count the pairs that are not in training, whether or not validation events are hidden.
    unseen = Candidates.unconsumed(hidden)[split.listed_users]

    model = settings.build()
    model.fit(Training(split.train, groups, streams.get("offline training"), validation))
    evaluations = {}
    for name, policy_settings in scenario.policies.items():
        if policy_settings.model == settings:
            own_model = copy.deepcopy(model)  # scoring may draw random numbers, and no policy may affect another
            policy = Policy(policy_settings, own_model, split.train, validation, streams.get("offline tuning"))
            lists = policy.lists(split.listed_users, candidates, longest, streams.get("offline lists"))
            rows = [
                {"k": k, "users": users, "metric": metric, "value": value}
                for k in scenario.offline.k
                for users, values in judge_lists(
                    lists[:, :k], split, unseen, groups, user_clusters, model.item_vectors()
                )
                for metric, value in values.items()
            ]
            evaluations[name] = Evaluation(rows, policy.tuning)
    return evaluations


def judge_lists(
    lists: Ints,
    split: Split,
    unseen: Candidates,
    groups: Groups,
    user_clusters: Ints,
    item_vectors: Floats | None,
) -> Iterator[tuple[str, dict[str, float]]]:
    """Every offline metric, for all users and each cluster. `lists` and `unseen` follow `split.listed_users`."""
    wanted, counts = split.test.pairs()[split.listed_users], split.train.item_counts()
    similarities = metrics.list_similarities(lists, item_vectors)
    diversities = metrics.list_diversities(lists, split.train)
    for name, members in populations(user_clusters[split.listed_users]):
        theirs = lists[members]
        values = metrics.accuracy(theirs, wanted[members])
        values |= metrics.exposure(theirs, counts, unseen[members].users_per_item(), groups)
        values["reo"] = metrics.reo(theirs, wanted[members], groups)
        values["list_similarity"] = metrics.mean(similarities[members])
        values["diversity"] = metrics.mean(diversities[members])
        yield name, values
