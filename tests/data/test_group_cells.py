"""A cell of the item table can name several groups."""

import pandas as pd
import pytest
from exports import ITEMS, LOG, as_csv

from simrec import InputError


def groups_from(read, header, cells, **settings):
    table = as_csv(pd.DataFrame({"item": ITEMS[: len(cells)], header: cells}))
    return read({"log.csv": as_csv(LOG), "i.csv": table}, items="i.csv", groups={"column": "genres"}, **settings).groups


@pytest.mark.parametrize(
    ("header", "first"),
    [
        ("genres:token_seq", "Drama News"),
        ("genres", "Drama, News"),
        ("genres", "Drama;News"),
        ("genres", "['Drama', \"News\"]"),
        ("genres", "{Drama,News}"),
        ("genres", "[{'id': 18, 'name': 'Drama'}, {'id': 1, 'name': 'News'}]"),
        ("genres", "[['Drama', 'News']]"),
        ("genres", "('Drama', 'News')"),
        ("genres", "{Drama,NULL,News}"),
        ("genres", '["Drama",null,"News"]'),
        ("genres", "['Drama' 'News']"),
        ("genres", 'c("Drama", "News")'),
        ("genres", "Drama\N{FULLWIDTH COMMA}News"),
    ],
)
def test_several_genres_in_a_cell_are_several_groups(read, header, first):
    groups = groups_from(read, header, [first, first.replace("News", "Sport"), "NULL"])
    assert groups.names == ("Drama", "News", "Sport")
    assert groups.members[:3].tolist() == [[True, True, False], [True, False, True], [False] * 3]


def test_a_comma_that_may_be_part_of_a_name_needs_the_separator(read):
    cells = ["Food, Drink", "News"]
    with pytest.raises(InputError, match=r"'Food, Drink' .*data\.separator"):
        groups_from(read, "genres", cells)
    assert groups_from(read, "genres", cells, separator=",").names == ("Drink", "Food", "News")
    assert groups_from(read, "genres", cells, separator="|").names == ("Food, Drink", "News")


def test_lists_may_stand_among_single_names(read):
    cells = ["[1 2]", "('3',)", "3", "(no genres listed)"]
    assert groups_from(read, "genres", cells).names == ("(no genres listed)", "1", "2", "3")


def test_a_cell_that_is_no_list_of_names_is_refused_unless_a_separator_is_given(read):
    cells = ["{'fiction': 12}", "[a]"]
    with pytest.raises(InputError, match=r"i\.csv: .*'genres' is not a list of names.*data\.separator"):
        groups_from(read, "genres", cells)
    assert groups_from(read, "genres", cells, separator="|").names == ("[a]", "{'fiction': 12}")
