"""A log as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import simrec
from simrec import InputError
from simrec.data import DataSettings, load_dataset
from simrec.data.io import text_file, typed, workbooks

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
        return load_dataset(DataSettings(source=str(tmp_path / name), **{"min_rating": 4, "order": "rows"} | settings))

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
    "Spanish": text("Usuario,Película,Fecha y hora,Valoración", ";", lambda n: f"31/12/2021 {n}:15:00 p. m.", ","),
    "seconds and milliseconds joined": text(time=lambda n: str((1_600_000_000 + n) * (1000 if n < 3 else 1))),
    "a line break in another column": text("user,item,time,rating,note")
    .replace("\n", ',"a\nb"\n')
    .replace('note,"a\nb"', "note"),
    "digits alone": text(time=lambda n: f"20240310{10 + n}"),
    "month names": text(time=lambda n: f"{20 - n} {['Jan', 'FEB', 'May', 'June', 'Sept'][n - 1]} 2023"),
    "month names and clocks": text(delimiter=";", time=lambda n: f"November 15, 2023 at {n}:15 PM"),
    "a web server's dates": text(time=lambda n: f"15/Nov/2023:{12 - n:02}:15:00 -{2 * n:02}00"),
    "Twitter's dates": text(time=lambda n: f"Wed Nov 15 20:15:0{n} +0000 2023"),
    "spaces": text(delimiter=" "),
    "aligned columns": "Export of all views\n" + text(delimiter="   ").replace("\n", " \n  "),
    "dots": text(time=lambda n: f"31.12.2021 20:15:0{n}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_clean_result(read, form):
    dataset = read(FORMS[form])
    assert pairs(dataset) == EXPECTED
    assert dataset.summary()["dropped"] == {"min_rating": 1}


def test_gzip(read):
    assert pairs(read(gzip.compress(text().encode()), name="log.csv.gz")) == EXPECTED


def typed_rows():
    rows = pd.DataFrame(ROWS, columns=["user", "item", "time", "rating"]).astype({"rating": float})
    return rows.assign(time=pd.Timestamp("2021-12-31") + pd.to_timedelta(rows["time"], unit="h"))


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_parquet_and_excel_give_the_clean_result(read):
    rows = typed_rows()
    cells = [["Export"], [], list(rows), *rows.to_numpy().tolist(), [], [None, "7", rows["time"][0], 5]]
    cells[4][1] = 7  # a number among text
    in_excel = read(workbook(notes=[["About"]], views=cells), name="log.xlsx")
    assert pairs(in_excel) == pairs(read(rows.set_index("user").to_parquet(), name="log.parquet")) == EXPECTED
    assert "without a user (row 11)" in in_excel.load_report.notes[0]

    twice = workbook(a=cells, b=cells)
    with pytest.raises(InputError, match=r"'a' and 'b'.*data.sheet"):
        read(twice, name="log.xlsx")
    assert pairs(read(twice, name="log.xlsx", sheet="b")) == EXPECTED


@pytest.mark.parametrize("name", ["log.xlsx", "log.parquet", "log.csv.gz"])
def test_a_damaged_file_is_explained(read, name):
    with pytest.raises(InputError, match="Cannot read"):
        read(text(), name=name)


def test_typed_ids_are_exact_or_refused(read):
    big = 1234567890123456789
    rows = pd.DataFrame({"user": [1.0, 2.0, np.nan, 1.0], "item": pd.array([big, big + 1, 5, None], "Int64")})
    expected = [("1", str(big)), ("2", str(big + 1))]
    assert pairs(read(rows.to_parquet(), name="log.parquet", min_rating=None)) == expected
    assert simrec.inspect(rows).catalogue["item"].tolist() == [str(big), str(big + 1)]
    with pytest.raises(InputError, match=r"row 1: .* has rounded"):
        simrec.inspect(rows.astype(float))
    with pytest.raises(InputError, match=r"row 2: .* has rounded"):
        read(workbook(views=[["user", "item"], [1, 10**15 + 1]]), name="log.xlsx", min_rating=None)


def test_a_data_frame_may_have_zones_categories_and_an_index():
    rows = typed_rows().astype({"item": "category"})
    rows["time"] = rows["time"].dt.tz_localize("Europe/Madrid")
    rows = rows.set_index("user")
    before = rows.copy()
    parts = simrec.split(rows, min_rating=4)
    assert [part.to_numpy().tolist() for part in parts.values()][1:] == [[["Ana", "#l'été"]], [["Ana", "007"]]]
    assert simrec.inspect(rows).dataset["period"] == ["2021-12-31 00:00:00", "2021-12-31 04:00:00"]
    pd.testing.assert_frame_equal(rows, before)


def test_a_date_and_a_time_of_day_can_be_two_columns(read):
    content = text("user,item,day,hour,rating", time=lambda n: f"{30 + n // 4}/12/2021,{n % 4 + 8}:00")
    assert pairs(read(content, columns={"time": ["day", "hour"]})) == EXPECTED


def test_lines_are_counted_past_blank_short_and_broken_ones(read):
    dataset = read('Title\nuser,item,note\n1,a,"x\ny"\n\n,,\n1,b\n,,z\n2,a,\n', min_rating=None)
    assert "without a user (line 8)" in dataset.load_report.notes[2]


def test_files_past_the_limits_are_refused_before_they_are_read(read, monkeypatch):
    monkeypatch.setattr(text_file, "MOST_BYTES", 1000)
    monkeypatch.setattr(typed, "MOST_ROWS", 5)
    monkeypatch.setattr(workbooks, "MOST_WORKBOOK_BYTES", 1000)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 2000)
    files = {
        "log.csv.gz": (gzip.compress(text().encode() * 100), "holds over"),
        "log.parquet": (typed_rows().to_parquet(), "has 6 rows"),
        "log.xlsx": (packed.getvalue(), "unpacks to over"),
    }
    for name, (content, message) in files.items():
        with pytest.raises(InputError, match=message):
            read(content, name=name)


@pytest.mark.parametrize(
    ("cells", "settings", "share"),
    [
        (["1", "0", "0", "0"], {}, 1 / 4),
        (["VERDADERO", "FALSO", "FALSO", ""], {}, 1 / 3),
        (["yes", "", "", ""], {}, 1 / 4),
        (["Reco", "search", "home row", "epg"], {"list_values": ["reco", "Home Row"]}, 2 / 4),
    ],
)
def test_the_list_share_is_measured(read, cells, settings, share):
    content = "user,item,from_list\n" + "".join(f"1,{item},{cell}\n" for item, cell in enumerate(cells))
    assert read(content, min_rating=None, **settings).list_share == pytest.approx(share)


def test_a_from_list_column_of_other_words_is_only_noted(read):
    dataset = read("user,item,from_list\n1,1,search\nuser,2,home\n", min_rating=None)
    assert (dataset.list_share, dataset.user_ids) == (None, ["1", "user"])
    assert "data.list_values" in dataset.load_report.notes[0]


def test_titles_come_from_the_table_or_the_log_and_tell_items_apart(read, tmp_path):
    (tmp_path / "items.csv").write_text("item,name\na,News\nb,News\n", encoding="utf-8")
    content = "user,item,title\n1,a,old\n1,b,\n1,c,Film\n2,c,\n1,d,\n"
    assert read(content, min_rating=None, items=str(tmp_path / "items.csv")).titles == [
        "News [a]",
        "News [b]",
        "Film",
        "d",
    ]


def test_movietweetings_saved_in_spain_gives_the_same_tables(real_data, tmp_path):
    original = real_data("movietweetings-100k") / "ratings.dat"
    rows = pd.read_csv(original, sep="::", engine="python", dtype=str, names=["Quién", "Qué", "Cuánto", "Cuándo"])
    rows["Cuándo"] = pd.to_datetime(rows["Cuándo"].astype(int), unit="s").dt.strftime("%d/%m/%Y %H:%M:%S")
    rows["Cuánto"] += ",0"
    saved = "Valoraciones de películas;;;\r\n" + rows.to_csv(sep=";", index=False, lineterminator="\r\n")
    (tmp_path / "valoraciones.csv").write_bytes(saved.encode("cp1252"))

    def results(source, **settings):
        data = {"source": source, "min_rating": 6, "top_items": 552, **settings}
        return simrec.run({"data": data, "policies": {"ease": {"model": "ease"}}}, save=False, jobs=1, progress=False)

    columns = dict(zip(["user", "item", "rating", "time"], rows, strict=True))
    first, second = results(original), results(tmp_path / "valoraciones.csv", columns=columns)
    assert (first.dataset, first.manifest["data_checksum"]) == (second.dataset, second.manifest["data_checksum"])
    pd.testing.assert_frame_equal(first.offline, second.offline)


def test_a_movielens_file_needs_no_header(read):
    content = "".join(f"{user}::{item}::{rating}::{time}\n" for user, item, time, rating in ROWS)
    assert pairs(read(content, name="ratings.dat")) == EXPECTED


def test_settings_settle_what_the_file_does_not(read):
    content = text("who,what,when,verdict", time=lambda n: f"0{9 - n}/0{n}/2021").encode("mac_roman")
    columns = {"user": "who", "item": "what", "time": "when", "rating": "verdict"}
    assert pairs(read(content, columns=columns, time_format="%d/%m/%Y", encoding="mac_roman")) == EXPECTED


def test_without_times_rows_can_keep_their_order_and_that_is_said(read):
    dataset = read("item,user\nc,1\na,1\nb,1\n", min_rating=None)
    assert pairs(dataset) == [("1", "c"), ("1", "a"), ("1", "b")]
    assert "no time column" in dataset.load_report.notes[0]


def test_incomplete_rows_are_counted(read):
    dataset = read("A title\n" + text() + ",7,9,5\nAna,,9,5\nAna,8\nAna,8,,5\n")
    assert pairs(dataset) == EXPECTED
    assert dataset.load_report.dropped == {
        "too_few_fields": 1,
        "no_user": 1,
        "no_item": 1,
        "no_time": 1,
        "min_rating": 1,
    }
    assert [note[note.rindex("(") :] for note in dataset.load_report.notes] == [f"(line {n})." for n in (11, 9, 10, 12)]


MISTAKES = {
    "is empty": "\n",
    "a header but no complete rows": "user,item,rating\n",
    "found no header": "a,b\n1,2\n",
    "both 'user' and 'viewer'": text("user,item,viewer,rating"),
    "day-first or month-first.*data.time_format": text(time=lambda n: f"0{n}/02/2021"),
    "'soon' in the column 'time'": text(time=lambda n: "soon" if n == 4 else f"2021-01-0{n}"),
    "'seen' seems to hold times.*data.columns.time": text("user,item,seen,rating"),
    "no rating column": text("user,item,time,minutes"),
    "'4x5' in the column 'rating'": text(decimal="x"),
    "line 2: the row has more fields": text(decimal=","),
    "line 4: the row has an unmatched quote": text().replace("NA", '"NA'),
    "line 3: '1,23457E.18' in the column 'item' is an id that a spread": text(delimiter=";").replace(
        ";7;", ";1,23457E+18;"
    ),
    "line 7: 'now' in the column 'time'": text(time=lambda n: "now" if n == 4 else f"2021-01-0{n}"),
    "'who', 'what'.*--set data.columns.user=NAME --set data.columns.item=NAME": "Export\n"
    + text("who,what,time,rating"),
    "could have its year first": text(time=lambda n: f"24-03-{10 + n} 20:15"),
    "a date without separators": text(time=lambda n: f"1{n}032024"),
    "'when' seems to hold times": text("user,item,when,rating", time=lambda n: f"1{n} Mar 2024 20:15"),
    "'start' seems to hold times": "user,item,rating,time,start\n1,1,5,1800,2024-03-10\n",
    "both 'fecha' and 'hora'": "user,item,rating,fecha,hora\n1,1,5,2021-01-01,20:15\n",
    "both 'date' and 'time'.*list of two": "user,item,rating,date,time\n1,1,5,2021-01-01,20:15\n",
    "is not text": bytes(range(256)),
    "No events are left.*min_rating": "user,item,rating\n1,1,1\n",
    "No user has 3": "user,item,rating\n1,1,5\n",
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_faulty_log_is_explained(read, message):
    with pytest.raises(InputError, match=message):
        read(MISTAKES[message]).require_holdout()


def test_groups_come_from_the_item_table(read, tmp_path):
    table = tmp_path / "items.csv"
    table.write_text(
        'id;Title;Genre\n7;"A; b";News | DRAMA\n007;x;Drama\n1e5;y;Sport\n99;unwatched;Film\n', encoding="utf-8"
    )
    dataset = read(text(), items=str(table), groups={"column": "genre", "values": ["News", "Drama"]})
    members = dict(zip(dataset.item_ids, dataset.groups.members.tolist(), strict=True))
    assert (members["7"], members["007"], members["1e5"]) == ([True, True], [False, True], [False, False])
    assert "99" not in members
    assert [note[:14] for note in dataset.load_report.notes] == ["1 item(s) of t", "2 logged item("]
    assert read(text(), items=str(table), groups={"column": "genre"}).groups.names == ("Drama", "News", "Sport")
    with pytest.raises(InputError, match="Did you mean 'Drama'"):
        read(text(), items=str(table), groups={"column": "genre", "values": ["News", "Dram"]})


def test_a_given_split_is_used_as_it_is(tmp_path):
    for name, rows in {"train": "1,a\n1,b\n2,a", "valid": "1,c", "test": "1,d\n1,e\n3,a\n1,a"}.items():
        (tmp_path / f"{name}.csv").write_text(f"user,item\n{rows}\n", encoding="utf-8")
    dataset = load_dataset(DataSettings(source=str(tmp_path), min_user_events=5, order="rows"))
    split = dataset.split
    assert [part.items.tolist() for part in (split.train, split.valid, split.test)] == [
        [0, 1, 0],
        [2],
        [3, 4, 0],
    ]
    assert split.listed_users.tolist() == [0, 1, 2]
    assert dataset.load_report.dropped == {"repeated": 1}
    assert "min_user_events had no effect" in dataset.load_report.notes[0]
