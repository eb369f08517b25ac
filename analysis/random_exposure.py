"""Compare what agents take from a list with what real people took when the same items were shown to them at random.

python analysis/random_exposure.py FOLDER

The folder holds kuairand/log.csv.gz, kuairand/random.csv.gz, coat/train.ascii and coat/test.ascii.

A policy's lift is how many times more is taken from its top ten than from ten random items. The users with an even id
give the evidence, and the lifts are those of the users with an odd one.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from simrec.audience import AudienceSettings, ChoiceRule, Tastes, Visits, calibrate, fit_tastes
from simrec.core.streams import Streams
from simrec.data import FRAME, Dataset, DataSettings, load_dataset
from simrec.data.io.typed import Frame
from simrec.data.random_exposure import RandomExposure, read_random_exposure
from simrec.experiment.forecast.beliefs import RANGE, Beliefs, Spread
from simrec.experiment.forecast.exposure_fit import fit_to_exposure
from simrec.models import MODELS, Training
from simrec.ranking import Candidates, Query, top_items
from simrec.scenario import USUAL_RANGES

K = 10
LIST_SHARE = 0.3  # simrec's guess for a log that no known policy collected
LEAST_LIKED = 4  # of Coat's ratings
N_RANDOM_LISTS = 8
N_DRAWS = 64
KEYS = ("popularity_as_taste", "affinity_as_taste")


def read_kuairand(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return pd.read_csv(folder / "log.csv.gz"), pd.read_csv(folder / "random.csv.gz")


def read_coat(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the coats that people chose and liked, and those that were shown at random."""

    def rows(name: str) -> pd.DataFrame:
        ratings = np.loadtxt(folder / name, encoding="utf-8")
        users, items = np.nonzero(ratings)
        return pd.DataFrame({"user": users, "item": items, "taken": ratings[users, items] >= LEAST_LIKED})

    return rows("train.ascii").query("taken").drop(columns="taken"), rows("test.ascii")


def policy_lists(dataset: Dataset, query: Query, rng: np.random.Generator) -> dict[str, np.ndarray]:
    counts = dataset.events.item_counts().astype(np.float32)
    ease = MODELS["ease"]().build()
    ease.fit(Training(dataset.events, dataset.groups, rng))
    scorers = {
        "MostPop": lambda block: np.tile(counts, (len(block), 1)),
        "EASE": ease.score,
        "EASE / popularity^0.5": lambda block: ease.score(block) / np.sqrt(counts),
        "EASE / popularity": lambda block: ease.score(block) / counts,
    }
    return {name: top_items(scorer, query, K).items for name, scorer in scorers.items()}


def real_lift(shown: RandomExposure, rows: np.ndarray, lists: np.ndarray) -> tuple[float, float]:
    """Return a lift over each user's own rate, and its standard error. `rows` has each exposure's row of the lists."""
    usual = (np.bincount(rows, shown.taken) / np.bincount(rows))[rows]
    is_listed = (lists[rows] == shown.items[:, None]).any(axis=1)
    lift = shown.taken[is_listed].sum() / usual[is_listed].sum()
    residuals = np.bincount(rows, (shown.taken - lift * usual) * is_listed)
    return lift, np.linalg.norm(residuals) / usual[is_listed].sum()


def lifts_of_agents(tastes: Tastes, visits: Visits, n_policies: int, settings: dict[str, float]) -> np.ndarray:
    """Calibrate the agents under the first of their lists, and return the lifts of the first few over the rest."""
    world = AudienceSettings(position_discount=0.0, **settings)  # the real items were shown one at a time
    starting = replace(visits, lists=visits.lists[:1])
    counts = np.ones(visits.candidates.n_items)
    choice = calibrate(ChoiceRule.of(tastes, world), starting, counts, world, LIST_SHARE, is_settled=True).choice
    slots, browsing = choice.weights(visits.tastes, visits.lists, visits.candidates)
    of_list = choice.boost * slots.sum(axis=2)
    taken = of_list / (of_list + browsing + choice.leave) @ visits.activity
    return taken[:n_policies] / taken[n_policies:].mean()


def study(log: pd.DataFrame, exposures: pd.DataFrame) -> pd.DataFrame:
    streams = Streams(1, 1)
    rng = streams.get("lifts")
    settings = DataSettings(source=FRAME)
    dataset = load_dataset(settings, frames={"source": log})
    shown = read_random_exposure(Frame("exposures", exposures), dataset, settings)
    is_evidence = np.array(dataset.user_ids, int)[shown.users] % 2 == 0
    tastes = fit_tastes(dataset.events, AudienceSettings(), streams.get("tastes"))
    estimates = fit_to_exposure(shown[is_evidence], tastes, tastes.item_biases, None, rng)
    print({key: f"{each.value:.3f} (standard error {each.standard_error:.3f})" for key, each in estimates.items()})

    tested = shown[~is_evidence]
    users, rows = np.unique(tested.users, return_inverse=True)
    query = Query(users, Candidates.unconsumed(dataset.events)[users])
    lists = policy_lists(dataset, query, rng)
    at_random = [
        top_items(lambda block: rng.random((len(block), block.n_items), np.float32), query, K).items
        for _ in range(N_RANDOM_LISTS)
    ]
    activity = np.bincount(rows) / len(rows)
    visits = Visits(tastes.draw(users, rng), np.stack([*lists.values(), *at_random]), query.candidates, activity)

    real = np.array([real_lift(tested, rows, each) for each in lists.values()])
    table = {"real": real[:, 0], "its standard error": real[:, 1]}
    table["if all is taste (h = 1, g = 0.5)"] = lifts_of_agents(
        tastes, visits, len(lists), dict(zip(KEYS, (0.5, 1.0), strict=True))
    )
    usual = {key: Spread.around(getattr(AudienceSettings(), key), *USUAL_RANGES[key]) for key in KEYS}
    for name, spreads in {"no evidence": usual, "evidence": {key: estimates[key].spread(key) for key in KEYS}}.items():
        beliefs = Beliefs.of(spreads, rng)
        lifts = [
            lifts_of_agents(tastes, visits, len(lists), beliefs.settings_at(point))
            for point in beliefs.points[:N_DRAWS]
        ]
        low, median, high = np.quantile(lifts, (RANGE[0], 0.5, RANGE[1]), axis=0)
        table |= {f"{name}: median": median, f"{name}: low": low, f"{name}: high": high}
    return pd.DataFrame(table, list(lists)).T


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    for name, read in {"coat": read_coat, "kuairand": read_kuairand}.items():
        print(name, study(*read(folder / name)).round(2).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
