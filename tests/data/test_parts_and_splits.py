"""A folder is read as one log or as a given split, or else refused."""

import pandas as pd
import pytest
from exports import EVENTS, LOG, NOT_TAKEN, as_csv, events

import simrec
from simrec import InputError


def test_a_folder_of_parts_is_one_log(read):
    files = {"out/_SUCCESS": "", "out/.part-0.csv.crc": "\0", "out/part-2.csv": "", "out/README.md": "About"}
    files |= {
        "out/part-0.csv": as_csv(LOG[:9]),
        "out/part-1.csv": as_csv(LOG[9:][["time", "item", "user"]]) + "5,,u1\n",
    }
    dataset = read(files, "out")
    assert events(dataset) == EVENTS
    assert f"(line {len(LOG) - 7} of part-1.csv)" in dataset.load_report.notes[0]
    for name, message in {"impressions.csv": "different logs", "_delta_log/0.json": "Delta Lake"}.items():
        with pytest.raises(InputError, match=message):
            read({f"out/{name}": as_csv(LOG)}, "out")


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ""])
def test_partitions_keep_their_ids_and_later_columns(read, suffix):
    def saved(**columns):
        rows = pd.DataFrame(columns)
        return as_csv(rows) if suffix == ".csv" else rows.to_parquet()

    files = {
        f"rating=1/log/item=007/0{suffix}": saved(user=["a"], note=["x"]),
        f"rating=1/log/item=7/0{suffix}": saved(user=["b"], title=["Seven"]),
        f"rating=1/log/item=a%2Fb/0{suffix}": saved(user=["b"], note=["x"]),
        f"rating=1/log/item=__HIVE_DEFAULT_PARTITION__/0{suffix}": saved(user=["c"], note=["x"]),
    }
    dataset = read(files, "rating=1/log")
    assert dict(zip(dataset.item_ids, dataset.titles, strict=True)) == {"007": "007", "7": "Seven", "a/b": "a/b"}
    assert (dataset.load_report.dropped, list(dataset.load_report.others)) == ({"no_item": 1}, ["note"])


TRAIN, VALID, TEST = LOG[:-12], LOG[-12:-6], LOG[-6:]


def adjacency(rows):
    return "".join(f"{user[1:]} {' '.join(items)}\n" for user, items in rows.groupby("user")["item"])


@pytest.mark.parametrize(
    ("names", "source"),
    [
        (["train.csv", "val.csv", "test.csv"], ""),
        (["train1.csv", "val1.csv", "test1.csv"], ""),
        (["ratingsTrain.csv", "ratingsValid.csv", "ratingsTest.csv"], ""),
        (["trn.csv", "val.csv", "tst.csv"], ""),
        (["data/train.csv", "data/valid.csv", "data/test.csv"], ""),
        (["u1.base", "u1.valid", "u1.test"], ""),
        (["train.csv", "valid_data.csv", "test.csv"], ""),
        (["train.csv", "validation_set.csv", "test.csv"], ""),
        (["train.csv", "eval.csv", "test.csv"], ""),
        (["tv_train.csv", "tv_dev.csv", "tv_test.csv"], ""),
        (["train/part-0.csv", "validation/part-0.csv", "test/part-0.csv"], ""),
        (["tv.train.inter", "tv.valid.inter", "tv.test.inter"], ""),
        (["tv.train.inter", "tv.valid.inter", "tv.test.inter"], "tv.train.inter"),
    ],
)
def test_a_given_split_goes_by_its_usual_names(read, names, source):
    dataset = read(dict(zip(names, map(as_csv, (TRAIN, VALID, TEST)), strict=True)), source)
    assert [events(dataset, part) for part in ("train", "valid", "test")] == [EVENTS[:-12], EVENTS[-12:-6], EVENTS[-6:]]


def test_without_a_validation_file_the_last_training_events_stand_in(read):
    dataset = read({"train.csv": as_csv(LOG[:-6]), "test.csv": as_csv(TEST)}, "")
    assert (events(dataset, "valid"), events(dataset, "test")) == (EVENTS[-12:-6], EVENTS[-6:])


