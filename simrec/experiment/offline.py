"""The static offline study: fit on training events, make one list for each user, and compare with held-out events."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from simrec import metrics
from simrec.core.arrays import Bools, Floats, Ints
from simrec.core.plugins import during
from simrec.core.streams import Streams
from simrec.data import Dataset, Features, Groups, Providers, Split, populations
from simrec.experiment import examples
from simrec.models import Model, ModelSettings, Training
from simrec.policy import Policy, training_for
from simrec.ranking import Candidates, History, Holdout, Query
from simrec.scenario import Scenario

Row = dict[str, Any]
Evaluation = dict[str, list[Row]]
"""One policy's rows, by the name of their table. The entries `lists` and `by_user` are not stored."""


@dataclass(frozen=True)
class OfflineStudy:
    """The data of one replicate of the offline study."""

    split: Split
    groups: Groups
    features: Features
    user_clusters: Ints
    replicate: int
    test_only: bool = False
    """Whether to measure nothing but the metrics on the test events."""
    training_groups: Groups | None = None
    """The groups that models get, if `groups` would tell them of the test events."""
    item_clusters: Ints | None = None
    """Needed unless `test_only`."""
    providers: Providers | None = None

    @classmethod
    def of(cls, dataset: Dataset, replicate: int) -> "OfflineStudy":
        """Return the study of a prepared log."""
        return cls(
            dataset.split,
            dataset.groups,
            dataset.features,
            dataset.user_clusters,
            replicate,
            training_groups=dataset.training_groups,
            item_clusters=dataset.item_clusters,
            providers=dataset.providers,
        )

    def measure(
        self,
        lists: Ints,
        unseen: Candidates,
        falls_back: Bools,
        item_vectors: Floats | None = None,
        plugins: dict[str, metrics.PluginMetricSettings] | None = None,
        redrawn: Ints | None = None,
    ) -> Iterator[tuple[str, dict[str, float]]]:
        """Yield the name of each population, with every metric of its lists against the test events.

        Args:
            lists: Listed users x k. Here and below, row n belongs to `split.listed_users[n]`.
            unseen: The items that each user did not have in training.
            falls_back: Whether each user got the fallback list.
            item_vectors: The model's own vector of each item, if it has them.
            plugins: The scenario's own metrics.
            redrawn: A second draw of the lists, if they are stochastic.
        """
        split = self.split
        users = split.listed_users
        wanted = split.test.pairs()[users]
        consumed_before = (split.train + split.valid).pairs()[users] if split.has_repeats else None
        popularity = metrics.Popularity.of(split.train)
        similarities = metrics.list_similarities(lists, item_vectors)
        diversities = metrics.list_diversities(lists, split.train.signed_in())
        for name, members in populations(self.user_clusters[users]):
            view = metrics.OfflineLists(
                items=lists[members],
                wanted=wanted[members],
                candidates=unseen[members],
                popularity=popularity,
                groups=self.groups,
                item_ids=self.features.item_ids,
                falls_back=falls_back[members],
                consumed_before=None if consumed_before is None else consumed_before[members],
                similarities=similarities[members],
                diversities=diversities[members],
                redrawn=None if redrawn is None else redrawn[members],
            )
            yield name, metrics.measure(view, "test", plugins, has=["repeats"] if split.has_repeats else [])


def offline_tasks(scenario: Scenario, study: OfflineStudy) -> dict[ModelSettings, Callable[[], dict[str, Evaluation]]]:
    """Return a task for each distinct model. Policies that differ only in their ranker share its fit."""
    return {policy.model: partial(_evaluate, policy.model, scenario, study) for policy in scenario.policies.values()}


def _evaluate(settings: ModelSettings, scenario: Scenario, study: OfflineStudy) -> dict[str, Evaluation]:
    """Fit one model, and return the evaluation of each policy that has it."""
    names = [name for name, policy in scenario.policies.items() if policy.model == settings]
    with during("The offline study after the last round" if study.test_only else "The offline study"):
        trial = OfflineTrial(scenario, study)
        model = settings.build()
        model.fit(training_for(model, trial.training("offline training", scenario.offline.main_k)))
        evaluations = {name: trial.evaluate(name, model) for name in names}
        if trial.gives_examples and scenario.compares_groups and model.personal:
            rng = trial.streams.get("example scores")
            evaluations[names[0]]["scores"] = examples.score_rows(model.score, study.split, study.groups, rng)
    return evaluations


