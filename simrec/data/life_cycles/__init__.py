"""How a catalogue moves: titles premiere, peak and fade.

A dated log is cut into equal **periods**, such as weeks. An item's **life cycle** is its share of the events in each
period. `fitting` measures the life cycles of a log, and `next_period` learns how a period follows from the `past`.
`future` draws how they go on, and `churn` measures how fast any log's hits are replaced.
"""

from simrec.data.life_cycles.churn import Churn, churn_of
from simrec.data.life_cycles.fitting import LifeCycles, fit_life_cycles
from simrec.data.life_cycles.future import Future, Premieres, Upcoming, draw_future
from simrec.data.life_cycles.next_period import NextPeriod
from simrec.data.life_cycles.periods import Periods

__all__ = [
    "Churn",
    "Future",
    "LifeCycles",
    "NextPeriod",
    "Periods",
    "Premieres",
    "Upcoming",
    "churn_of",
    "draw_future",
    "fit_life_cycles",
]
