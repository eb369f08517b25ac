"""A log as people save it gives the clean file's result, or a message that names the cause."""

import gzip

import pytest

from simrec import InputError
from simrec.data import DataSettings, load_dataset

ROWS = [
    ("Ana", "007", 3, "4.5"),
    ("Ana", "7", 1, "5"),
    ("NA", "1e5", 2, "4"),
    ("Ana", "#l'été", 2, "4"),
    ("Núria", "1234567890123456789", 5, "4"),
    ("Núria", "7", 4, "3.5"),
]
EXPECTED = [("Ana", "7"), ("NA", "1e5"), ("Ana", "#l'été"), ("Ana", "007"), ("Núria", "1234567890123456789")]


def text(header="user,item,time,rating", delimiter=",", time=lambda n: str(1_600_000_000 + n), decimal="."):
    rows = [delimiter.join([u, i, time(t), rating.replace(".", decimal)]) for u, i, t, rating in ROWS]
    return "\n".join([header.replace(",", delimiter), *rows]) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="log.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_dataset(DataSettings(source=str(tmp_path / name), **{"min_rating": 4} | settings))

    return read


def pairs(dataset):
    events = zip(dataset.events.users, dataset.events.items, strict=True)
    return [(dataset.user_ids[user], dataset.item_ids[item]) for user, item in events]


FORMS = {
    "clean": text(),
    "semicolons and decimal commas": text(delimiter=";", decimal=","),
    "tabs": text(delimiter="\t"),
    "double colons": text(delimiter="::"),
    "spaces after commas": text(delimiter=", "),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in text().splitlines()),
    "Windows": b"\xef\xbb\xbf" + text().replace("\n", "\r\n").encode(),
    "Windows-1252": text().encode("cp1252"),
    "UTF-16": text().encode("utf-16"),
    "a title and empty rows": 'Export of "views, 2021,,,\n\n' + text().replace("\nNA", "\n,,,\n\n  \nNA") + ",,,\n",
    "other names": text("User ID,movieId,timestamp:float,RATING"),
    "milliseconds": text(time=lambda n: str(1_600_000_000_000 + n)),
    "ISO with zones": text(time=lambda n: f"2021-12-31T{12 - n:02}:00:00-{2 * n:02}:00"),
    "ISO dates": text(time=lambda n: f"2021-{n + 7:02}-{9 - n:02}"),
    "day first": text(time=lambda n: f"{20 - n}/{n}/2021 20:15"),
    "month first": text(time=lambda n: f"{n}/{20 - n}/21 8:15 PM"),
    "dots": text(time=lambda n: f"31.12.2021 20:15:0{n}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_result(read, form):
    dataset = read(FORMS[form])
    assert pairs(dataset) == EXPECTED
    assert dataset.summary()["dropped"] == {"min_rating": 1}


def test_gzip(read):
    assert pairs(read(gzip.compress(text().encode()), name="log.csv.gz")) == EXPECTED


def test_a_movielens_file_needs_no_header(read):
    content = "".join(f"{user}::{item}::{rating}::{time}\n" for user, item, time, rating in ROWS)
    assert pairs(read(content, name="ratings.dat")) == EXPECTED


def test_settings_settle_what_the_file_does_not(read):
    content = text("who,what,when,verdict", time=lambda n: f"0{9 - n}/0{n}/2021").encode("mac_roman")
    columns = {"user": "who", "item": "what", "time": "when", "rating": "verdict"}
    assert pairs(read(content, columns=columns, time_format="%d/%m/%Y", encoding="mac_roman")) == EXPECTED


def test_without_times_rows_keep_their_order_and_that_is_said(read):
    dataset = read("item,user\nc,1\na,1\nb,1\n", min_rating=None)
    assert pairs(dataset) == [("1", "c"), ("1", "a"), ("1", "b")]
    assert "no time column" in dataset.account.notes[0]


def test_incomplete_rows_are_counted(read):
    dataset = read("A title\n" + text() + ",7,9,5\nAna,,9,5\nAna,8\nAna,8,,5\n")
    assert pairs(dataset) == EXPECTED
    assert dataset.account.dropped == {
        "too_few_fields": 1,
        "no_user": 1,
        "no_item": 1,
        "no_time": 1,
        "min_rating": 1,
    }
    assert "line 11" in dataset.account.notes[0]


MISTAKES = {
    "is empty": "\n",
    "a header but no complete rows": "user,item\n",
    "found no header": "a,b\n1,2\n",
    "both 'user' and 'viewer'": text("user,item,viewer,rating"),
    "day-first or month-first.*data.time_format": text(time=lambda n: f"0{n}/02/2021"),
    "'soon' in the column 'time'": text(time=lambda n: "soon" if n == 4 else f"2021-01-0{n}"),
    "'seen' seems to hold times.*data.columns.time": text("user,item,seen,rating"),
    "no rating column": text("user,item,time,minutes"),
    "'4x5' in the column 'rating'": text(decimal="x"),
    "line 2: the row has more fields": text(decimal=","),
    "line 4: the row has an unmatched quote": text().replace("NA", '"NA'),
    "is not text": bytes(range(256)),
    "No events are left.*min_rating": "user,item,rating\n1,1,1\n",
    "No user has 3": "user,item,rating\n1,1,5\n",
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_faulty_log_is_explained(read, message):
    with pytest.raises(InputError, match=message):
        read(MISTAKES[message])


def test_groups_come_from_the_item_table(read, tmp_path):
    table = tmp_path / "items.csv"
    table.write_text('id;Title;Genre\n7;"A; b";News | DRAMA\n007;x;Drama\n1e5;y;Sport\n99;unwatched;Film\n')
    dataset = read(text(), items=str(table), groups={"column": "genre", "values": ["News", "Drama"]})
    members = dict(zip(dataset.item_ids, dataset.groups.members.tolist(), strict=True))
    assert (members["7"], members["007"], members["1e5"]) == ([True, True], [False, True], [False, False])
    assert "99" not in members
    assert [note[:14] for note in dataset.account.notes] == ["1 item(s) of t", "2 logged item("]
    assert read(text(), items=str(table), groups={"column": "genre"}).groups.names == ("Drama", "News", "Sport")
    with pytest.raises(InputError, match="Did you mean 'Drama'"):
        read(text(), items=str(table), groups={"column": "genre", "values": ["News", "Dram"]})


def test_a_given_split_is_used_as_it_is(tmp_path):
    for name, rows in {"train": "1,a\n1,b\n2,a", "valid": "1,c", "test": "1,d\n1,e\n3,a\n1,a"}.items():
        (tmp_path / f"{name}.csv").write_text(f"user,item\n{rows}\n")
    dataset = load_dataset(DataSettings(source=str(tmp_path), min_user_events=5))
    split = dataset.split
    assert [part.items.tolist() for part in (split.train, split.valid, split.test)] == [
        [0, 1, 0],
        [2],
        [3, 4, 0],
    ]
    assert split.listed_users.tolist() == [0, 1, 2]
    assert dataset.account.dropped == {"repeated": 1}
    assert "min_user_events had no effect" in dataset.account.notes[0]