class OfflineTrial:
    """This holds what all policies of a study are given, and what they are judged against.

    Attributes:
        test_query: A row for each listed user, at the time of their first test event.
    """

    def __init__(self, scenario: Scenario, study: OfflineStudy) -> None:
        self._scenario = scenario
        self._study = study
        self.streams = Streams(scenario.seed, study.replicate)
        self.gives_examples = study.replicate == 1 and not study.test_only

        split = study.split
        excluded = () if split.has_repeats else scenario.offline.exclude
        untrained = Candidates.unconsumed(split.train if "train" in excluded else split.train[:0])
        training_history = History.of(split.train)
        self._holdout = Holdout.of(split.valid, untrained, scenario.offline.main_k, training_history)

        lists_only_tested_users = len(split.listed_users) == len(np.unique(split.test.users))
        validated = np.unique(split.valid.users) if lists_only_tested_users else split.listed_users
        self._validation_query = Query(validated, untrained.at(split.valid.first_times())[validated], training_history)

        at_test = untrained.at(split.test.first_times())
        # Novelty and RSP count the pairs that are not in training, whether or not validation events are hidden.
        self._unseen = at_test[split.listed_users]
        candidates = self._unseen
        if "valid" in excluded:
            candidates = at_test.without(split.valid.users, split.valid.items)[split.listed_users]
        self.test_query = Query(split.listed_users, candidates, History.of(split.train + split.valid))

    def training(self, purpose: str, k: int) -> Training:
        """Return what a model or a ranker learns from, with the random stream of that name."""
        study = self._study
        holdout = replace(self._holdout, k=k)
        groups = study.training_groups or study.groups
        return Training(
            study.split.train, groups, self.streams.get(purpose), holdout, study.features, providers=study.providers
        )

    def evaluate(self, name: str, model: Model) -> Evaluation:
        """Return the rows of the named policy, whose model has been fitted, at every list length."""
        evaluation: Evaluation = defaultdict(list)
        for k in self._scenario.offline.k:
            own_model = copy.deepcopy(model)  # scoring may draw random numbers, and no row may affect another
            policy = self._scenario.policies[name].build(own_model, self.training("offline tuning", k))
            policy.adapt(self.test_query, k)
            lists = policy.lists(self.test_query, k, self.streams.get("offline lists"))
            evaluation["offline"] += self._test_rows(policy, lists)
            if self._study.test_only:
                continue
            untuned_epochs = k == self._holdout.k and model.stops_early and not self._holdout.can_tune
            evaluation["tuning"].append({"k": k, "untuned_epochs": untuned_epochs, **policy.tuning})
            view = self._test_view(policy, lists)
            evaluation["groups"] += _group_rows(view)
            evaluation["by_user"] += [
                {"k": k, "metric": metric.name, "values": metric.by_user(view).astype(np.float32)}
                for metric in metrics.METRICS.values()
                if metric.by_user
            ]
            if self.gives_examples and k == self._scenario.offline.main_k:
                evaluation["lists"].append({"items": lists})
                rng = self.streams.get("example users")
                study = self._study
                assert study.item_clusters is not None
                evaluation["rankings"] = examples.ranking_rows(
                    policy, study.split, self.test_query, study.user_clusters, study.item_clusters, k, rng
                )
            evaluation["offline_valid"] += self._validation_rows(policy, k)
        return evaluation

    def _test_rows(self, policy: Policy, lists: Ints) -> list[Row]:
        falls_back = policy.falls_back(self.test_query)
        item_vectors = policy.model.item_vectors()
        redrawn = None
        if policy.settings.is_stochastic:
            redrawn = policy.lists(self.test_query, lists.shape[1], self.streams.get("second offline lists"))
        measured = self._study.measure(lists, self._unseen, falls_back, item_vectors, self._scenario.metrics, redrawn)
        return [row for population, values in measured for row in _metric_rows(lists.shape[1], population, values)]

    def _validation_rows(self, policy: Policy, k: int) -> list[Row]:
        query = self._validation_query
        policy.adapt(query, k)
        view = metrics.ServedLists(
            items=policy.lists(query, k, self.streams.get("offline lists")),
            wanted=self._study.split.valid.pairs()[query.users],
            candidates=query.candidates,
            popularity=policy.popularity,
            groups=self._study.groups,
            item_ids=self._study.features.item_ids,
        )
        return _metric_rows(k, "all", metrics.measure(view, "validation", self._scenario.metrics))

    def _test_view(self, policy: Policy, lists: Ints) -> metrics.ServedLists:
        return metrics.ServedLists(
            items=lists,
            wanted=self._study.split.test.pairs()[self.test_query.users],
            candidates=self._unseen,
            popularity=policy.popularity,
            groups=self._study.groups,
        )


def _group_rows(view: metrics.ServedLists) -> list[Row]:
    rates = zip(view.groups.names, metrics.listing_rates(view), metrics.true_positive_rates(view), strict=True)
    return [
        {"k": view.items.shape[1], "group": name, "listing_rate": listing_rate, "true_positive_rate": hit_rate}
        for name, listing_rate, hit_rate in rates
    ]


def _metric_rows(k: int, population: str, values: dict[str, float]) -> list[Row]:
    return [{"k": k, "users": population, "metric": metric, "value": value} for metric, value in values.items()]
