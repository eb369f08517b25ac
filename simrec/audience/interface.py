"""A calibrated audience. Each of its seats holds one agent at a time, modelled on one user of the log."""

from dataclasses import dataclass

from simrec.audience.choice import ChoiceRule
from simrec.audience.supplied import SuppliedAudience
from simrec.audience.tastes import Tastes
from simrec.core.arrays import Floats


@dataclass(frozen=True)
class Audience:
    tastes: Tastes
    """From which a seat's newcomers are drawn."""
    choice: ChoiceRule
    visit_rates: Floats
    """Mean visits in a round, for each seat."""

    @property
    def supplied(self) -> SuppliedAudience | None:
        return self.tastes if isinstance(self.tastes, SuppliedAudience) else None
