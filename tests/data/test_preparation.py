"""A log is filtered, ordered, split and clustered."""

import numpy as np
import pytest
from helpers import events_of

from simrec.data import DataSettings, leave_one_out, load_dataset
from simrec.data.clusters import cluster_items, cluster_users


@pytest.fixture
def load(tmp_path):
    def load(rows, keep_repeats=False, **settings):
        (tmp_path / "log.csv").write_text("user,item,time,rating\n" + rows.replace(" ", "\n"), encoding="utf-8")
        return load_dataset(DataSettings(source=str(tmp_path / "log.csv"), **settings), keep_repeats)

    return load


def test_filters_apply_once_and_in_order(load):
    rows = "a,1,1,1 a,2,2,5 a,1,3,5 a,1,4,5 a,9,5,5 a,10,6,5 b,1,1,5 b,2,2,5 b,3,3,5 c,4,1,5"
    dataset = load(rows, min_rating=4, top_items=5, min_user_events=3)
    # Of the items with one event, 10 is the one that top_items drops: ties go by id, and ids by value.
    assert dataset.load_report.dropped == {"min_rating": 1, "repeated": 1, "top_items": 1, "min_user_events": 1}
    assert dataset.item_ids == ["1", "2", "3", "9"]
    assert [dataset.item_ids[item] for item in dataset.events.items[dataset.events.users == 0]] == [
        "2",
        "1",
        "9",
    ]


def test_tied_times_can_keep_the_order_of_their_rows(load):
    dataset = load(" ".join(f"a,{item},{5 if item else 9},5" for item in range(100)[::-1]), order="rows")
    assert dataset.events.items.tolist() == list(range(100))[::-1]


def test_repeat_views_are_kept_but_a_row_that_was_logged_twice_is_not(load):
    dataset = load("a,1,1,5 a,2,2,5 a,3,3,5 a,3,4,5 a,1,5,5 a,1,5,5", keep_repeats=True)
    assert dataset.events.items.tolist() == [0, 1, 2, 2, 0]
    split = dataset.split
    assert [part.items.tolist() for part in (split.train, split.valid, split.test)] == [[0, 1, 2], [2], [0]]


def test_users_with_fewer_than_three_events_only_train():
    split = leave_one_out(events_of([[4, 3], [2, 0, 1, 3], [1, 4, 0]], 5))
    assert [part.items.tolist() for part in (split.train, split.valid, split.test)] == [
        [4, 3, 2, 0, 1],
        [1, 4],
        [3, 0],
    ]
    assert split.listed_users.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("counts", "clusters"),
    [([1, 2, 2, 2, 2, 1], [2, 0, 0, 1, 1, 2]), ([1, 90, 9], [2, 0, 2])],
    ids=["cuts", "top"],
)
def test_item_clusters(counts, clusters):
    assert cluster_items(np.array(counts)).tolist() == clusters


def test_user_clusters_at_their_cuts():
    histories = [[0] * blockbusters + [1] * (5 - blockbusters) for blockbusters in (3, 2, 1, 0)]
    events = events_of(histories, 2)
    assert cluster_users(events, np.array([0, 2])[events.items], 0.6, 0.2).tolist() == [0, 1, 1, 2]


def test_the_synthetic_log_has_the_broadcasters_published_statistics():
    summary = load_dataset(DataSettings(source="psm-like")).summary()
    assert (summary["users"], summary["items"], summary["interactions"]) == (14_658, 552, 83_082)
    assert summary["top10_share"] == pytest.approx(0.474, abs=0.001)
    assert summary["item_clusters"] == [6, 42, 504]
    assert summary["synthetic"]
