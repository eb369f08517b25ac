"""Zhu, He, Zhao and Caverlee's study of popularity bias over time, on a world that is made from ML-1M.

python analysis/replications/popularity_bias.py [KEY=VALUE ...]

The classes are the plug-ins of popularity_bias.yaml. Run as a script, it runs that and prints the study's measure.
Each user has a twin, who stands for the same person's visits to random lists. Only the arm without a closed loop learns
from the twins, and no arm's measure counts them.
"""

from functools import cache

import numpy as np
import pandas as pd
import torch
from common import Scores, audience_of, judge, run
from scipy.special import expit

from simrec.data import DataSettings, load_dataset
from simrec.models.factor.kernels import add_pair_gradients, pair_scores
from simrec.ranking import rank_discounts

N_USERS, K, FACTORS, ALL_VISITS = 1000, 20, 100, 40_000
SEEN = rank_discounts(K)


def factorised(examples, n_items, n_epochs, n_batches, l2, rng):
    """The chances of a logistic factor model under dense Adam. `examples` draws an epoch's users, items and targets."""
    tables = [0.03 * rng.standard_normal((n, FACTORS), dtype=np.float32) for n in (N_USERS, n_items)]
    gradients, parameters = [np.zeros_like(table) for table in tables], [torch.from_numpy(table) for table in tables]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = torch.from_numpy(gradient)
    optimiser = torch.optim.Adam(parameters, lr=0.001, weight_decay=l2, fused=True)
    for _ in range(n_epochs):
        users, items, targets = examples()
        for batch in np.array_split(rng.permutation(len(users)), n_batches):
            pairs = (*tables, users[batch].astype("i4"), items[batch, None].astype("i4"))
            chances = expit(pair_scores(*pairs))
            gradients = (chances - targets[batch, None]) * (np.abs(chances - 0.5) < 0.499) / max(len(batch), 1)
            optimiser.zero_grad(set_to_none=False)
            add_pair_gradients(*pairs, gradients.astype("f4"), *gradients)
            optimiser.step()
    return np.clip(expit(tables[0] @ tables[1].T), 0.001, 0.999)


@cache
def ratings_of_a_thousand():
    log = load_dataset(DataSettings(source="ml-1m")).events
    rated = log.pairs()[np.random.default_rng(0).permutation(log.n_users)[:N_USERS]].toarray()
    return rated[:, rated.any(axis=0)]


class Replicate:
    def __init__(self, visits_a_round):
        self.n_users, self.n_items, self.visits_a_round = 2 * N_USERS, ratings_of_a_thousand().shape[1], visits_a_round

    def begin(self, rng):
        rated = ratings_of_a_thousand()
        users, items = np.nonzero(rated)

        def examples():
            others, negatives = np.repeat(users, 5), rng.integers(self.n_items, size=5 * len(users))
            while len(clashes := np.flatnonzero(rated[others, negatives])):
                negatives[clashes] = rng.integers(self.n_items, size=len(clashes))
            return np.r_[users, others], np.r_[items, negatives], 1.0 * (np.arange(6 * len(users)) < len(users))

        chances = factorised(examples, self.n_items, 20, 90, 0.0, rng)
        self.likes = rng.random(rated.shape) < np.maximum(chances - 0.15, 0.01)

    def appeal(self, users):
        return self.likes[users % N_USERS]

    def visits(self, round_number, rng):
        if round_number == 1:
            return np.repeat([1, 0], N_USERS)
        return rng.multinomial(self.visits_a_round, np.full(N_USERS, 1 / N_USERS), size=2).ravel()


