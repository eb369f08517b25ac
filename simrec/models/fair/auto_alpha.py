"""The search behind `alpha: auto`: the fairest model that stays within an accuracy budget on validation events."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from simrec.core.arrays import NO_ITEM, Bools, Ints
from simrec.ranking import Holdout, Scorer, hits, top_items

Bias = Literal["rsp", "reo"]

_MOST_MISSES = 2  # in a row. Accuracy falls as alpha rises, but one miss of the budget may be noise.

_Model = TypeVar("_Model")


class Quality(NamedTuple):
    """How accurate and how biased a model's top-k lists are on validation events."""

    f1: float
    bias: float
    """RSP or REO. It is NaN if fewer than two groups have a rate, or if all rates are 0."""


def quality_of(scorer: Scorer, validation: Holdout, members: Bools, bias: Bias) -> Quality:
    """Measure a model as the metrics `f1` and `rsp` or `reo` do, which a model may not import.

    Args:
        scorer: The model's scores.
        validation: The held-out events.
        members: An items x groups mask. It may lack the last items, which have yet to arrive.
        bias: The kind of bias to measure.
    """
    query = validation.query
    lists = top_items(scorer, query, validation.k).items
    is_hit = hits(lists, validation.wanted)
    precision = is_hit.mean()
    recall = np.mean(is_hit.sum(axis=1) / np.diff(validation.wanted.indptr))
    f1 = float(2 * precision * recall / (precision + recall)) if recall else 0.0

    possible: Ints
    if bias == "reo":
        granted = np.bincount(lists[is_hit], minlength=query.n_items)
        possible = np.bincount(validation.wanted.indices, minlength=query.n_items)
    else:
        granted = np.bincount(lists[lists != NO_ITEM], minlength=query.n_items)
        possible = query.candidates.users_per_item()
    return Quality(f1, _disparity(granted, possible, members))


def _disparity(granted: Ints, possible: Ints, members: Bools) -> float:
    """From two counts for each item, return the standard deviation of the groups' rates over their mean."""
    parts = granted[: len(members)] @ members
    wholes = possible[: len(members)] @ members
    rates = parts[wholes > 0] / wholes[wholes > 0]
    return float(rates.std() / rates.mean()) if len(rates) > 1 and rates.any() else np.nan


def fairest_within_budget(
    train: Callable[[float], _Model], judge: Callable[[_Model], Quality], alphas: Sequence[float], budget: float
) -> _Model | None:
    """Return the least biased model whose F1 is within the budget, or None if no bias can be measured.

    Args:
        train: A function from an alpha to a model that is trained with it.
        judge: A function that measures a model.
        alphas: The values above 0 to try, in rising order.
        budget: The share of F1 that may be lost, compared with an alpha of 0. That model is a candidate too.
    """
    fairest = train(0.0)
    reference = judge(fairest)
    if np.isnan(reference.bias):
        return None
    least_bias = reference.bias
    n_misses = 0
    for alpha in alphas:
        model = train(alpha)
        quality = judge(model)
        is_within_budget = quality.f1 >= (1 - budget) * reference.f1
        if is_within_budget and quality.bias < least_bias:
            fairest = model
            least_bias = quality.bias
        n_misses = 0 if is_within_budget else n_misses + 1
        if n_misses == _MOST_MISSES:
            break
    return fairest
