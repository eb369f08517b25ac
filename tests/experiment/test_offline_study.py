"""The offline study's further tables, on a split small enough to work by hand, and their way through a run's folder."""

import numpy as np
import pandas as pd
import pytest
from helpers import events_of, run

import simrec
from simrec.data import at_random
from simrec.store import TABLES

FORMULA = "=1+1 <b>$x^$"
FILES = {
    "train": "user,item\n@ana,a\n@ana,b\nbo,a\nbo,c\ncy,a\ncy,b\ncy,'d\n",
    "valid": "user,item\n@ana,e\n",
    "test": "user,item\n@ana,c\nbo,'d\ncy,c\ncy,e\n",
    "items": f"item,group\na,{FORMULA}\nb,{FORMULA}\nc,{FORMULA}|small\n'd,small\ne,\n",
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """By popularity the items go a, b, 'd, c, e. MostPop gives 'd to @ana, b to bo, and c to cy."""
    folder = tmp_path_factory.mktemp("split")
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    scenario = {
        "data": {"source": folder, "groups": {"column": "group"}},
        "policies": {"mostpop": {"model": "mostpop"}, "ease": {"model": "ease"}},
        "offline": {"k": 1, "exclude": ["train"]},
    }
    return simrec.run(scenario, out=folder / "run", jobs=1, progress=False)


def test_each_groups_feedback_and_rates(results):
    assert results.dataset["training_events"]["groups"] == [6, 2]
    rates = results.groups.query("policy == 'mostpop'").set_index("group")
    assert rates["listing_rate"].to_dict() == {FORMULA: 2 / 3, "small": 2 / 4}
    assert rates["true_positive_rate"].to_dict() == {FORMULA: 1 / 2, "small": 1 / 3}


def test_each_item_clusters_share_of_the_hits(results):
    assert results.dataset["item_clusters"] == [1, 1, 3]
    values = results.offline.query("policy == 'mostpop' and users == 'all'").set_index("metric")["value"]
    assert values[["blockbuster_hits", "diverse_hits", "niche_hits"]].tolist() == [0, 0, 1]


def test_activity_counts_users_and_items_by_their_events(results):
    assert results.activity.to_numpy().tolist() == [
        *(["users", events, 1] for events in (3, 4, 5)),
        ["items", 2, 3],
        ["items", 3, 2],
    ]


def test_mostpops_example_ranking_is_mostpops(results):
    rows = results.rankings.query("policy == 'mostpop'")
    assert rows["rank"].tolist() == rows["mostpop_rank"].tolist()
    ranked = {"@ana": ["'d", "c", "e"], "bo": ["b", "'d", "e"], "cy": ["c", "e"]}
    assert rows.groupby("user")["item"].agg(list).to_dict().items() <= ranked.items()


def test_score_histograms_are_densities(results):
    assert set(results.scores["policy"]) == {"ease"}
    for _, curve in results.scores.groupby(["pairs", "name"]):
        assert 0.3 < curve["density"].sum() * curve["score"].diff().mean() < 1.001


def test_the_users_text_stays_text_and_comes_back_as_it_was(results):
    loaded = simrec.load(results.folder)
    for name in TABLES:
        cells = pd.read_csv(results.folder / f"{name}.csv").select_dtypes("str").stack().dropna()
        assert not any(cell.startswith(("=", "@")) for cell in cells)
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(results, name))
    page = (results.folder / "report.html").read_text("utf-8")
    assert "=1+1 &lt;b&gt;$x^$" in page
    assert "=1+1 &lt;b&gt;$x^$" in (results.folder / "figures" / "group_rates.svg").read_text("utf-8")


def test_the_random_split_holds_out_a_tenth_twice_and_loses_nothing():
    events = events_of([range(2), range(3), range(14), range(15), range(40)], 40)
    split = at_random(events, np.random.default_rng(0))
    assert split.test.user_counts().tolist() == split.valid.user_counts().tolist() == [0, 1, 1, 2, 4]
    joined = split.train + split.valid + split.test
    assert len(joined) == 74
    assert (joined.pairs() != events.pairs()).nnz == 0
    assert set(split.test.items[-4:]) != set(range(36, 40))


def test_a_run_says_so_if_ease_is_not_solved_exactly(small_log, monkeypatch):
    def notes():
        scenario = {"data": {"source": str(small_log)}, "policies": {"ease": {"model": "ease"}}}
        return " ".join(run(scenario).manifest["notes"])

    assert "rougher" not in notes()
    monkeypatch.setattr("simrec.models.item_weights._MOST_ITEMS", 20)
    monkeypatch.setattr("simrec.models.item_weights._TOP_OF_LARGE_CATALOGUE", 10)
    assert "Outside its top 10 items" in notes()
