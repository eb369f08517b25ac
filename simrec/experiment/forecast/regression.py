"""A small regression of simulated outcomes on the assumptions of their worlds, which smooths a few draws."""

import numpy as np

from simrec.core.arrays import Floats

_SIZES = (1, 2, 8)  # times the mean size of the outcomes; at the last, the scale is nearly linear
_USUAL_PEAK = 4.5  # times the mean size of the outcomes
_TINY = 1e-30


class Regression:
    """This fits several outcomes at once, each as a linear function of the assumptions.

    Assumptions tend to multiply an effect. The fit is therefore on the scale asinh(outcome / size), which is like a
    logarithm beyond that size and keeps the sign. Each outcome gets the size under which it is most probable.

    Attributes:
        slopes: Assumptions x outcomes, on that scale.
        noise: For each outcome, the standard deviation of what the assumptions leave unexplained.
        degrees_of_freedom: Those of the noise.
    """

    def __init__(self, values: Floats, outcomes: Floats) -> None:
        """Fit runs x outcomes to runs x assumptions."""
        usual = np.maximum(np.abs(outcomes).mean(axis=0), _TINY)
        # Where a lone outcome dwarfs the others, a logarithm's noise would give absurd ranges, so the scale is flatter.
        dwarfing = np.abs(outcomes).max(axis=0) / (_USUAL_PEAK * usual)
        design = _with_constant(values)
        self._inverse = np.linalg.pinv(design)
        choices = np.multiply.outer(_SIZES, usual * np.maximum(dwarfing, 1) ** 2)
        best = np.argmin([_misfit(design @ self._inverse, outcomes, sizes) for sizes in choices], axis=0)
        self._sizes = np.choose(best, choices)
        self._coefficients = self._inverse @ self.scaled(outcomes)
        residuals = self.scaled(outcomes) - design @ self._coefficients
        self.degrees_of_freedom = len(values) - design.shape[1]
        self.slopes = self._coefficients[1:]
        self.noise = np.sqrt(np.square(residuals).sum(axis=0) / self.degrees_of_freedom)

    def scaled(self, outcomes: Floats) -> Floats:
        """Return outcomes on the scale of the fit."""
        return np.arcsinh(outcomes / self._sizes)

    def unscaled(self, scaled: Floats) -> Floats:
        """Return outcomes in their own units."""
        return np.sinh(scaled) * self._sizes

    def means(self, values: Floats) -> Floats:
        """Return worlds x outcomes: what is expected, on the scale of the fit."""
        return _with_constant(values) @ self._coefficients

    def errors(self, values: Floats) -> Floats:
        """Return worlds x outcomes: the standard error of one further run, by chance and by the fit's own error."""
        leverages = np.square(_with_constant(values) @ self._inverse).sum(axis=1)
        return np.outer(np.sqrt(1 + leverages), self.noise)


def _misfit(projection: Floats, outcomes: Floats, sizes: Floats) -> Floats:
    """Return each outcome's mean negative log likelihood on the scale with these sizes, up to a constant."""
    scaled = np.arcsinh(outcomes / sizes)
    return np.log((scaled - projection @ scaled).std(axis=0) + _TINY) + np.log(np.hypot(sizes, outcomes)).mean(axis=0)


def _with_constant(values: Floats) -> Floats:
    return np.column_stack([np.ones(len(values)), values])
