"""What an item's past says about its share of the next period.

A regression gives the rate to expect, which is the item's share among the visitors who have not had it yet. The item
then strays from that as far as a **donor** did: an item of the log that once had about the same prospects. Both are
fitted to the log's own periods.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import log_softmax, logsumexp, softmax

from simrec.core.arrays import Bools, Floats, Ints
from simrec.data.life_cycles.fitting import LifeCycles

_MEMORIES = np.array([1.0, 0.8, 0.4, 0.0])  # the share of its past that each running sum keeps for another period
_PRIOR_EVENTS = 1.0  # imagined events at the rate of the next longer memory, so that no rate is 0
_PRIOR_COEFFICIENTS = np.array([1.0, 1.0, 0.5, 0.5, 0, 0, 0, 0, 0])  # they expect a blend of the recent rates
_PRIOR_STRENGTH = 5.0
_MOST_NEWTON_STEPS = 20
_LONGEST_STEP = 0.5
_NEAREST_DONORS = 20
_MOST_DONORS = 20_000


@dataclass(frozen=True)
class Past:
    """What is known of each item at the end of a period."""

    events: Floats
    """Memories x items: the item's events, of which the earlier count less."""
    opportunities: Floats
    """The same, for all events that could have gone to the item."""
    eligibility: Floats
    """The share of the period's events whose user had not had the item."""
    slopes: Floats
    """The item's trend within the period."""
    ages: Floats
    """The periods since its premiere. That is infinite if it is not known, and negative before it."""

    @classmethod
    def before_log(cls, life_cycles: LifeCycles) -> "Past":
        nothing = np.zeros((len(_MEMORIES), len(life_cycles.premieres)))
        return cls(nothing, nothing, nothing[0], nothing[0], -1 - life_cycles.premieres)

    def followed_by(self, events: Floats, opportunities: Floats, eligibility: Floats, slopes: Floats) -> "Past":
        """Return what is known one period later. `opportunities` are the events at whose time each item was there."""
        kept = _MEMORIES[:, None]
        opportunities = kept * self.opportunities + opportunities * eligibility
        return Past(kept * self.events + events, opportunities, eligibility, slopes, self.ages + 1)

    def with_unborn(self, n_items: int) -> "Past":
        """Add so many items that will premiere in the next period."""
        more = (0, n_items)
        return Past(
            events=np.pad(self.events, ((0, 0), more)),
            opportunities=np.pad(self.opportunities, ((0, 0), more)),
            eligibility=np.pad(self.eligibility, more, constant_values=1),
            slopes=np.pad(self.slopes, more),
            ages=np.pad(self.ages, more, constant_values=-1),
        )


