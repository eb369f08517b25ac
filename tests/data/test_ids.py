"""Ids survive the way they were saved, or the log is refused."""

from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from exports import EVENTS, LOG, as_csv, events, parquet

import simrec
from simrec import InputError


def test_an_accent_saved_in_two_ways_is_one_id(read):
    assert len(read("user,item\n1,Caf\u00e9\n2,Tea\n3,Cafe\u0301\n").item_ids) == 2


def test_words_for_null_are_empty_cells(read):
    content = as_csv(LOG) + "u1,NULL,1\nu1,\\N,2\n(not set),100,3\nu1,555,NULL\nNA,NA,1800000000\n"
    dataset = read(content)
    assert events(dataset) == [*EVENTS, ("NA", "NA", 1_800_000_000)]
    assert dataset.load_report.dropped == {"no_item": 2, "no_user": 1, "no_time": 1}
    assert "data.missing_values" in dataset.load_report.notes[1]
    assert "NULL" in read(as_csv(LOG) + "u1,NULL,1\n", missing_values=[]).item_ids


@pytest.mark.parametrize("join", [str, "|".join, " ".join])
def test_lists_of_items_in_cells_are_refused(read, join):
    lists = LOG.groupby("user")["item"].agg(list)
    with pytest.raises(InputError, match=r"line 2: .* is a list of items"):
        read(lists.map(join).to_csv())
    with pytest.raises(InputError, match="is a list of items"):
        simrec.inspect(lists.reset_index())


def test_decimal_and_float_ids_meet_the_item_table(read):
    log = parquet(user=["a", "a"], item=pa.array([Decimal("100"), Decimal("104")], pa.decimal128(9, 3)))
    dataset = read({"log.parquet": log, "i.csv": "item,title\n100.0,News\n104.0,Quiz\n"}, items="i.csv")
    assert (dataset.item_ids, dataset.titles) == (["100", "104"], ["News", "Quiz"])
    assert read("user,item\na,1.0\na,1.1\na,1\n").item_ids == ["1", "1.0", "1.1"]
    with pytest.raises(InputError, match=r"line 3: '104\.0' .* also there without its decimals"):
        read("user,item\na,104\nb,104.0\n")


def test_json_ids_that_passed_through_a_float_are_refused(read):
    with pytest.raises(InputError, match=r"object 1: .* has rounded"):
        read('{"user": 7.656119796026573e+16, "item": 1}\n')
    assert read('{"user": 76561197960265731, "item": 1.0}\n').user_ids == ["76561197960265731"]


def test_na_among_float_ids_does_not_keep_their_decimals(read):
    assert read("user,item\na,104.0\na,NA\n").item_ids == ["104", "NA"]


def test_a_data_frame_may_have_sparse_columns():
    rows = LOG.astype({"time": "Sparse[int]"}).assign(flag=pd.arrays.SparseArray(LOG.index % 2))
    assert simrec.inspect(rows).dataset == simrec.inspect(LOG).dataset
