"""How long the scenario that `simrec init` writes will take, and how many agents it can afford."""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from simrec.data import Dataset

# These costs are seconds on one core, fitted to runs on five logs. They are about 1.4 times those of a fast processor,
# so that they also hold for one of half its speed. See docs/results/speed.md.
_ROUND_PER_CELL = 2.5e-9  # of agents x items
_ROUND_PER_EVENT = 1.6e-6
_OFFLINE_PER_CELL = 1e-8
_OFFLINE_PER_EVENT = 2e-5
_START_AND_REPORT = 20
_ROUNDS_WORTH = 700  # 480 rounds of the arms; calibration, tastes and the checks cost as much as the rest
_CORES = 2

_USUAL_FLOPS = 165e9  # in a matrix product, on a core that has those costs
_POWER_OF_FLOPS = 2 / 3  # processors differ less in a whole run than in a matrix product
_TIMED_SIZE = 512

_MOST_CELLS = 2.5e8
_MOST_EVENTS = 700_000
_LEAST_AGENTS = 2000


def affordable_agents(dataset: Dataset) -> int | None:
    """Return how many agents to simulate, or None if sampling would save less than half."""
    log = dataset.events
    agents = min(_MOST_CELLS / log.n_items, _MOST_EVENTS * log.n_users / len(log))
    agents = max(_LEAST_AGENTS, 1000 * round(agents / 1000))
    return agents if 2 * agents < log.n_users else None


def expected_seconds(dataset: Dataset, n_agents: int | None) -> float:
    """Return the time on two cores. The offline table has the whole log, and the rest only the agents' part of it."""
    log = dataset.events
    n_cells = log.n_users * log.n_items
    share = (n_agents or log.n_users) / log.n_users
    one_round = share * (_ROUND_PER_CELL * n_cells + _ROUND_PER_EVENT * len(log))
    offline = _OFFLINE_PER_CELL * n_cells + _OFFLINE_PER_EVENT * len(log)
    return (_ROUNDS_WORTH * one_round + offline + _START_AND_REPORT) / _CORES


def slowness() -> float:
    """Return about how many times the expected time a run takes on this machine, judged by a matrix product."""
    square = np.ones((_TIMED_SIZE, _TIMED_SIZE), np.float32)
    with threadpool_limits(1):
        seconds = min(timeit.repeat(lambda: square @ square, number=1, repeat=20))
    flops = 2 * _TIMED_SIZE**3 / seconds
    return float((_USUAL_FLOPS / flops) ** _POWER_OF_FLOPS)


def in_words(seconds: float) -> str:
    """Return a duration no more exactly than it is known, such as `15 minutes`."""
    if seconds < 100:
        return f"{max(round(seconds, -1), 20):.0f} seconds"
    minutes = seconds / 60
    if minutes > 100:
        return f"{minutes / 60:.0f} hours"
    return f"{minutes if minutes < 10 else 5 * round(minutes / 5):.0f} minutes"
