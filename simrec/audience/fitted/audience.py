"""An audience with one agent for each user of a log, and the values that calibration found for it."""

from dataclasses import dataclass

import numpy as np

from simrec.audience.interface import Audience
from simrec.core.arrays import Floats, Ints


@dataclass(frozen=True)
class FittedAudience(Audience):
    """Each agent is modelled on one user of the log, and visits at random in proportion to that user's activity."""

    def draw_visits(self, round_number: int, rates: Floats, rng: np.random.Generator) -> Ints:
        return rng.poisson(rates)


@dataclass(frozen=True)
class Calibration:
    """These values make one replicate's audience reproduce the log under the starting policy."""

    boost: float
    """The factor on the weight of every listed item, which says how strongly the list draws agents."""
    leave: float
    """The weight of leaving with nothing, against a weight of at most 1 for browsing."""
    iterations: int
    """The number of corrections of the item biases that it took."""
    distance: float
    """The total variation distance that remains between the expected and the logged shares of the items."""
    visits: float
    """The expected number of visits in a round."""
