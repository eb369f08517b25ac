"""The static offline table: fit on training events, list once, compare with test events."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

from simrec import metrics
from simrec.base.arrays import Floats, Ints
from simrec.base.streams import Streams
from simrec.data import Groups, Split, populations
from simrec.models import ModelSettings, Training
from simrec.policy import Policy
from simrec.ranking import Candidates, Holdout
from simrec.scenario import Scenario

Row = dict[str, Any]


@dataclass
class Evaluation:
    """Of one policy: rows of metrics, and of what was tuned for each k."""

    rows: list[Row] = field(default_factory=list)
    tuning: list[Row] = field(default_factory=list)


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
    offline, users = scenario.offline, split.listed_users
    hidden = split.train if "train" in offline.exclude else split.train[:0]
    untrained = Candidates.unconsumed(hidden)
    validation = Holdout.of(split.valid, untrained, offline.main_k)
    # Novelty and RSP count the pairs that are not in training, whether or not validation events are hidden.
    unseen = untrained[users]
    candidates = (
        untrained.without(split.valid.users, split.valid.items)[users] if "valid" in offline.exclude else unseen
    )

    model = settings.build()
    model.fit(Training(split.train, groups, streams.get("offline training"), validation))
    evaluations = {name: Evaluation() for name, policy in scenario.policies.items() if policy.model == settings}
    for (name, evaluation), k in product(evaluations.items(), offline.k):
        own_model = copy.deepcopy(model)  # scoring may draw random numbers, and no row may affect another
        at_k = replace(validation, k=k)
        policy = Policy(scenario.policies[name], own_model, split.train, at_k, streams.get("offline tuning"))
        lists = policy.lists(users, candidates, k, streams.get("offline lists"))
        judged = dict(judge_lists(lists, split, unseen, groups, user_clusters, model.item_vectors()))
        for population, members in populations(user_clusters[users]):
            values = judged[population] | {"fallback_share": metrics.mean(policy.falls_back(users[members]))}
            evaluation.rows += [{"k": k, "users": population, "metric": m, "value": v} for m, v in values.items()]
        evaluation.tuning.append({"k": k, **policy.tuning})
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
