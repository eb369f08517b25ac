"""A small synthetic log that looks like an export."""

import numpy as np
import pandas as pd

_GENRES = ("News", "Drama", "Comedy", "Sport", "Nature", "Kids")
_N_USERS = 800
_N_ITEMS = 150
_DAYS = 70
_LIST_LENGTH = 10


def example_log() -> pd.DataFrame:
    """Return ten weeks of invented views of 150 programmes, for trying simrec out. They are always the same."""
    rng = np.random.default_rng(7)
    genres = np.arange(_N_ITEMS) % len(_GENRES)
    popularity = -np.log(rng.permutation(_N_ITEMS) + 2.0)
    tastes = rng.normal(scale=1.5, size=(_N_USERS, len(_GENRES)))
    utilities = tastes[:, genres] + popularity + rng.gumbel(size=(_N_USERS, _N_ITEMS))
    n_views = rng.integers(4, 20, (_N_USERS, 1))
    users, ranks = np.nonzero(np.arange(_N_ITEMS) < n_views)
    items = np.argsort(-utilities)[users, ranks]
    on_the_list = np.isin(items, np.argsort(-popularity)[:_LIST_LENGTH])
    seconds = rng.integers(_DAYS * 86_400, size=len(users))
    columns = {
        "viewer": [f"v{user + 1}" for user in users],
        "programme": [f"p{item + 1}" for item in items],
        "title": [f"{_GENRES[genres[item]]} {item // len(_GENRES) + 1}" for item in items],
        "watched_at": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"),
        "from_list": on_the_list & (rng.random(len(users)) < 0.6),
    }
    return pd.DataFrame(columns).sort_values("watched_at", kind="stable", ignore_index=True)
