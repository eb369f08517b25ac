"""The static offline study: fit on training events, list once, compare with held-out events."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from simrec import metrics
from simrec.core.arrays import Floats, Ints
from simrec.core.plugins import during
from simrec.core.streams import Streams
from simrec.data import Dataset, Features, Groups, Split, cluster_items, populations
from simrec.experiment import examples
from simrec.models import Model, ModelSettings, Training
from simrec.policy import Policy, training_for
from simrec.ranking import Candidates, Holdout
from simrec.scenario import Scenario

Row = dict[str, Any]
Evaluation = dict[str, list[Row]]
"""One policy's rows, by the name of their table. Its `lists` are for validation, and are not stored."""


@dataclass(frozen=True)
class OfflineStudy:
    split: Split
    groups: Groups
    features: Features
    user_clusters: Ints
    replicate: int
    test_only: bool = False
    """Whether to leave out all but the metrics on the test events."""

    @classmethod
    def of(cls, dataset: Dataset, replicate: int) -> "OfflineStudy":
        return cls(dataset.split, dataset.groups, dataset.features, dataset.user_clusters, replicate)


def offline_tasks(scenario: Scenario, study: OfflineStudy) -> dict[ModelSettings, Callable[[], dict[str, Evaluation]]]:
    """A task for each distinct model. Policies that differ only in their ranker share its fit."""
    return {policy.model: partial(_evaluate, policy.model, scenario, study) for policy in scenario.policies.values()}


def _evaluate(settings: ModelSettings, scenario: Scenario, study: OfflineStudy) -> dict[str, Evaluation]:
    names = [name for name, policy in scenario.policies.items() if policy.model == settings]
    with during("The offline study" + " after the last round" * study.test_only):
        trial, model = OfflineTrial(scenario, study), settings.build()
        model.fit(training_for(model, trial.training("offline training", scenario.offline.main_k)))
        evaluations = {name: trial.evaluate(name, model) for name in names}
        if trial.gives_examples and scenario.compares_groups and model.personal:
            evaluations[names[0]]["scores"] = examples.score_rows(
                model.score, study.split, study.groups, trial.streams.get("example scores")
            )
    return evaluations


