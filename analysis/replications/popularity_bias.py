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
from common import StoredScores, as_drawn_in, judge, run
from scipy.special import expit

from simrec.data import DataSettings, load_dataset
from simrec.models.factor.kernels import add_pair_gradients, pair_scores
from simrec.ranking import rank_discounts

N_USERS = 1000
FACTORS = 100
NEGATIVES = 5  # for each positive example
ALL_VISITS = 40_000
EXAMINATION = rank_discounts(20)
"""For each slot of a list, the probability that the user looks at it."""


def factorised(draw_examples, n_items, rng, *, n_epochs, n_batches, l2):
    """Fit a logistic factor model with dense Adam, and return its probabilities as users x items.

    `draw_examples` returns an epoch's users, items and targets.
    """
    user_vectors = 0.03 * rng.standard_normal((N_USERS, FACTORS), dtype=np.float32)
    item_vectors = 0.03 * rng.standard_normal((n_items, FACTORS), dtype=np.float32)
    user_gradients = np.zeros_like(user_vectors)
    item_gradients = np.zeros_like(item_vectors)
    parameters = [_as_parameter(user_vectors, user_gradients), _as_parameter(item_vectors, item_gradients)]
    optimiser = torch.optim.Adam(parameters, lr=0.001, weight_decay=l2, fused=True)
    for _ in range(n_epochs):
        users, items, targets = draw_examples()
        for batch in np.array_split(rng.permutation(len(users)), n_batches):
            pairs = (user_vectors, item_vectors, users[batch].astype("i4"), items[batch, None].astype("i4"))
            probabilities = expit(pair_scores(*pairs))
            is_unclipped = np.abs(probabilities - 0.5) < 0.499
            score_gradients = (probabilities - targets[batch, None]) * is_unclipped / max(len(batch), 1)
            optimiser.zero_grad(set_to_none=False)
            add_pair_gradients(*pairs, score_gradients.astype("f4"), user_gradients, item_gradients)
            optimiser.step()
    return np.clip(expit(user_vectors @ item_vectors.T), 0.001, 0.999)


def _as_parameter(values, gradients):
    """Return a tensor that shares its memory with these two arrays."""
    parameter = torch.from_numpy(values)
    parameter.grad = torch.from_numpy(gradients)
    return parameter


@cache
def sampled_ratings():
    """Return users x items: which films each of a thousand users of ML-1M has rated."""
    log = load_dataset(DataSettings(source="ml-1m", order="rows")).events
    users = np.random.default_rng(0).permutation(log.n_users)[:N_USERS]
    rated = log.pairs()[users].toarray()
    return rated[:, rated.any(axis=0)]


class World:
    """The study's audience. Who likes what is drawn from a factor model of who rated what."""

    def __init__(self, visits_a_round):
        self.n_users = 2 * N_USERS  # the second half are the twins
        self.n_items = sampled_ratings().shape[1]
        self.visits_a_round = visits_a_round

    def begin(self, rng):
        rated = sampled_ratings()
        users, items = np.nonzero(rated)
        negative_users = np.repeat(users, NEGATIVES)
        targets = np.r_[np.ones(len(users)), np.zeros(len(negative_users))]

        def draw_examples():
            negatives = rng.integers(self.n_items, size=len(negative_users))
            while (is_rated := rated[negative_users, negatives]).any():
                negatives[is_rated] = rng.integers(self.n_items, size=is_rated.sum())
            return np.r_[users, negative_users], np.r_[items, negatives], targets

        probabilities = factorised(draw_examples, self.n_items, rng, n_epochs=20, n_batches=90, l2=0.0)
        self.likes = rng.random(rated.shape) < np.maximum(probabilities - 0.15, 0.01)

    def appeal(self, users):
        return self.likes[users % N_USERS]

    def visits(self, round_number, rng):
        if round_number == 1:
            return np.repeat([1, 0], N_USERS)
        return rng.multinomial(self.visits_a_round, np.full(N_USERS, 1 / N_USERS), size=2).ravel()


class Slots:
    """The slots of some shown lists, laid end to end. A twin counts as its user."""

    def __init__(self, shown):
        users, examination = np.broadcast_arrays(shown.users[:, None] % N_USERS, EXAMINATION)
        self.users = users.ravel()
        self.items = shown.lists.ravel()
        self.examination = examination.ravel()
        self.clicks = np.flatnonzero(shown.taken)
        self.misses = np.flatnonzero(~shown.taken)


