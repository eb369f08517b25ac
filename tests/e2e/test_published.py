"""Figures from outside the project, and what a calibrated world promises, at full size."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import patch_everywhere, run
from ruamel.yaml import YAML

import simrec
from simrec.audience import fit_tastes
from simrec.data import DataSettings, load_dataset
from simrec.metrics import Popularity, ServedLists, measure
from simrec.ranking import Candidates, Query, top_items

pytestmark = pytest.mark.usefixtures("few_figures")

SCENARIOS = Path(__file__).parents[2] / "scenarios"


def overall(results):
    return results.offline.query("users == 'all'").set_index(["policy", "metric"])["value"]


def test_ml_1m_matches_the_stochastic_ranker_paper(real_data):
    real_data("ml-1m")
    scenario = YAML(typ="safe").load(SCENARIOS / "ml1m_offline.yaml")
    scenario["policies"] = {name: scenario["policies"][name] for name in ("mostpop", "fm", "fm-pr", "fm-sr")}
    results = run(scenario, "offline.replicates=1")
    data = results.dataset
    values = overall(results)
    assert (data["users"], data["items"], data["interactions"]) == (6027, 3062, 574_026)
    assert (data["item_clusters"], data["user_clusters"]) == ([217, 681, 2164], [1314, 4538, 175])
    assert data["top10_share"] == pytest.approx(0.04083, abs=5e-6)
    exact = {
        "hr": 0.04032,
        "ndcg": 0.01886,
        "arp": 0.00377,
        "agg_div": 0.03756,
        "eoe": 1.72282,
        "novelty": 0.86513,
    }
    assert values["mostpop"][list(exact)].to_dict() == pytest.approx(exact, abs=5e-6)
    assert values["fm", "hr"] >= 0.072
    table_3 = {
        "fm": [0.0639, 0.0318, 0.0031, 0.1750, 1.4482, 0.9732],
        "fm-pr": [0.0692, 0.0349, 0.0015, 0.3217, 0.8811, 0.9879],
        "fm-sr": [0.0553, 0.0259, 0.0013, 0.5013, 0.6802, 0.9925],
    }
    for policy, published in table_3.items():
        leads = (values[policy][list(exact)] - published) * [1, 1, -1, 1, -1, 1]
        assert leads[leads < 0].empty, policy


def test_movietweetings_top_552(real_data):
    real_data("movietweetings-100k")
    dataset = load_dataset(DataSettings(source="movietweetings-100k", top_items=552))
    assert (dataset.events.n_users, dataset.events.n_items, len(dataset.events)) == (14_035, 552, 64_168)
    assert "0111161" in dataset.item_ids


@pytest.fixture(scope="module")
def authors_lists(real_data):
    """The top 15 of the DPR authors' own BPR factors, on their split."""
    folder = real_data("ml1m-2")
    dataset = load_dataset(DataSettings(source=str(folder), order="rows", groups={"column": "group"}))
    users = np.loadtxt(folder / "bpr_user_factors.csv", delimiter=",")[np.array(dataset.user_ids, dtype=int)]
    items = np.loadtxt(folder / "bpr_item_factors.csv", delimiter=",")[np.array(dataset.item_ids, dtype=int)]
    split = dataset.split
    unseen = Candidates.unconsumed(split.train)
    return ServedLists(
        items=top_items(lambda query: users[query.users] @ items.T, Query(split.listed_users, unseen), 15).items,
        wanted=split.test.pairs(),
        candidates=unseen,
        popularity=Popularity.of(split.train),
        groups=dataset.groups,
    )


@pytest.mark.parametrize(
    ("k", "expected"),
    [
        (1, [0.16550, 0.04313, 0.06843, 0.16550, 0.64336, 0.31691]),
        (5, [0.14441, 0.19147, 0.16465, 0.19493, 0.64931, 0.34435]),
        (10, [0.12100, 0.31095, 0.17421, 0.23141, 0.63190, 0.31962]),
        (15, [0.10591, 0.39812, 0.16731, 0.26018, 0.61649, 0.29745]),
    ],
)
def test_the_dpr_authors_factors_score_as_in_their_own_evaluation(authors_lists, k, expected):
    values = measure(replace(authors_lists, items=authors_lists.items[:, :k]), "validation")
    found = [values[name] for name in ("precision", "recall", "f1", "ndcg", "rsp", "reo")]
    assert found == pytest.approx(expected, abs=1e-4)


def test_dpr_cuts_its_bias_to_a_quarter_and_keeps_its_accuracy(real_data):
    scenario = {
        "data": {"source": real_data("ml1m-2"), "order": "rows", "groups": {"column": "group"}},
        "policies": {name: {"model": name} for name in ("bpr", "dpr-rsp", "dpr-reo")},
        "offline": {"k": 15, "exclude": ["train"]},
    }
    values = overall(run(scenario))
    for bias in ("rsp", "reo"):
        assert values[f"dpr-{bias}", bias] <= values["bpr", bias] / 4
        assert values[f"dpr-{bias}", "f1"] >= 0.85 * values["bpr", "f1"]


def test_the_headline_baseline_starts_on_its_targets_and_stays_there(tmp_path, quick_runs, no_report, monkeypatch):
    fits = []

    def fit_once(*arguments):  # one fit serves all replicates here, as each takes seconds
        if not fits:
            fits.append(fit_tastes(*arguments))
        return fits[0]

    patch_everywhere(monkeypatch, fit_tastes, fit_once)
    overrides = ["policies={mostpop: {model: mostpop}}", "simulation.arms={stay: mostpop}", "simulation.sensitivity={}"]
    results = run(
        SCENARIOS / "psm_mostpop_to_sr.yaml",
        *overrides,
        "simulation.replicates=2",
        "simulation.rounds=16",
        out=tmp_path,
    )
    rounds = results.rounds.query("users == 'all'").pivot(
        index=["round", "replicate"], columns="metric", values="value"
    )
    target = results.manifest["calibration"]["base"]["list_share"]
    assert rounds.loc[1, "list_share"].tolist() == pytest.approx([target] * 2, abs=0.015)
    assert rounds.loc[1, "consumption"].tolist() == pytest.approx([0.5] * 2, abs=0.015)
    volumes = pd.read_parquet(tmp_path / "events", filters=[("round", "=", 1)])["replicate"].value_counts()
    assert volumes.tolist() == pytest.approx([8308] * 2, rel=0.04)

    means = rounds[["top10_share", "list_share", "consumption"]].groupby("round").mean()
    assert len(means) == 16
    assert (means.max() - means.min()).max() < 0.03
    assert simrec.summary(results).startswith("Synthetic log")
