"""What an item's past says about its share of the next period.

A regression gives the rate to expect, which is the item's share among the visitors who have not had it yet. The item
then strays from that as far as a **donor** did: an item of the log that once had about the same prospects. Both are
fitted to the log's own periods.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import log_softmax, logsumexp, softmax

from simrec.core.arrays import Bools, Floats, Ints
from simrec.data.life_cycles.fitting import LifeCycles
from simrec.data.life_cycles.past import Features, Past

_PRIOR = {"lasting_rate": 1, "slow_rise": 1, "quick_rise": 0.5, "latest_rise": 0.5}  # a blend of the recent rates
_PRIOR_STRENGTH = 5.0
_MOST_NEWTON_STEPS = 20
_LONGEST_STEP = 0.5
_NEAREST_DONORS = 20
_MOST_DONORS = 20_000
_PULL_TO_DONOR = 0.5  # the share of the gap to the nearest donor's expected level that an item closes


class _Lesson(NamedTuple):
    """For the items that were available in two periods running: what was known, and what came next."""

    features: Features
    ages: Floats
    log_eligibility: Floats
    next_log_availability: Floats
    next_counts: Ints
    next_levels: Floats
    next_slopes: Floats


class NextPeriod:
    """A model of the items' levels in the period after some past.

    Attributes:
        life_cycles: Those of the log to which it is fitted.
        past: What is known at the log's end.
    """

    def __init__(self, life_cycles: LifeCycles) -> None:
        self.life_cycles = life_cycles
        self.past = Past.before_log(life_cycles)
        lessons = []
        by_period = (life_cycles.counts, life_cycles.availability, life_cycles.eligibility, life_cycles.slopes)
        for number, (counts, availability, eligibility, slopes) in enumerate(zip(*by_period, strict=True)):
            # A lesson needs a past of two periods, as one has no trend.
            goes_on = (availability > 0) & (life_cycles.availability[number - 1] > 0) & (number >= 2)
            if life_cycles.gain and goes_on.any():
                features = Features(*(each[goes_on] for each in self.past.features(goes_on)))
                known = (self.past.ages[goes_on], np.log(self.past.eligibility[goes_on]))
                outcomes = (counts[goes_on], life_cycles.levels[number, goes_on], slopes[goes_on])
                lessons.append(_Lesson(features, *known, np.log(availability[goes_on]), *outcomes))
            self.past = self.past.followed_by(counts, counts.sum() * availability, eligibility, slopes)
        self._coefficients = _fitted_coefficients(lessons)
        self._donors = _Donors(lessons, self._coefficients, 2 * life_cycles.periods.count) if lessons else None

    def draw(self, past: Past, levels: Floats, is_available: Bools, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return each item's level in the next period, and its trend within it.

        Args:
            past: What is known of the items.
            levels: Their present levels, whose proportions they keep if the log shows no change.
            is_available: Which of them will be available. Their levels add up to 1.
            rng: The source of the donors.
        """
        slopes: Floats = np.zeros(len(levels))
        if self._donors and is_available.any():
            features = past.features(is_available)
            expected = self._coefficients @ np.array(features) + np.log(past.eligibility)
            expected -= logsumexp(expected[is_available])
            log_levels, slopes = self._donors.draw(expected, features, past.ages, rng)
            levels = np.exp(log_levels)
        return levels / (levels[is_available].sum() or 1), slopes


def _fitted_coefficients(lessons: list[_Lesson]) -> Floats:
    """Fit a multinomial logit of which item each event of the next period goes to, by Newton's method."""
    prior = np.array([_PRIOR.get(name, 0.0) for name in Features._fields])
    coefficients = prior
    for _ in range(_MOST_NEWTON_STEPS):
        gradient = _PRIOR_STRENGTH * (prior - coefficients)
        curvature = _PRIOR_STRENGTH * np.eye(len(coefficients))
        for lesson in lessons:
            features = np.array(lesson.features)
            shares = softmax(coefficients @ features + lesson.log_eligibility + lesson.next_log_availability)
            centred = features - (features @ shares)[:, None]
            gradient += centred @ lesson.next_counts
            curvature += lesson.next_counts.sum() * (centred * shares) @ centred.T
        step = np.linalg.solve(curvature, gradient)
        length = np.abs(step).max()
        coefficients = coefficients + step / max(1, length / _LONGEST_STEP)
        if length < 1e-3:
            break
    return coefficients


class _Donors:
    """Items of the log, each in one period, with how far its next level strayed from the expected one."""

    def __init__(self, lessons: list[_Lesson], coefficients: Floats, oldest: int) -> None:
        """Keep all that were expected to be large, and a sample of a long tail. Ages beyond `oldest` count alike."""
        self._oldest = oldest
        by_lesson = []
        for lesson in lessons:
            expected = log_softmax(coefficients @ np.array(lesson.features) + lesson.log_eligibility)
            traits = self._traits(expected, lesson.features, lesson.ages)
            surprises = np.log(lesson.next_levels / lesson.next_levels.sum()) - expected
            by_lesson.append((expected, traits, surprises, lesson.next_slopes))
        expected, traits, surprises, slopes = map(np.concatenate, zip(*by_lesson, strict=True))

        large, small = np.split(np.argsort(-expected, kind="stable"), [_MOST_DONORS // 2])
        kept = np.concatenate([large, small[:: 1 + len(small) // len(large)]])
        self._expected = expected[kept]
        self._surprises = surprises[kept]
        self._slopes = slopes[kept]
        self._tree = KDTree(traits[kept])
        _, self._neighbours = self._tree.query(traits[kept], k=range(1, min(_NEAREST_DONORS, len(kept)) + 1))

    def draw(
        self, expected: Floats, features: Features, ages: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return the log of each item's level, and its trend. Its donor is a neighbour of the nearest one."""
        _, nearest = self._tree.query(self._traits(expected, features, ages))
        donors = self._neighbours[nearest, rng.integers(self._neighbours.shape[1], size=len(expected))]
        # The regression is not to be trusted with an item that is unlike all that the log has seen.
        pulls = _PULL_TO_DONOR * (self._expected[nearest] - expected)
        return expected + pulls + self._surprises[donors], self._slopes[donors]

    def _traits(self, expected: Floats, features: Features, ages: Floats) -> Floats:
        """Return the points between which the nearness of an item and a donor is measured."""
        return np.column_stack([expected, features.whole_rise, features.slope, np.log1p(ages.clip(0, self._oldest))])
