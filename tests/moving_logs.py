"""A synthetic dated log whose titles premiere and fade, with the truth behind it."""

from functools import cache

import numpy as np
import pandas as pd

from simrec.data import Events, Period
from simrec.data.life_cycles import fit_life_cycles

START = pd.Timestamp("2024-01-01")
WEEK = 7 * 86_400
N_WEEKS = 24
N_USERS = 1500
N_OLD = 34
PREMIERE_WEEKS = np.concatenate([np.full(N_OLD, -np.inf), np.arange(1, N_WEEKS).repeat(2)])
"""Two items premiere in every week after the first."""
N_ITEMS = len(PREMIERE_WEEKS)


def true_shares():
    """Return weeks x items. A premiere starts at 8 to 16 times an old item's pull, and that excess halves weekly."""
    ages = np.arange(N_WEEKS)[:, None] - PREMIERE_WEEKS
    pulls = (1 + (7 + 2 * (np.arange(N_ITEMS) % 5)) * 0.5 ** ages.clip(0)) * (ages >= 0)
    return pulls / pulls.sum(axis=1, keepdims=True)


@cache
def moving_events(taste=0.0, n_events=12_000):
    """Return the events, with repeats. With a taste, even users prefer even items and odd users odd ones."""
    rng = np.random.default_rng(0)
    weeks = np.concatenate([[0], np.sort(rng.uniform(0, N_WEEKS, n_events - 2)), [N_WEEKS - 1e-6]])
    users = rng.integers(N_USERS, size=n_events)
    pulls = true_shares()[weeks.astype(int)] * np.exp(taste * (users[:, None] % 2 == np.arange(N_ITEMS) % 2))
    items = (pulls / rng.exponential(size=pulls.shape)).argmax(axis=1)
    return Events(users, items, N_USERS, N_ITEMS, START.timestamp() + WEEK * weeks)


def moving_log(taste=2.0):
    events = moving_events(taste)
    times = pd.to_datetime(events.times, unit="s")
    return pd.DataFrame({"user": events.users, "item": [f"{item:03}" for item in events.items], "time": times})


def life_cycles_of(events):
    return fit_life_cycles(events, Period.of(events.times, dated=True))
