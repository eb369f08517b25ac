"""When within a round each simulated event takes place."""

import numpy as np

from simrec.core.arrays import Floats, Ints, kernel
from simrec.data import Availability, Events
from simrec.simulation.context import Clock


def draw_event_times(events: Events, clock: Clock, round_number: int, rng: np.random.Generator) -> Floats:
    """Draw each event's time within the round and its item's window. Each agent's times rise with its rows."""
    earliest = np.full(len(events), clock.time_in(round_number, 0.0))
    latest = np.full(len(events), clock.time_in(round_number, 1.0))
    if events.availability:
        opens, closes = _windows_at(events.availability, clock.time_in(round_number))
        earliest = np.maximum(earliest, opens[events.items])
        latest = np.minimum(latest, closes[events.items])
    return _rising_times(events.users, events.n_users, earliest, latest, rng.random(len(events)))


def _windows_at(availability: Availability, time: float) -> tuple[Floats, Floats]:
    """Return, by item, when the window that holds this time opens and closes. Without one, both are the time."""
    is_open = (availability.opens <= time) & (time <= availability.closes)
    opens, closes = np.full((2, availability.items[-1] + 1), time)
    opens[availability.items[is_open]] = availability.opens[is_open]
    closes[availability.items[is_open]] = availability.closes[is_open]
    return opens, closes


@kernel
def _rising_times(agents: Ints, n_agents: int, earliest: Floats, latest: Floats, uniforms: Floats) -> Floats:
    """Return a time between `earliest` and `latest` for each event, such that each agent's times rise with its rows.

    All intervals must share an instant. Where they are equal, an agent's times are sorted uniform draws.
    """
    # An event must also come before the deadlines of its agent's later events.
    deadlines = np.empty(len(agents))
    next_deadline = np.full(n_agents, np.inf)
    events_left = np.zeros(n_agents, np.int32)
    for event in range(len(agents) - 1, -1, -1):
        agent = agents[event]
        next_deadline[agent] = min(next_deadline[agent], latest[event])
        deadlines[event] = next_deadline[agent]
        events_left[agent] += 1

    times = np.empty(len(agents))
    last_time = np.full(n_agents, -np.inf)
    for event, agent in enumerate(agents):
        start = max(last_time[agent], earliest[event])
        # This is distributed as the least of so many uniform draws, so nothing needs sorting.
        progress = 1 - (1 - uniforms[event]) ** (1 / events_left[agent])
        wait = progress * (deadlines[event] - start)
        times[event] = min(max(start + wait, start), deadlines[event])  # whatever the rounding
        last_time[agent] = times[event]
        events_left[agent] -= 1
    return times