class OfflineTrial:
    """What all policies of a study are given, and judged against."""

    def __init__(self, scenario: Scenario, study: OfflineStudy) -> None:
        self.scenario, self.study = scenario, study
        self.streams = Streams(scenario.seed, study.replicate)
        self.gives_examples = study.replicate == 1 and not study.test_only
        split = study.split
        exclude = () if split.has_repeats else scenario.offline.exclude
        untrained = Candidates.unconsumed(split.train if "train" in exclude else split.train[:0])
        self.validation = Holdout.of(split.valid, untrained, scenario.offline.main_k)

        at_test = untrained.at(split.test.first_times())
        # Novelty and RSP count the pairs that are not in training, whether or not validation events are hidden.
        self.unseen = self.candidates = at_test[split.listed_users]
        if "valid" in exclude:
            self.candidates = at_test.without(split.valid.users, split.valid.items)[split.listed_users]
        tested_only = len(split.listed_users) == len(np.unique(split.test.users))
        self.validated_users = np.unique(split.valid.users) if tested_only else split.listed_users
        self.at_validation = untrained.at(split.valid.first_times())[self.validated_users]

    def training(self, purpose: str, k: int) -> Training:
        study, validation = self.study, replace(self.validation, k=k)
        return Training(study.split.train, study.groups, self.streams.get(purpose), validation, study.features)

    def evaluate(self, name: str, model: Model) -> Evaluation:
        study, split, users = self.study, self.study.split, self.study.split.listed_users
        evaluation: Evaluation = defaultdict(list)
        for k in self.scenario.offline.k:
            own_model = copy.deepcopy(model)  # scoring may draw random numbers, and no row may affect another
            policy = Policy(self.scenario.policies[name], own_model, self.training("offline tuning", k))
            lists = policy.lists(users, self.candidates, k, self.streams.get("offline lists"))
            judged = dict(
                judge_lists(lists, split, self.unseen, study.groups, study.user_clusters, model.item_vectors())
            )
            tested = split.test.pairs()[users]
            for population, members in populations(study.user_clusters[users]):
                values = judged[population] | {"fallback_share": metrics.mean(policy.falls_back(users[members]))}
                values |= self._own_metrics(lists[members], tested[members])
                evaluation["offline"] += _metric_rows(k, population, values)
            if study.test_only:
                continue
            untuned_epochs = k == self.validation.k and model.stops_early and not self.validation.can_tune
            evaluation["tuning"].append({"k": k, "untuned_epochs": untuned_epochs, **policy.tuning})
            if self.gives_examples and k == self.scenario.offline.main_k:
                evaluation["lists"].append({"items": lists})
            evaluation["groups"] += self._group_rows(lists)
            lists = policy.lists(self.validated_users, self.at_validation, k, self.streams.get("offline lists"))
            wanted = split.valid.pairs()[self.validated_users]
            values = _headline_metrics(lists, wanted, policy.popularity, self.at_validation, study.groups)
            evaluation["offline_valid"] += _metric_rows(k, "all", values | self._own_metrics(lists, wanted))
            if self.gives_examples and k == self.scenario.offline.main_k:
                evaluation["rankings"] = examples.ranking_rows(
                    policy, split, self.candidates, study.user_clusters, k, self.streams.get("example users")
                )
        return evaluation

    def _own_metrics(self, lists: Ints, wanted: sparse.csr_array) -> dict[str, float]:
        shown = metrics.Lists(lists, wanted, self.study.split.train.item_counts(), self.study.features.item_ids)
        return metrics.own_metrics(self.scenario.metrics, shown)

    def _group_rows(self, lists: Ints) -> list[Row]:
        split, groups = self.study.split, self.study.groups
        listing = metrics.listing_rates(lists, self.unseen.users_per_item(), groups)
        true_positive = metrics.true_positive_rates(lists, split.test.pairs()[split.listed_users], groups)
        return [
            {"k": lists.shape[1], "group": name, "listing_rate": listed, "true_positive_rate": found}
            for name, listed, found in zip(groups.names, listing, true_positive, strict=True)
        ]


def judge_lists(
    lists: Ints,
    split: Split,
    unseen: Candidates,
    groups: Groups,
    user_clusters: Ints,
    item_vectors: Floats | None,
) -> Iterator[tuple[str, dict[str, float]]]:
    """Every offline metric, for all users and each cluster. `lists` and `unseen` follow `split.listed_users`."""
    wanted, popularity = split.test.pairs()[split.listed_users], metrics.Popularity.of(split.train)
    similarities = metrics.list_similarities(lists, item_vectors)
    diversities = metrics.list_diversities(lists, split.train.signed_in())
    for name, members in populations(user_clusters[split.listed_users]):
        values = _headline_metrics(lists[members], wanted[members], popularity, unseen[members], groups)
        if split.has_repeats:
            watched = (split.train + split.valid).pairs()[split.listed_users[members]]
            values |= metrics.first_and_repeat_accuracy(lists[members], wanted[members], watched)
        values["list_similarity"] = metrics.mean(similarities[members])
        values["diversity"] = metrics.mean(diversities[members])
        yield name, values | metrics.hit_shares(lists[members], wanted[members], cluster_items(popularity.counts))


def _headline_metrics(
    lists: Ints, wanted: sparse.csr_array, popularity: metrics.Popularity, unseen: Candidates, groups: Groups
) -> dict[str, float]:
    values = metrics.accuracy(lists, wanted) | metrics.exposure(lists, popularity, unseen, groups)
    return values | {"reo": metrics.reo(lists, wanted, groups)}


def _metric_rows(k: int, population: str, values: dict[str, float]) -> list[Row]:
    return [{"k": k, "users": population, "metric": metric, "value": value} for metric, value in values.items()]