class Factors(StoredScores):
    """The study's model, which is fitted afresh in each round. Twins, and everyone in round 1, get random lists."""

    def __init__(self, corrects_position=True, closed_loop=True, scaling=None, corrects_false_positives=False):
        self.corrects_position = corrects_position
        self.closed_loop = closed_loop
        self.scaling = scaling
        self.corrects_false_positives = corrects_false_positives

    def fit(self, training):
        self.rng = training.rng
        self.n_items = training.events.n_items
        self.scores = None
        if training.round == 1:
            return
        shown = training.impressions
        is_twin = shown.users >= N_USERS
        was_random = is_twin | (shown.rounds == 1)
        slots = Slots(shown[~is_twin if self.closed_loop else was_random])

        scores = self._fitted_probabilities(slots)
        if self.scaling:
            progress = ((~is_twin).sum() - N_USERS) / ALL_VISITS
            power = {"static": 0.1, "dynamic": 0.2 * progress}[self.scaling]
            scores /= (np.bincount(slots.items[slots.clicks], minlength=self.n_items) + 1) ** power
        if self.corrects_false_positives:
            scores = _without_false_positives(scores, slots)
        self.scores = scores.astype(np.float32)
        if not self.closed_loop:
            self.scores[slots.users[slots.clicks], slots.items[slots.clicks]] = -1

    def _fitted_probabilities(self, slots):
        """Fit to the clicks, each weighted by the inverse of its examination, and to a sample of the misses."""
        n_clicks = len(slots.clicks)
        targets = np.zeros((1 + NEGATIVES) * n_clicks)
        targets[:n_clicks] = 1 / (slots.examination[slots.clicks] if self.corrects_position else EXAMINATION.mean())

        def draw_examples():
            drawn = np.r_[slots.clicks, self.rng.choice(slots.misses, NEGATIVES * n_clicks)]
            return slots.users[drawn], slots.items[drawn], targets

        return factorised(draw_examples, self.n_items, self.rng, n_epochs=15, n_batches=50, l2=1e-5)

    def score(self, users):
        scores = self.rng.random((len(users), self.n_items), dtype=np.float32)
        if self.scores is not None:
            is_own = users < N_USERS
            scores[is_own] = self.scores[users[is_own]]
        return scores


def _without_false_positives(scores, slots):
    """Return scores that rank as 1 - (1 - score) / the probability that the user has never looked at the item."""
    misses = slots.misses
    log_unseen = np.zeros(scores.shape)
    log_overlooked = np.log(np.maximum(1 - slots.examination[misses], 1e-9))
    np.add.at(log_unseen, (slots.users[misses], slots.items[misses]), log_overlooked)
    return log_unseen - np.log1p(-scores)


def gini(rates, audience_sizes):
    """Return the Gini coefficient, with the items in the order of their audiences' sizes and not of their rates."""
    n = len(rates)
    weights = 2 * np.arange(1, n + 1) - n - 1
    return rates[np.argsort(audience_sizes, kind="stable")] @ weights / (n * rates.sum())


def measure_arm(events, audience_sizes, visits_a_round):
    """Return an arm's clicks, and by the number of visits so far the Gini of the items' true-positive rates."""
    n_items = len(audience_sizes)
    visits_so_far = (events["round"] - 1) * visits_a_round
    not_yet_reached = audience_sizes - np.bincount(events["item"][visits_so_far == 0], minlength=n_items)
    row = {"clicks": (visits_so_far > 0).sum()}
    for n_visits in (1000, 5000, 10_000, ALL_VISITS):
        clicks = np.bincount(events["item"][visits_so_far.between(1, n_visits)], minlength=n_items)
        row[n_visits] = gini(clicks / np.maximum(not_yet_reached, 1), audience_sizes)
    return row


def findings(table):
    """Return whether each of the study's findings holds."""
    means = table.groupby("arm").mean()
    gaps = means - means.loc["position-corrected"]
    in_closed_loop = means.loc[["basic", "position-corrected"], [5000, 10_000, ALL_VISITS]]
    return {
        "the closed loop passes .8 by 5,000 and stays": in_closed_loop.min(axis=None) > 0.8,
        "without it, the Gini is lower at 5,000 and 10,000": gaps.loc["no-closed-loop", [5000, 10_000]].max() < 0,
        "but it ends no lower": gaps.loc["no-closed-loop", ALL_VISITS] >= 0,
        "dynamic scaling ends at least .15 lower": gaps.loc["dynamic-scaling", ALL_VISITS] <= -0.15,
    }


def main():
    results, events = run("popularity_bias")
    visits_a_round = results.scenario.world.audience.options["visits_a_round"]
    rows = []
    for replicate, its_events in events[events["user"] < N_USERS].groupby("replicate"):
        sizes = as_drawn_in(World(visits_a_round), results, replicate).likes.sum(axis=0)
        for arm, own in its_events.groupby("arm", sort=False):
            rows.append({"arm": arm} | measure_arm(own, sizes, visits_a_round))
        print(
            f"World {replicate}: {sizes.sum():,} likes of {len(sizes):,} items, "
            f"with a Gini of {gini(sizes, sizes):.3f}; "
            f"least, median and largest audience {np.quantile(sizes, [0, 0.5, 1])}"
        )
    table = pd.DataFrame(rows)
    print(table.groupby("arm", sort=False).agg(["mean", "std"]).round(3).to_string())
    judge(findings(table))


if __name__ == "__main__":
    main()
