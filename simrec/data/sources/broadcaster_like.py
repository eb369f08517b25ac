"""`broadcaster-like`: a synthetic export of a catch-up service, with all that makes a real one untidy."""

import numpy as np
import pandas as pd

from simrec.core.arrays import Floats, Ints

_GENRES = ("News", "Drama", "Comedy", "Sport", "Culture", "Kids")
_N_USERS, _N_PROGRAMMES, _DAYS, _LIST_LENGTH = 4000, 300, 84, 10
_START = pd.Timestamp("2024-01-01")
_DAILY_TURNOVER = 0.008
_SIGNED_OUT, _BRIEF, _FROM_LIST = 0.15, 0.12, 0.25


def broadcaster_like() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The log and the item table. Its list was the last week's most watched, under the news. Always the same."""
    rng = np.random.default_rng(2024)
    genres = np.arange(_N_PROGRAMMES) % len(_GENRES)
    popularity = -1.1 * np.log(np.concatenate([[0], 1 + rng.permutation(_N_PROGRAMMES - 1)]) + 2.0)
    traits = np.hstack([np.eye(len(_GENRES))[genres], 0.4 * rng.normal(size=(_N_PROGRAMMES, 6))])
    has_window = (rng.random(_N_PROGRAMMES) < 0.4) & (genres != 0)
    opens = np.where(has_window, rng.integers(-30, _DAYS - 7, _N_PROGRAMMES), -np.inf)
    closes = np.where(has_window, np.maximum(opens, 0) + rng.choice([14, 30, 90, 180], _N_PROGRAMMES), np.inf)

    tastes, ids = rng.normal(size=(_N_USERS, traits.shape[1])), np.arange(_N_USERS)
    activity = rng.lognormal(-1.5, 0.8, _N_USERS)
    days: list[pd.DataFrame] = []
    for day in range(_DAYS):
        leavers = np.flatnonzero(rng.random(_N_USERS) < _DAILY_TURNOVER)
        tastes[leavers] = rng.normal(size=(len(leavers), traits.shape[1]))
        ids[leavers] = ids.max() + 1 + np.arange(len(leavers))
        available = (opens <= day) & (day <= closes)
        recent = sum(np.bincount(rows["programme"], minlength=_N_PROGRAMMES) for rows in days[-7:]) + np.exp(popularity)
        recent[0] = np.inf
        listed = np.argsort(-recent * available)[:_LIST_LENGTH]

        visitors = np.repeat(np.arange(_N_USERS), rng.poisson(activity))
        appeal, from_list = tastes[visitors] @ traits.T + popularity / 2, rng.random(len(visitors)) < _FROM_LIST
        slots = _choices(appeal[:, listed] - np.log(np.log2(2 + np.arange(_LIST_LENGTH))), rng)
        browsed = _choices(np.where(available, appeal + popularity / 2, -np.inf), rng)
        chosen = {"viewer": ids[visitors], "programme": np.where(from_list, listed[slots], browsed)}
        days.append(pd.DataFrame(chosen | {"from_list": from_list, "day": day}))

    titles = [f"{_GENRES[genre]} {number // len(_GENRES) + 1}" for number, genre in enumerate(genres)]
    programmes = {"programme": _names(np.arange(_N_PROGRAMMES)), "title": titles, "genre": np.array(_GENRES)[genres]}
    # Each genre has four producers, of whom the first makes half of its programmes.
    programmes["producer"] = [f"{_GENRES[g]} studio {'ABACABAD'[n // len(_GENRES) % 8]}" for n, g in enumerate(genres)]
    windows = {
        name: (_START + pd.to_timedelta(np.where(has_window, ends, np.nan), unit="D")).strftime("%Y-%m-%d")
        for name, ends in (("available_from", opens), ("available_until", closes))
    }
    return _exported(pd.concat(days, ignore_index=True), rng), pd.DataFrame(programmes | windows)


def _choices(logits: Floats, rng: np.random.Generator) -> Ints:
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _names(programmes: Ints) -> list[str]:
    return [f"p{number + 1}" for number in programmes]


def _exported(views: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """With signed-out viewers, and plays that end within seconds."""
    n = len(views)
    viewers = ("v" + (views["viewer"] + 1).astype("str")).mask(
        rng.random(n) < _SIGNED_OUT, rng.choice(["", "guest"], n)
    )
    columns = {
        "viewer": viewers,
        "programme": _names(views["programme"].to_numpy()),
        "watched_at": _START + pd.to_timedelta(views["day"] * 86_400 + rng.integers(86_400, size=n), unit="s"),
        "seconds_watched": np.where(rng.random(n) < _BRIEF, rng.integers(1, 30, n), rng.integers(120, 3600, n)),
        "from_list": views["from_list"],
    }
    return pd.DataFrame(columns).sort_values("watched_at", kind="stable", ignore_index=True)
