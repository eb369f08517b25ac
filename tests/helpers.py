"""Small synthetic inputs that several test files use."""

import inspect
import sys

import numpy as np
from bs4 import BeautifulSoup

import simrec
from simrec.audience import Chooser
from simrec.audience.fitted import low_rank
from simrec.data import Events, Groups
from simrec.ranking import Candidates, Query
from simrec.report.page import render
from simrec.store import CheckpointStore


def events_of(histories, n_items):
    pairs = [(user, item) for user, history in enumerate(histories) for item in history]
    users, items = np.array(pairs, dtype=int).reshape(-1, 2).T
    return Events(users, items, len(histories), n_items)


def hiding(histories, n_items):
    return Candidates.unconsumed(events_of(histories, n_items))


def groups_of(*member_lists, n_items):
    members = np.array([[item in listed for listed in member_lists] for item in range(n_items)])
    return Groups(tuple(f"group {number}" for number in range(len(member_lists))), members)


def scorer_of(scores):
    return lambda query: np.array(scores, dtype=np.float32)[query.users]


def scores_of(model, users, n_items):
    return model.score(Query.for_users(np.asarray(users), n_items))


def two_camps(n_users=400, n_items=60, seed=0):
    """Histories in which even users prefer even items, odd users odd ones, and low items are popular."""
    rng = np.random.default_rng(seed)
    items = np.arange(n_items)
    histories = []
    for user in range(n_users):
        liking = 3.0 * (items % 2 == user % 2) - 0.8 * np.log(items + 2) + rng.gumbel(size=n_items)
        histories.append(rng.permutation(np.argsort(-liking)[: rng.integers(4, 12)]).tolist())
    return histories


def write_synthetic_log(path):
    rows = [f"u{user},{item:03},{time}" for user, items in enumerate(two_camps()) for time, item in enumerate(items)]
    path.write_text("\n".join(["user,item,time", *rows]) + "\n")
    return path


def small_scenario(log, **changes):
    fm = {"name": "fm", "dim": 8, "epochs": 6, "min_epochs": 1, "learning_rate": 0.03, "l2": 1}
    return {
        "data": {"source": str(log)},
        "policies": {
            "mostpop": {"model": "mostpop"},
            "fm": {"model": fm},
            "noisy": {"model": fm, "ranker": {"name": "gumbel", "pool": 20}},
        },
        "offline": {"k": 5},
        "world": {"logged_under": "mostpop", "taste_dim": 4},
        "simulation": {
            "rounds": 4,
            "replicates": 2,
            "sensitivity": {},
            "arms": {
                "stay": "mostpop",
                "to-fm": {1: "mostpop", 2: "fm"},
                "to-noisy": {1: "mostpop", 3: "noisy"},
            },
        },
    } | changes


def result_files(folder):
    """Without the saved work, and the marks of a run that is under way."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path: (folder / path).read_bytes() for path in paths if not path.parts[0].startswith(("work", ".simrec-"))}


def run(scenario, *overrides, **options):
    """Quietly and in this process. Only a run with `out` is saved."""
    defaults = {"jobs": 1, "progress": False, "save": options.get("out") is not None}
    return simrec.run(scenario, overrides=overrides, **defaults | options)


def page_text(results):
    """Return the report's words, folded or not, without drawing a figure."""
    page = BeautifulSoup(render(results, {}), "html.parser")
    return " ".join(page.body.get_text(" ").split())


def summary_of(results):
    return " ".join(simrec.summary(results).split())


def one_visit_each(rule, tastes, lists, candidates, rng):
    """Return what some agents consume on their first visit."""
    chooser = Chooser(rule, tastes, np.ones(len(tastes), int), lists.shape[1], rng)
    return chooser.choose(np.arange(len(tastes)), lists, candidates)


def patch_everywhere(monkeypatch, function, replacement):
    """Replace a function in every module of simrec that has imported it."""
    for name, module in list(sys.modules.items()):
        if name.startswith("simrec.") and inspect.unwrap(vars(module).get(function.__name__)) is function:
            monkeypatch.setattr(module, function.__name__, replacement)


def stop_taste_fits_early(monkeypatch):
    monkeypatch.setattr(low_rank, "_MOST_EPOCHS", 4)


def through_a_checkpoint(value, folder, policies):
    """Save a value as a run saves its work, and return what is read back."""
    store = CheckpointStore(folder, settings=[policy.model for policy in policies.values()])
    assert store.put("value", value)
    return store.get("value")
