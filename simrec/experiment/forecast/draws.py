"""Building a world for each of some draws from the beliefs. A draw that the log rules out gives way to the next."""

from dataclasses import dataclass

import numpy as np

from simrec.audience import NoAudienceError
from simrec.core.arrays import Floats
from simrec.experiment.forecast.beliefs import Beliefs
from simrec.experiment.worlds import CalibratedWorld, WorldBuilder

_MOST_TRIES = 5  # times the number of draws


@dataclass(frozen=True)
class Draws:
    """The worlds of a forecast, each with one replicate."""

    worlds: dict[str, CalibratedWorld]
    beliefs: Beliefs
    """Without the values that the log rules out."""
    n_refused: int

    def values_in(self, world: CalibratedWorld) -> Floats:
        """Return the value that each uncertain assumption has in a world."""
        return np.array([world.value_of(key) for key in self.beliefs.spreads])


def draw_worlds(beliefs: Beliefs, n_draws: int, base: CalibratedWorld, builder: WorldBuilder) -> Draws:
    """Calibrate the first points of the beliefs that the log allows.

    Raises:
        NoAudienceError: If it allows too few of them.
    """
    outcomes: list[CalibratedWorld | str] = []
    worlds: list[CalibratedWorld] = []
    while len(worlds) < n_draws:
        points = beliefs.points[: _MOST_TRIES * n_draws][len(outcomes) :][: n_draws - len(worlds)]
        if not len(points):
            refusal = next((each for each in outcomes if isinstance(each, str)), "")
            raise NoAudienceError(
                f"simulation.uncertain: only {len(worlds)} of {len(outcomes)} draws from these ranges fit the log and "
                f"the evidence, so there can be no forecast. Change the ranges. {refusal}"
            )
        outcomes += builder.build_draws(base, dict(enumerate(map(beliefs.settings_at, points), start=len(outcomes))))
        worlds = [each for each in outcomes if not isinstance(each, str)]

    tried = beliefs.points[: len(outcomes)]
    is_refused = np.array([isinstance(each, str) for each in outcomes])
    return Draws(
        worlds={f"draw-{number}": world for number, world in enumerate(worlds, start=1)},
        beliefs=beliefs.without_region_of(tried[is_refused], tried[~is_refused]),
        n_refused=int(is_refused.sum()),
    )
