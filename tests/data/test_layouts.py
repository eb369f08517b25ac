"""The SR paper's other data: the Pinterest and Netflix layouts, and episodes merged into programmes.

All files here are synthetic.
"""

from pathlib import Path

import pytest
from helpers import two_camps

import simrec
from simrec import InputError
from simrec.data import DataSettings, load_dataset

SCENARIOS = Path(__file__).parents[2] / "scenarios"
NETFLIX = (
    "1:\n7,3,2005-09-06\n8,5,2004-01-01\n2:\n7,4,2005-01-13\n",
    "10:\n7,5,2005-10-19\n11:\n12:\n7,4,2003-05-05\n",
)
BY_DATE = [("7", "12"), ("8", "1"), ("7", "2"), ("7", "1"), ("7", "10")]


@pytest.fixture
def read(tmp_path):
    def read(files, source="", **settings):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        if "items.csv" in files:
            settings["items"] = str(tmp_path / "items.csv")
        return load_dataset(DataSettings(source=str(tmp_path / source), order="rows", **settings))

    return read


def pairs(dataset, events=None):
    events = dataset.events if events is None else events
    return [(dataset.user_ids[u], dataset.item_ids[i]) for u, i in zip(events.users, events.items, strict=True)]


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"all.txt": "".join(NETFLIX)}, "all.txt"),
        ({"all.txt": "\ufeff\n" + "\n".join(NETFLIX).replace("\n", "\r\n")}, "all.txt"),
        ({"all.csv": "".join(NETFLIX).replace(",", ";").replace(":", ":;;")}, "all.csv"),
        ({"combined_data_1.txt": NETFLIX[0], "combined_data_2.txt": NETFLIX[1], "probe.txt": "1:\n7\n"}, ""),
        ({"training_set/mv_1.txt": NETFLIX[0], "training_set/mv_2.txt": NETFLIX[1], "movie_titles.txt": "1,2,A"}, ""),
    ],
)
def test_netflix_ratings_belong_to_the_movie_above_them(read, files, source):
    assert pairs(read(files, source)) == BY_DATE
    assert pairs(read(files, source, min_rating=4)) == [pair for pair in BY_DATE if pair != ("7", "1")]


def test_a_netflix_line_without_a_rating_is_named(read):
    with pytest.raises(InputError, match="line 3: '30878' is neither"):
        read({"probe.txt": "1:\n7,3,2005-09-06\n30878\n"}, "probe.txt")


@pytest.mark.parametrize("source", ["", "p.train.rating", "p.test.rating"])
def test_the_pinterest_split_is_kept_and_lends_its_last_training_event(read, source):
    train, test = "0\t5\t1\t0\n0\t3\t1\t0\n0\t4\t1\t0\n1\t5\t1\t0\n", "0\t9\t1\t0\n1\t3\t1\t0\n"
    dataset = read({"p.train.rating": train, "p.test.rating": test, "p.test.negative": "(0,9)\t1\t2\n"}, source)
    assert pairs(dataset, dataset.split.train) == [("0", "5"), ("0", "3"), ("1", "5")]
    assert pairs(dataset, dataset.split.valid) == [("0", "4")]
    assert pairs(dataset, dataset.split.test) == [("0", "9"), ("1", "3")]


def test_half_a_pinterest_split_is_an_error(read):
    with pytest.raises(InputError, match=r"p\.test\.rating"):
        read({"p.train.rating": "0\t5\t1\t0\n"})


@pytest.mark.parametrize("name", ["pinterest", "netflix"])
def test_the_layouts_scenario_runs(tmp_path, name):
    histories = two_camps(100)
    if name == "pinterest":
        for part, which in (("train", slice(-1)), ("test", slice(-1, None))):
            lines = [f"{user}\t{item}\t1\t0\n" for user, items in enumerate(histories) for item in items[which]]
            (tmp_path / f"pinterest-20.{part}.rating").write_text("".join(lines), encoding="utf-8")
    else:
        for item in set().union(*histories):
            lines = [f"{u},3,2005-01-{1 + h.index(item):02}\n" for u, h in enumerate(histories) if item in h]
            (tmp_path / f"mv_{item:07}.txt").write_text("".join([f"{item}:\n", *lines]), encoding="utf-8")
    options = {"overrides": ["offline.replicates=1"], "save": False, "jobs": 1, "progress": False}
    results = simrec.run(SCENARIOS / f"{name}_offline.yaml", data=tmp_path, **options)
    hit_rates = results.offline.query("users == 'all' and metric == 'hr'").set_index("policy")["value"]
    assert results.dataset["interactions"] == sum(map(len, histories))
    assert hit_rates["fm"] > hit_rates["random"]


VIEWS = [("1", "e1", "News"), ("1", "e2", "News"), ("1", "e3", "Quiz"), ("1", "film", ""), ("2", "e2", "News")]
PROGRAMMES = [("1", "News"), ("1", "Quiz"), ("1", "film"), ("2", "News")]
EPISODES = "user,item\n" + "".join(f"{user},{item}\n" for user, item, _ in VIEWS)
WITH_PROGRAMMES = "user,item,programme\n" + "".join(",".join(view) + "\n" for view in VIEWS)


@pytest.mark.parametrize(
    "files",
    [
        {"log.csv": EPISODES, "items.csv": "item,programme,genre\ne1,News,a\ne2,News,b\ne3,Quiz,b\nfilm,,a\n"},
        {"log.csv": WITH_PROGRAMMES, "items.csv": "item,genre\ne1,a\ne2,b\ne3,b\nfilm,a\n"},
        {"log.csv": WITH_PROGRAMMES, "items.csv": "programme,genre\nNews,a|b\nQuiz,b\nfilm,a\n"},
    ],
)
def test_episodes_merge_through_the_log_or_the_item_table(read, files):
    dataset = read(files, "log.csv", merge_items_by="programme", groups={"column": "genre"})
    assert pairs(dataset) == PROGRAMMES
    assert dataset.load_report.dropped == {"repeated": 1}
    assert dataset.groups.members.tolist() == [[True, True], [False, True], [True, False]]


def test_a_film_does_not_join_the_programme_that_shares_its_number(read):
    log = "user,item,series\n1,10,5\n1,5,\n1,11,6\n"
    assert read({"log.csv": log}, "log.csv", merge_items_by="series").item_ids == ["5", "6", "5 (item)"]


def test_merging_by_a_column_that_is_nowhere_is_an_error(read):
    with pytest.raises(InputError, match="no column 'series'"):
        read({"log.csv": EPISODES}, "log.csv", merge_items_by="series")


def test_the_top_items_are_dropped_after_merging_and_before_the_minimums(read):
    log = WITH_PROGRAMMES + "1,e9,Sport\n2,e3,Quiz\n3,e1,News\n"
    dataset = read({"log.csv": log}, "log.csv", merge_items_by="programme", drop_top_items=1, min_user_events=2)
    assert pairs(dataset) == [("1", "Quiz"), ("1", "film"), ("1", "Sport")]
    assert dataset.load_report.dropped == {"repeated": 1, "drop_top_items": 3, "min_user_events": 1}


def test_items_outside_the_groups_can_be_dropped(read):
    files = {"log.csv": EPISODES, "items.csv": "item,genre\ne1,a\ne2,c\ne3,b|c\nfilm,a\n"}
    dataset = read(files, "log.csv", groups={"column": "genre", "values": ["a", "b"], "drop_others": True})
    assert (dataset.item_ids, dataset.load_report.dropped) == (["e1", "e3", "film"], {"in_no_group": 2})