class NextPeriod:
    """A model of the items' levels in the period after some past.

    Attributes:
        life_cycles: Those of the log to which it is fitted.
        past: What is known at the log's end.
    """

    def __init__(self, life_cycles: LifeCycles) -> None:
        self.life_cycles = life_cycles
        self.past = Past.before_log(life_cycles)
        features, ages = [], []
        by_period = (life_cycles.counts, life_cycles.availability, life_cycles.eligibility, life_cycles.slopes)
        for counts, availability, eligibility, slopes in zip(*by_period, strict=True):
            self.past = self.past.followed_by(counts, counts.sum() * availability, eligibility, slopes)
            features.append(self._features(self.past))
            ages.append(self.past.ages)

        # The log teaches by the items that were available in two periods running. The first period has no trends.
        is_available = life_cycles.availability > 0
        goes_on = is_available[:-1] & is_available[1:]
        periods = [number for number in range(1, len(goes_on)) if goes_on[number].any()]
        self._has_changes = bool(life_cycles.gain and periods)
        if not self._has_changes:
            return
        lessons = [_Lesson.of(life_cycles, number, features[number], goes_on[number]) for number in periods]
        self._coefficients = _fitted_coefficients(lessons)

        traits, surprises, slopes_after = [], [], []
        for number, lesson in zip(periods, lessons, strict=True):
            levels = life_cycles.levels[number + 1, goes_on[number]]
            expected = log_softmax(lesson.features @ self._coefficients + lesson.log_eligibility) + np.log(levels.sum())
            traits.append(self._traits(expected, lesson.features, ages[number][goes_on[number]]))
            surprises.append(np.log(levels) - expected)
            slopes_after.append(life_cycles.slopes[number + 1, goes_on[number]])
        self._donors = _Donors(*map(np.concatenate, (traits, surprises, slopes_after)))

    def draw(self, past: Past, levels: Floats, is_available: Bools, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return each item's level in the next period, and its trend within it.

        Args:
            past: What is known of the items.
            levels: Their present levels, which they keep if the log shows no change.
            is_available: Which of them will be available. Their levels add up to about 1.
            rng: The source of the donors.
        """
        if not (self._has_changes and is_available.any()):
            return levels, np.zeros(len(levels))
        features = self._features(past)
        expected = features @ self._coefficients + np.log(past.eligibility)
        expected -= logsumexp(expected[is_available])
        surprises, slopes = self._donors.draw(self._traits(expected, features, past.ages), rng)
        # A hit that takes a smaller one's surprise could otherwise outgrow all that the log has seen.
        return np.minimum(np.exp(expected + surprises), self.life_cycles.levels.max()), slopes

    def _features(self, past: Past) -> Floats:
        """Return items x features, from which the regression expects the log of each item's next rate."""
        n_items = len(self.life_cycles.premieres)
        rates = [np.where(past.opportunities[0] > 0, (past.events[0] + 0.5) / (past.opportunities[0] + 1), 1 / n_items)]
        for events, opportunities in zip(past.events[1:], past.opportunities[1:], strict=True):
            rates.append((events + _PRIOR_EVENTS) / (opportunities + _PRIOR_EVENTS / rates[-1]))
        log_rates = np.log(np.array(rates) * n_items)  # an average item has about 0
        lasting, latest = log_rates[[0, -1]]
        youth = 1 / (1 + past.ages.clip(0))
        changes = np.diff(log_rates, axis=0)
        # The last three let premieres, hits and items that have just risen fade at a pace of their own.
        columns = [lasting, *changes, past.slopes, youth, youth * latest, latest.clip(0), (latest - lasting).clip(0)]
        return np.column_stack(columns).astype(np.float32)

    def _traits(self, expected: Floats, features: Floats, ages: Floats) -> Floats:
        """Return the points between which the nearness of an item and a donor is measured."""
        rises = features[:, 1 : len(_MEMORIES)].sum(axis=1)
        slopes = features[:, len(_MEMORIES)]
        oldest = 2 * self.life_cycles.periods.count
        return np.column_stack([expected, rises, slopes, np.log1p(ages.clip(0, oldest))])


@dataclass(frozen=True)
class _Lesson:
    """Some items' features at the end of one period of the log, and what became of them in the next."""

    features: Floats
    log_eligibility: Floats
    log_availability: Floats
    """This and the counts are those of the next period."""
    counts: Ints

    @classmethod
    def of(cls, life_cycles: LifeCycles, number: int, features: Floats, items: Bools) -> "_Lesson":
        eligibility = life_cycles.eligibility[number, items]
        availability = life_cycles.availability[number + 1, items]
        return cls(features[items], np.log(eligibility), np.log(availability), life_cycles.counts[number + 1, items])


def _fitted_coefficients(lessons: list[_Lesson]) -> Floats:
    """Fit a multinomial logit of which item each event of the next period goes to, by Newton's method."""
    coefficients = _PRIOR_COEFFICIENTS
    for _ in range(_MOST_NEWTON_STEPS):
        gradient = _PRIOR_STRENGTH * (_PRIOR_COEFFICIENTS - coefficients)
        curvature = _PRIOR_STRENGTH * np.eye(len(coefficients))
        for lesson in lessons:
            shares = softmax(lesson.features @ coefficients + lesson.log_eligibility + lesson.log_availability)
            centred = lesson.features - shares @ lesson.features
            gradient += lesson.counts @ centred
            curvature += lesson.counts.sum() * (centred.T * shares) @ centred
        step = np.linalg.solve(curvature, gradient)
        length = np.abs(step).max()
        coefficients = coefficients + step / max(1, length / _LONGEST_STEP)
        if length < 1e-3:
            break
    return coefficients


class _Donors:
    """Items of the log, each in one period, with the log of how far its level then strayed from the expected one."""

    def __init__(self, traits: Floats, surprises: Floats, slopes: Floats) -> None:
        """Keep all that were expected to be large, which is the first trait, and a sample of a long tail."""
        large, small = np.split(np.argsort(-traits[:, 0], kind="stable"), [_MOST_DONORS // 2])
        kept = np.concatenate([large, small[:: 1 + len(small) // len(large)]])
        self._surprises = surprises[kept]
        self._slopes = slopes[kept]
        self._tree = KDTree(traits[kept])
        _, self._neighbours = self._tree.query(traits[kept], k=range(1, min(_NEAREST_DONORS, len(kept)) + 1))

    def draw(self, traits: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return a surprise and a trend for each item, from one of the neighbours of its nearest donor."""
        _, nearest = self._tree.query(traits)
        donors = self._neighbours[nearest, rng.integers(self._neighbours.shape[1], size=len(traits))]
        return self._surprises[donors], self._slopes[donors]