def test_adjacency_lists_are_a_split_and_triples_are_not_mistaken_for_them(read):
    dataset = read({"train.txt": adjacency(LOG[:-6]), "test.txt": adjacency(TEST)}, "")
    assert {event[:2] for event in events(dataset, "test")} == {(user[1:], item) for user, item, _ in EVENTS[-6:]}
    assert len(dataset.events) == len(LOG)
    with pytest.raises(InputError, match="by position"):
        read({"train.txt": "1 100 5\n1 101 4\n2 100 3\n"}, "")


@pytest.mark.filterwarnings("ignore:Only . user")
def test_evaluate_applies_min_rating_to_the_split():
    train = pd.DataFrame({"user": [1, 2, 2], "item": ["a", "b", "c"], "rating": 5})
    test = pd.DataFrame({"user": [1, 2], "item": ["b", "a"], "rating": [5, 1]})
    lists = pd.DataFrame({"user": [1, 2], "item": ["b", "c"]})

    def hit_rate(split, **settings):
        return simrec.evaluate(lists, split, k=1, **settings).query("users == 'all' and metric == 'hr'")["value"].item()

    assert hit_rate({"train": train, "test": test}) == 0.5
    with pytest.warns(UserWarning, match="Dropped 1 row"):
        assert hit_rate({"train": train, "test": test}, min_rating=4) == 1
    with pytest.warns(UserWarning, match="min_rating had no effect on test"):
        hit_rate({"train": train, "test": test[["user", "item"]]}, min_rating=4)


def test_shards_are_joined_but_folds_are_not(read):
    shards = {"train-00000-of-00002": LOG[:9], "train-00001-of-00002": LOG[9:-6], "test-00000-of-00001": TEST}
    dataset = read({f"hub/data/{name}.parquet": rows.to_parquet() for name, rows in shards.items()}, "hub")
    assert (events(dataset), events(dataset, "test")) == (EVENTS, EVENTS[-6:])
    with pytest.raises(InputError, match=r"both train1\.csv and train2\.csv"):
        read({f"folds/{name}.csv": as_csv(LOG) for name in ("train1", "train2", "test1", "test2")}, "folds")


@pytest.mark.parametrize(
    "names", [("log_2023-12.csv", "log_2024-01.csv"), ("Jan.csv", "February.csv"), ("0fa3c9be.csv", "d41d8cd9.csv")]
)
def test_files_with_like_names_are_one_log(read, names):
    assert events(read({names[0]: as_csv(LOG[:9]), names[1]: as_csv(LOG[9:])}, "")) == EVENTS


def test_files_with_unlike_names_are_one_log_only_if_the_folder_says_so(read):
    with pytest.raises(InputError, match=r"events\.csv and wishlist\.csv.*_SUCCESS"):
        read({"events.csv": as_csv(LOG[:9]), "wishlist.csv": as_csv(LOG[9:])}, "")
    assert events(read({"_SUCCESS": ""}, "")) == EVENTS


def test_parts_may_spell_a_column_differently_but_each_needs_the_header(read):
    assert events(read({"1.csv": as_csv(LOG[:9]), "2.csv": as_csv(LOG[9:].rename(columns=str.title))}, "")) == EVENTS
    for columns in ({}, {"user": 1, "item": 2, "time": 3}):
        with pytest.raises(InputError, match=r"2\.csv does not begin with the same header as 1\.csv"):
            read({"2.csv": as_csv(LOG[9:], header=False)}, "", columns=columns)


def test_a_test_file_of_triples_is_not_lists_where_the_training_file_has_pairs(read):
    files = {"train.txt": "1 100\n1 101\n2 100\n", "test.txt": "1 102 4\n2 101 5\n"}
    with pytest.raises(InputError, match=r"test\.txt.*by position"):
        read(files, "")
    assert read(files, "", columns={"user": 1, "item": 2}).item_ids == ["100", "101", "102"]


def test_where_passes_over_a_file_of_a_split_that_lacks_its_column(read):
    train = pd.concat([LOG[:-6].assign(event="play"), NOT_TAKEN.assign(event="impression")])
    dataset = read({"train.csv": as_csv(train), "test.csv": as_csv(TEST)}, "", where={"event": "play"})
    assert events(dataset) == EVENTS
    assert "no effect on test.csv" in dataset.load_report.notes[0]
    with pytest.raises(InputError, match="no file of the split has a column called 'device'"):
        read({}, "", where={"event": "play", "device": "tv"})
