"""The best candidates by a dot product, without scoring the long tail.

Most items of a large catalogue have short vectors, so no user can give them a high score. The strong items are scored
first. A row is finished once its k-th best beats a bound on all other items, so the lists are exact.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from simrec.core.arrays import NO_ITEM, Floats, Ints
from simrec.ranking.best import Ranked
from simrec.ranking.query import Query
from simrec.ranking.top import RankingScorer, Scorer, top_items

_FIRST_TIER = 256  # items
_GROWTH = 4  # of the number of items, from one tier to the next
_ITEMS_PER_SLOT = 4  # a smaller tier would seldom finish a list
_LEAST_ITEMS = 4096
_SAMPLED_ROWS = 2000
_USUAL_QUANTILE = 0.8  # of the users' lengths, at which the items are ordered
_N_LENGTHS = 17
_ROUNDING = 1e-4  # two ways of computing one score differ by less


class _Tier(NamedTuple):
    """Some of the strongest items, with a bound on the scores of all others."""

    items: Ints
    ceilings: Floats
    """The bound for users of each of the `lengths` in `_Bounds`."""


class _Bounds:
    """With m a usual user and c a usual item, a score u . v is at most m . v + (u - m) . c + |u - m| |v - c|."""

    def __init__(self, user_rows: Floats, item_rows: Floats) -> None:
        self._usual_user, self._usual_item = (np.median(_sample(rows), axis=0) for rows in (user_rows, item_rows))
        # A column that is constant on either side holds a bias, and adds nothing to the last term.
        self._columns = (user_rows != self._usual_user).any(axis=0) & (item_rows != self._usual_item).any(axis=0)
        usual_scores = item_rows @ self._usual_user
        item_lengths = np.linalg.norm((item_rows - self._usual_item) * self._columns, axis=1)

        user_lengths, _ = self._lengths_and_offsets(_sample(user_rows))
        order = np.argsort(-(usual_scores + np.quantile(user_lengths, _USUAL_QUANTILE) * item_lengths), kind="stable")
        self._lengths = np.append(np.quantile(user_lengths, np.linspace(0, 1, _N_LENGTHS)), 4 * user_lengths.max())
        bounds = usual_scores[order] + np.outer(self._lengths, item_lengths[order])
        self.tiers = []
        size = _FIRST_TIER
        while _GROWTH * size <= len(item_rows):
            self.tiers.append(_Tier(np.sort(order[:size]), bounds[:, size:].max(axis=1)))
            size *= _GROWTH

    def beyond(self, tier: _Tier, user_rows: Floats) -> Floats:
        """Return, for each user, a score that no item outside the tier reaches."""
        lengths, offsets = self._lengths_and_offsets(user_rows)
        # The ceiling is convex in the length, so a line between two of its points lies above it.
        return _rounded_up(np.interp(lengths, self._lengths, tier.ceilings, right=np.inf) + offsets)

    def _lengths_and_offsets(self, user_rows: Floats) -> tuple[Floats, Floats]:
        """Return |u - m| and (u - m) . c for each user."""
        differences = user_rows - self._usual_user
        return np.sqrt(np.square(differences) @ self._columns.astype(np.float32)), differences @ self._usual_item


class FactorRanking(RankingScorer):
    """A scorer whose score is the dot product of a user's row and an item's row."""

    def __init__(self, user_rows: Floats, item_rows: Floats) -> None:
        super().__init__(_dot_products(user_rows, item_rows))
        self._user_rows = user_rows
        self._item_rows = item_rows

    def top(self, query: Query, k: int) -> Ranked:
        ranked = Ranked.empty(len(query), k)
        unfinished = np.arange(len(query))
        for tier in self._bounds.tiers:
            if len(unfinished) and len(tier.items) >= _ITEMS_PER_SLOT * k:
                own = query[unfinished]
                places, scores = self._top_within(tier, own, k)
                ranked.items[unfinished] = np.where(places == NO_ITEM, NO_ITEM, tier.items[places])
                ranked.scores[unfinished] = scores
                unfinished = unfinished[~(scores[:, -1] > self._bounds.beyond(tier, self._user_rows[own.users]))]
        ranked.items[unfinished], ranked.scores[unfinished] = top_items(self._scorer, query[unfinished], k)
        return ranked

    def may_list(self, query: Query, wanted: sparse.csr_array, k: int) -> Ints:
        """Leave out the rows in which k of the strong items already beat every wanted one."""
        rows, items = wanted.nonzero()
        to_beat = np.full(len(query), np.finfo(np.float32).min)
        np.maximum.at(to_beat, rows, np.einsum("nd,nd->n", self._user_rows[query.users[rows]], self._item_rows[items]))
        undecided = np.arange(len(query))
        for tier in self._bounds.tiers:
            last_scores = self._top_within(tier, query[undecided], k).scores[:, -1]
            undecided = undecided[~(last_scores > _rounded_up(to_beat[undecided]))]
        return undecided

    def _top_within(self, tier: _Tier, query: Query, k: int) -> Ranked:
        """Return each row's best candidates among a tier's items, as places in the tier."""
        within = Query(query.users, query.candidates.among(tier.items))
        return top_items(_dot_products(self._user_rows, self._item_rows[tier.items]), within, k)

    @cached_property
    def _bounds(self) -> _Bounds:
        return _Bounds(self._user_rows, self._item_rows)


def factor_scorer(user_rows: Floats, item_rows: Floats, n_items: int) -> Scorer:
    """Return a scorer of dot products, with `n_items` columns. Items without a row have yet to arrive, and get 0."""
    item_rows = np.pad(item_rows, ((0, n_items - len(item_rows)), (0, 0)))
    skips_the_tail = n_items >= _LEAST_ITEMS and np.isfinite(item_rows).all()  # a NaN there must not go unnoticed
    return FactorRanking(user_rows, item_rows) if skips_the_tail else _dot_products(user_rows, item_rows)


def _dot_products(user_rows: Floats, item_rows: Floats) -> Scorer:
    item_columns = np.ascontiguousarray(item_rows.T)  # a matrix product would otherwise transpose them for each block
    return lambda query: user_rows.take(query.users, axis=0) @ item_columns


def _rounded_up(scores: Floats) -> Floats:
    return scores + _ROUNDING * (1 + np.abs(scores))


def _sample(rows: Floats) -> Floats:
    return rows[:: 1 + len(rows) // _SAMPLED_ROWS]
