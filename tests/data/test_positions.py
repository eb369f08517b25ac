"""Columns can be named by position."""

import pandas as pd
import pytest
from exports import EVENTS, LOG, as_csv, events

import simrec
from simrec import InputError


@pytest.mark.parametrize("delimiter", [",", "\t", " ", "::"])
@pytest.mark.parametrize("header", ["", "who what when\n"])
def test_columns_can_be_named_by_position(read, delimiter, header):
    content = (header + as_csv(LOG, header=False, sep=" ")).replace(" ", delimiter)
    with pytest.raises(InputError, match=r"data\.columns: \{user: 1, item: 2, time: 3\}"):
        read(content)
    assert events(read(content, columns={"user": 1, "item": 2, "time": 3})) == EVENTS


def test_a_row_of_small_numbers_is_not_taken_for_a_header(read):
    assert len(read("5,6\n1,2\n1,3\n", columns={"user": 1, "item": 2}).events) == 3
    assert read("0,1\n5,6\n", columns={"user": 0, "item": 1}).user_ids == ["5"]  # as pandas names them
    with pytest.raises(InputError, match=r"data\.header"):
        read("0,1,2\n5,6,7\n", columns={"user": 1, "item": 2})
    assert read("0,1,2\n5,6,7\n", columns={"user": 1, "item": 2}, header=False).user_ids == ["0", "5"]


def test_numbers_for_a_data_frames_unnamed_columns_are_names_or_positions():
    def items(columns, **settings):
        frame = pd.DataFrame([[1, 10, 5], [2, 10, 5]])
        return simrec.inspect(frame, columns=columns, **settings).catalogue["item"].tolist()

    assert items({"user": 0, "item": 1}) == items({"user": 1, "item": 2, "time": 3}) == ["10"]
    with pytest.raises(InputError, match=r"data\.header"):
        items({"user": 1, "item": 2})
    assert items({"user": 1, "item": 2}, header=False) == ["10"]
    assert items({"user": 1, "item": 2}, header=True) == ["5"]


def test_a_first_row_with_a_word_for_an_id_is_an_event(read):
    content = "guest,tt0111161,2023-11-14T10:00:00Z\nu1,tt0068646,2023-11-15T10:00:00Z\n"
    assert read(content, columns={"user": 1, "item": 2, "time": 3}).user_ids == ["guest", "u1"]
