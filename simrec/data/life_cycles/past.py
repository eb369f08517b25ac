"""What is known of each item at the end of a period, and the features that a regression reads from that."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simrec.core.arrays import Bools, Floats
from simrec.data.life_cycles.fitting import LifeCycles

_MEMORIES = np.array([[1.0], [0.8], [0.4], [0.0]])  # the share of its past that a running sum keeps for another period
_PRIOR_EVENTS = 1.0  # imagined events at the rate of the next longer memory, so that no rate is 0


class Features(NamedTuple):
    """Each has an entry for each item. A rate is on a log scale, on which an average item has about 0."""

    lasting_rate: Floats
    slow_rise: Floats
    """From that rate to the one of the last five periods or so."""
    quick_rise: Floats
    """From there to the rate of the last two."""
    latest_rise: Floats
    """From there to the rate of the last period."""
    slope: Floats
    """The trend within the last period."""
    youth: Floats
    """This is 1 for a premiere, and falls toward 0."""
    # These three let premieres, hits and items that have just risen fade at a pace of their own.
    rate_if_young: Floats
    rate_if_hit: Floats
    rise_if_any: Floats

    @property
    def whole_rise(self) -> Floats:
        return self.slow_rise + self.quick_rise + self.latest_rise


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

    def followed_by(self, events: Floats, while_available: Floats, eligibility: Floats, slopes: Floats) -> "Past":
        """Return what is known a period later. `while_available` counts all events in each item's window."""
        opportunities = _MEMORIES * self.opportunities + while_available * eligibility
        return Past(_MEMORIES * self.events + events, opportunities, eligibility, slopes, self.ages + 1)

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

    def features(self, is_available: Bools) -> Features:
        """Return the items' features. Rates are compared with that of an average one of the available items."""
        average_rate = 1 / is_available.sum()
        has_had_any = self.opportunities[0] > 0
        rates = [np.where(has_had_any, (self.events[0] + 0.5) / (self.opportunities[0] + 1), average_rate)]
        for events, opportunities in zip(self.events[1:], self.opportunities[1:], strict=True):
            rates.append((events + _PRIOR_EVENTS) / (opportunities + _PRIOR_EVENTS / rates[-1]))
        lasting, slow, quick, latest = np.log(np.array(rates) / average_rate, dtype=np.float32)
        youth = 1 / (1 + self.ages.clip(0).astype(np.float32))
        return Features(
            lasting_rate=lasting,
            slow_rise=slow - lasting,
            quick_rise=quick - slow,
            latest_rise=latest - quick,
            slope=self.slopes.astype(np.float32),
            youth=youth,
            rate_if_young=youth * latest,
            rate_if_hit=latest.clip(0),
            rise_if_any=(latest - lasting).clip(0),
        )
