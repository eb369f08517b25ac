"""Only the rows that say that someone consumed something become events."""

import pandas as pd
import pytest
from exports import EVENTS, LOG, NOT_TAKEN, as_csv, events, in_turn, with_label

from simrec import InputError


@pytest.mark.parametrize(
    "name",
    [
        "event",
        "Event Type",
        "action",
        "behavior",
        "interaction_type",
        "type",
        "event_type_id",
        "eventAction",
        "anything",
    ],
)
def test_several_kinds_of_event_are_refused_until_one_is_chosen(read, name):
    content = with_label(name, "play", "impression")
    with pytest.raises(InputError, match=rf"'play' \({len(LOG)} rows\), 'impression' \({len(LOG)} rows\).*data\.where"):
        read(content)
    dataset = read(content, where={name: "PLAY"})
    assert (events(dataset), dataset.load_report.dropped) == (EVENTS, {"where": len(LOG)})
    assert "999" in read(content, columns={"event": "none"}).item_ids


def test_where_takes_any_columns_and_says_what_it_cannot_find(read):
    content = as_csv(LOG.assign(device=["tv", "web", None] * (len(LOG) // 3), paid=LOG.index % 2 == 0))
    dataset = read(content, where={"device": ["tv", None, "wbe"], "paid": [True]})
    assert events(dataset) == [event for n, event in enumerate(EVENTS) if n % 3 != 1 and n % 2 == 0]
    assert "no row has 'wbe'" in dataset.load_report.notes[0]
    with pytest.raises(InputError, match=r"no row has 'radio' .* 'tv' \(10 rows\)"):
        read(content, where={"device": "radio"})
    with pytest.raises(InputError, match="no columns called 'devise'"):
        read(content, where={"devise": "tv"})


@pytest.mark.parametrize(
    "label",
    [
        ("clicked", "TRUE", "NA"),
        ("played", 3, 0),
        ("is_recommended", True, False),
        ("voted_up", True, False),
        ("is_read", 1, 0),
        ("click_label", 1, 0),
        ("clicked", 1, 0),
        ("label", 1.0, -1.0),
        ("rating", 1, -1),
        ("liked", "Yes", "No"),
        ("is_click", "true", None),
    ],
)
def test_rows_that_say_no_are_left_out_unless_they_are_wanted(read, label):
    dataset = read(with_label(*label))
    assert (events(dataset), dataset.load_report.dropped) == (EVENTS, {"negative": len(LOG)})
    assert "999" in read(with_label(*label), columns={"label": "none"}).item_ids


def test_a_row_of_totals_or_a_stray_word_does_not_hide_a_label(read):
    assert events(read(with_label("rating", 1, 0) + "Total,,,30\n")) == EVENTS
    assert "999" not in read(with_label("liked", 1, 0) + "u1,500,1,unknown\n").item_ids


def test_min_rating_decides_about_ratings_of_0_and_1(read):
    assert "999" in read(with_label("rating", 1, 0), min_rating=0).item_ids


def test_play_counts_are_said_to_be_unused_and_no_plays_are_no_event(read):
    dataset = read(with_label("plays", 83, 0))
    assert (events(dataset), dataset.load_report.dropped) == (EVENTS, {"zero_count": len(LOG)})
    assert "'plays' are not used as repeats" in dataset.load_report.notes[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("feedback", ["like", "dislike", "skip", "impression"]),
        ("type", ["impression", "listen"]),
        ("type", ["pageview", "addtocart", "transaction"]),
    ],
)
def test_kinds_of_event_are_known_by_their_values(read, name, values):
    with pytest.raises(InputError, match=f"'{name}' names several kinds of event"):
        read(as_csv(LOG.assign(**{name: in_turn(*values)})))


def test_kinds_of_event_are_found_without_a_header_and_origins_are_not_taken_for_them(read):
    content = as_csv(LOG.assign(kind=in_turn("pv", "buy", "cart")), header=False)
    with pytest.raises(InputError, match=r"data\.where: \{4: \[buy\]\}"):
        read(content, columns={"user": 1, "item": 2, "time": 3})
    assert events(read(as_csv(LOG.assign(page=in_turn("search", "home", "cart"))))) == EVENTS


@pytest.mark.parametrize("label", [("is_click", "1", "0"), ("event", "play", "impression")])
def test_likes_do_not_decide_once_where_has_chosen_the_consumption(read, label):
    name, yes, no = label
    rows = pd.concat([LOG.assign(**{name: yes}, is_like=in_turn(0, 1)), NOT_TAKEN.assign(**{name: no}, is_like=0)])
    assert events(read(as_csv(rows), where={name: yes})) == EVENTS
    assert events(read(as_csv(rows), where={name: yes}, columns={"label": "is_like"})) == EVENTS[1::2]


def test_na_is_empty_among_counts_times_and_labels(read):
    assert "not used as repeats" in read(as_csv(LOG.assign(plays=in_turn(5, "NA")))).load_report.notes[0]
    assert read(as_csv(LOG) + "u1,100,NA\n").load_report.dropped == {"no_time": 1}
    dataset = read(as_csv(LOG.assign(clicked=in_turn("NA", "NA", "NA", 1, 0))))
    assert dataset.load_report.dropped == {"negative": 6}
    assert "18 row(s) say neither yes nor no" in dataset.load_report.notes[0]