class Factors(Scores):
    """Fitted afresh in each round. Twins, and everyone in round 1, get random lists."""

    def __init__(self, corrects_position=True, closed_loop=True, scaling=None, corrects_false_positives=False):
        self.corrects_position, self.closed_loop = corrects_position, closed_loop
        self.scaling, self.corrects_false_positives = scaling, corrects_false_positives

    def fit(self, training):
        shown, self.rng, self.n_items = training.impressions, training.rng, training.events.n_items
        self.scores = None
        if training.round == 1:
            return
        is_own = shown.users < N_USERS
        learned = shown[is_own if self.closed_loop else ~is_own | (shown.rounds == 1)]
        users, seen = np.broadcast_arrays(learned.users[:, None] % N_USERS, SEEN)
        clicks, misses = np.flatnonzero(learned.taken), np.flatnonzero(~learned.taken)
        users, items, seen = users.ravel(), learned.lists.ravel(), seen.ravel()
        targets = np.zeros(6 * len(clicks))
        targets[: len(clicks)] = 1 / (seen[clicks] if self.corrects_position else SEEN.mean())

        def examples():
            drawn = np.r_[clicks, self.rng.choice(misses, 5 * len(clicks))]
            return users[drawn], items[drawn], targets

        scores = factorised(examples, self.n_items, 15, 50, 1e-5, self.rng)
        if self.scaling:
            progress = (is_own.sum() - N_USERS) / ALL_VISITS
            power = {"static": 0.1, "dynamic": 0.2 * progress}[self.scaling]
            scores /= (np.bincount(items[clicks], minlength=self.n_items) + 1) ** power
        if self.corrects_false_positives:
            log_unseen = np.zeros(scores.shape)
            np.add.at(log_unseen, (users[misses], items[misses]), np.log(np.maximum(1 - seen[misses], 1e-9)))
            scores = log_unseen - np.log1p(-scores)  # ranks as 1 - (1 - s) / the chance of never having been seen
        self.scores = scores.astype(np.float32)
        if not self.closed_loop:
            self.scores[users[clicks], items[clicks]] = -1

    def score(self, users):
        scores = self.rng.random((len(users), self.n_items), dtype=np.float32)
        if self.scores is not None:
            scores[users < N_USERS] = self.scores[users[users < N_USERS]]
        return scores


def gini(rates, audiences):
    """Over the items in the order of their audiences, and not of their rates."""
    n = len(rates)
    return rates[np.argsort(audiences, kind="stable")] @ (2 * np.arange(1, n + 1) - n - 1) / (n * rates.sum())


def main():
    results, events = run("popularity_bias")
    options, rows = results.scenario.world.audience.options, []
    for replicate, of_world in events[events["user"] < N_USERS].groupby("replicate"):
        audiences = audience_of(Replicate(**options), results, replicate).likes.sum(axis=0)
        for arm, own in of_world.groupby("arm", sort=False):
            visits = (own["round"] - 1) * options["visits_a_round"]
            left = audiences - np.bincount(own["item"][visits == 0], minlength=len(audiences))
            row = {"arm": arm, "clicks": (visits > 0).sum()}
            for n_visits in (1000, 5000, 10_000, ALL_VISITS):
                clicks = np.bincount(own["item"][visits.between(1, n_visits)], minlength=len(audiences))
                row[n_visits] = gini(clicks / np.maximum(left, 1), audiences)
            rows.append(row)
        about = (
            f"{audiences.sum():,} likes of {len(audiences):,} items, with a Gini of {gini(audiences, audiences):.3f}"
        )
        print(f"World {replicate}: {about}; least, median and largest audience {np.quantile(audiences, [0, 0.5, 1])}")
    print(pd.DataFrame(rows).groupby("arm", sort=False).agg(["mean", "std"]).round(3).to_string())
    means = pd.DataFrame(rows).groupby("arm").mean()
    gaps = means - means.loc["position-corrected"]
    judge(
        {
            "the closed loop passes .8 by 5,000 and stays": means.loc[
                ["basic", "position-corrected"], [5000, 10_000, ALL_VISITS]
            ].min(axis=None)
            > 0.8,
            "without it, the Gini is lower at 5,000 and 10,000": gaps.loc["no-closed-loop", [5000, 10_000]].max() < 0,
            "but it ends no lower": gaps.loc["no-closed-loop", ALL_VISITS] >= 0,
            "dynamic scaling ends at least .15 lower": gaps.loc["dynamic-scaling", ALL_VISITS] <= -0.15,
        }
    )


if __name__ == "__main__":
    main()
