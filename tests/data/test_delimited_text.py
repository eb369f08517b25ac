"""Quotes, delimiters and other ways of writing text give the clean log, or a message that names the cause."""

import csv
import io
import json

import numpy as np
import pytest
from exports import EVENTS, LOG, as_csv, events, with_titles
from hypothesis import given
from hypothesis import strategies as st

from simrec import InputError
from simrec.data import DataSettings, load_dataset

RECORDS = [{"user": user, "item": int(item), "time": time} for user, item, time in EVENTS]
AS_THE_CLEAN_LOG = {
    "lone quotes among tabs": with_titles("\t", "Film", '"Evening news', *["Film"] * 20, 'Mix 12"', *["Film"] * 9),
    "lone quotes on neighbouring lines": with_titles("\t", '"News', 'Mix 12"'),
    "a quote that never closes, among tabs": with_titles("\t", '"Evening news', *["Film"] * 30),
    "a quoted word, among tabs": with_titles("\t", '"Weird" Al'),
    "lone quotes among commas": with_titles(",", '"News', "Film", "Film", 'Mix 12"', '"A, B"'),
    "backslashes": with_titles(",", r'"The \"1\", live"', r'"12\""', '"Two\nlines"'),
    "bare quotes": with_titles(",", '"The "1" show, live"'),
    "text of several lines": with_titles(",", '"Good\nfun, fast, loud, long"'),
    "reviews with commas": with_titles(",", '"Good\nSeason 1, part 2, take 3, wow"', '"Top\n1,000,000,000"', "Fine"),
    "NumPy's header": "# " + as_csv(LOG, sep=" "),
    "Hive's delimiter": as_csv(LOG, sep="\x01"),
    "JSON lines": "\n".join(map(json.dumps, RECORDS)),
    "a JSON array": json.dumps(RECORDS, indent=2),
    "ids as floats": as_csv(LOG.astype({"item": float})),
    "a rating that is 0 throughout": as_csv(LOG.assign(rating=0)),
    "a flag that is no label": as_csv(LOG.assign(is_mobile=LOG.index % 2)),
    "one kind of event": as_csv(LOG.assign(event=np.where(LOG.index % 2, "play", "Play"))),
    "kinds of programme": as_csv(LOG.assign(type=np.where(LOG.index % 2, "play", "interview"))),
    "clicked but not liked": as_csv(LOG.assign(clicked=1, liked=LOG.index % 2)),
}


@pytest.mark.parametrize("form", AS_THE_CLEAN_LOG)
def test_an_export_gives_the_clean_log(read, form):
    dataset = read(AS_THE_CLEAN_LOG[form])
    assert events(dataset) == EVENTS
    assert not dataset.load_report.dropped


@given(
    titles=st.lists(st.text('a ",\t\\\n;', max_size=6), min_size=1, max_size=4),
    delimiter=st.sampled_from(",\t"),
    escapes=st.booleans(),
)
def test_whatever_a_csv_writer_quotes_loses_no_event(tmp_path_factory, titles, delimiter, escapes):
    text = io.StringIO()
    style = {"escapechar": "\\", "doublequote": False, "quoting": csv.QUOTE_NONNUMERIC} if escapes else {}
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", **style)
    writer.writerows([[*LOG, "note"], *([*event, titles[n % len(titles)]] for n, event in enumerate(EVENTS))])
    path = tmp_path_factory.mktemp("quoted") / "log.csv"
    path.write_bytes(text.getvalue().encode())
    assert events(load_dataset(DataSettings(source=str(path)))) == EVENTS


def test_quotes_stay_in_titles_and_a_setting_reads_what_is_in_doubt(read):
    for title in ('"The "1" show"', r'"The \"1\" show"'):
        assert read(with_titles(",", title)).titles[0].startswith('The "1" show')
    never_closed = with_titles(",", '"News', *["Film"] * 30)
    with pytest.raises(InputError, match=r"line 2: .*data\.quotes to bare"):
        read(never_closed)
    assert events(read(never_closed, quotes="bare")) == EVENTS


def test_valid_utf8_is_never_read_as_windows_1252(read):
    assert read("user,item\n1,Quiz™\n").item_ids == ["Quiz™"]
    assert read("user,item\n1,Quiz™\n".encode("cp1252")).item_ids == ["Quiz™"]


def test_a_swallowed_row_is_found_among_reviews_of_several_lines(read):
    with pytest.raises(InputError, match=r"line 2: a quote joins lines.*data\.quotes"):
        read('user,item,review\nu1,i1,"Heroes\nu2,i2,12"\nu3,i3,"a\nb\nc\nd\ne"\n')


def test_swallowed_rows_may_be_short_or_have_a_word_for_an_id(read):
    assert len(read('user\titem\ttitle\nu1\ti1\t"Heroes\nguest\ti2\t12"\nu3\ti3\tok\n').events) == 3
    dataset = read('user\titem\ttitle\tnote\nu1\ti1\t"Heroes\tx\nu2\ti2\tok\nu3\ti3\tok\nu4\ti4\t12"\tx\n')
    assert (dataset.user_ids, dataset.load_report.dropped) == (["u1", "u4"], {"too_few_fields": 2})


def test_lines_that_continue_a_row_are_counted_even_where_the_review_comes_first(read):
    dataset = read('review,user,item\n"a\nb, c\nd",u1,i1\n"e\nf",u2,i2\n')
    assert dataset.user_ids == ["u1", "u2"]
    assert "3 line(s) continue a quoted field" in dataset.load_report.notes[0]


def test_joined_files_may_each_have_a_byte_order_mark(read):
    dataset = read(as_csv(LOG[:9]).encode("utf-8-sig") + as_csv(LOG[9:]).encode("utf-8-sig"))
    assert (events(dataset), dataset.load_report.dropped) == (EVENTS, {"repeated_header": 1})


@pytest.mark.parametrize(
    ("content", "cause"),
    [(LOG.to_string(), "row name"), ("\n".join(map(str, RECORDS)), "Python dictionaries")],
    ids=[0, 1],
)
def test_printed_tables_are_refused_for_the_right_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("title", ["Good, Bad; Ugly", "a|b", r"12\" mix, live"])
def test_a_delimiter_within_quotes_does_not_hide_that_spaces_separate_the_fields(read, title):
    """R's write.table quotes all text, and by default begins each row with its number."""
    header = '"user" "item" "time" "title"\n'
    rows = [f'"{user}" "{item}" {time} "{title}"\n' for user, item, time in EVENTS]
    assert events(read(header + "".join(rows))) == EVENTS
    with pytest.raises(InputError, match=r"row\.names = FALSE"):
        read(header + "".join(f'"{number}" {row}' for number, row in enumerate(rows, 1)))
