"""The synthetic log `broadcaster-like`: the export of a catch-up service, with all that makes a real one untidy."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from simrec.core.arrays import Floats, Ints

_GENRES = ("News", "Drama", "Comedy", "Sport", "Culture", "Kids")
_N_USERS = 4000
_N_PROGRAMMES = 300
_DAYS = 84
_LIST_LENGTH = 10
_START = pd.Timestamp("2024-01-01")
_DAILY_TURNOVER = 0.008
_DAYS_ANNOUNCED = 14  # the item table lists the premieres of so many days after the log
# These three are shares of the views.
_SIGNED_OUT = 0.15
_BRIEF = 0.12
_FROM_LIST = 0.25


class _Catalogue(NamedTuple):
    """The invented programmes. Each is available from the day `opens` to the day `closes`."""

    genres: Ints
    popularity: Floats
    traits: Floats
    opens: Floats
    closes: Floats
    launches: Floats
    """How many times more a programme draws on its first day than it will in the long run."""
    half_lives: Floats
    """The days in which half of that excess fades."""

    def popularity_on(self, day: int) -> Floats:
        """Return the log of each programme's pull on a day."""
        ages = np.maximum(day - self.opens, 0)
        return self.popularity + np.log1p(self.launches * 0.5 ** (ages / self.half_lives))


def broadcaster_like() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the log and the item table, which are always the same.

    The service's list had the news on top, and below it the last week's most watched programmes.
    """
    rng = np.random.default_rng(2024)
    catalogue = _invent_catalogue(rng)
    views = _invent_views(catalogue, rng)
    return _exported(views, rng), _item_table(catalogue)


def _invent_catalogue(rng: np.random.Generator) -> _Catalogue:
    """Invent programmes, of which the first is the news. Those with a window premiere when it opens, and then fade."""
    genres = np.arange(_N_PROGRAMMES) % len(_GENRES)
    ranks = np.concatenate([[0], 1 + rng.permutation(_N_PROGRAMMES - 1)])
    popularity = -1.1 * np.log(ranks + 2.0)
    traits = np.hstack([np.eye(len(_GENRES))[genres], 0.4 * rng.normal(size=(_N_PROGRAMMES, 6))])
    has_window = (rng.random(_N_PROGRAMMES) < 0.4) & (genres != 0)
    opens = np.where(has_window, rng.integers(-30, _DAYS + _DAYS_ANNOUNCED, _N_PROGRAMMES), -np.inf)
    closes = np.where(has_window, np.maximum(opens, 0) + rng.choice([14, 30, 90, 180], _N_PROGRAMMES), np.inf)
    launches = rng.lognormal(1.5, 0.8, _N_PROGRAMMES)
    half_lives = rng.uniform(4, 14, _N_PROGRAMMES)
    return _Catalogue(genres, popularity, traits, opens, closes, launches, half_lives)


def _invent_views(catalogue: _Catalogue, rng: np.random.Generator) -> pd.DataFrame:
    """Simulate the viewing day by day. Each day, some viewers leave and are replaced by new ones."""
    n_traits = catalogue.traits.shape[1]
    tastes = rng.normal(size=(_N_USERS, n_traits))
    ids = np.arange(_N_USERS)
    activity = rng.lognormal(-1.5, 0.8, _N_USERS)
    days: list[pd.DataFrame] = []
    for day in range(_DAYS):
        leavers = np.flatnonzero(rng.random(_N_USERS) < _DAILY_TURNOVER)
        tastes[leavers] = rng.normal(size=(len(leavers), n_traits))
        ids[leavers] = ids.max() + 1 + np.arange(len(leavers))

        available = (catalogue.opens <= day) & (day <= catalogue.closes)
        last_week = sum(np.bincount(rows["programme"], minlength=_N_PROGRAMMES) for rows in days[-7:])
        scores = last_week + np.exp(catalogue.popularity)
        scores[0] = np.inf
        listed = np.argsort(-scores * available)[:_LIST_LENGTH]

        visitors = np.repeat(np.arange(_N_USERS), rng.poisson(activity))
        popularity = catalogue.popularity_on(day)
        utilities = tastes[visitors] @ catalogue.traits.T + popularity / 2
        from_list = rng.random(len(visitors)) < _FROM_LIST
        slots = _choices(utilities[:, listed] - np.log(np.log2(2 + np.arange(_LIST_LENGTH))), rng)
        browsed = _choices(np.where(available, utilities + popularity / 2, -np.inf), rng)
        chosen = np.where(from_list, listed[slots], browsed)
        days.append(pd.DataFrame({"viewer": ids[visitors], "programme": chosen, "from_list": from_list, "day": day}))
    return pd.concat(days, ignore_index=True)


def _item_table(catalogue: _Catalogue) -> pd.DataFrame:
    """Return the programmes as a broadcaster would export them."""
    genres = np.array(_GENRES)[catalogue.genres]
    numbers = np.arange(_N_PROGRAMMES) // len(_GENRES)  # within the genre
    # Each genre has four producers, of whom the first makes half of its programmes.
    studios = ["ABACABAD"[number % 8] for number in numbers]
    columns = {
        "programme": _names(np.arange(_N_PROGRAMMES)),
        "title": [f"{genre} {number + 1}" for genre, number in zip(genres, numbers, strict=True)],
        "genre": genres,
        "producer": [f"{genre} studio {studio}" for genre, studio in zip(genres, studios, strict=True)],
        "available_from": _dates(catalogue.opens),
        "available_until": _dates(catalogue.closes),
    }
    return pd.DataFrame(columns)


def _dates(days: Floats) -> pd.Index:
    """Return the date of each day of the log, which is missing for an infinite one."""
    since_start = pd.to_timedelta(np.where(np.isfinite(days), days, np.nan), unit="D")
    return (_START + since_start).strftime("%Y-%m-%d")


def _choices(logits: Floats, rng: np.random.Generator) -> Ints:
    """Draw a column from the softmax of each row."""
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def _names(programmes: Ints) -> list[str]:
    return [f"p{number + 1}" for number in programmes]


def _exported(views: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return the views as a log, with signed-out viewers and with plays that end within seconds."""
    n = len(views)
    ids = "v" + (views["viewer"] + 1).astype("str")
    is_signed_out = rng.random(n) < _SIGNED_OUT
    viewers = ids.mask(is_signed_out, rng.choice(["", "guest"], n))
    columns = {
        "viewer": viewers,
        "programme": _names(views["programme"].to_numpy()),
        "watched_at": _START + pd.to_timedelta(views["day"] * 86_400 + rng.integers(86_400, size=n), unit="s"),
        "seconds_watched": np.where(rng.random(n) < _BRIEF, rng.integers(1, 30, n), rng.integers(120, 3600, n)),
        "from_list": views["from_list"],
    }
    return pd.DataFrame(columns).sort_values("watched_at", kind="stable", ignore_index=True)
