"""What databases and data tools export gives the clean log's result, or a message that names the cause.

All files here are synthetic. Each holds the events of `LOG` in another shape.
"""

import csv
import io
import json
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import simrec
from simrec import InputError
from simrec.cli import app
from simrec.data import DataSettings, load_dataset
from simrec.scenario import load_scenario

LOG = pd.DataFrame(
    [(f"u{n % 6}", str(100 + (n * 5 + n // 6) % 11), 1_700_000_000 + 20_011 * n) for n in range(30)],
    columns=["user", "item", "time"],
).drop_duplicates(["user", "item"])
EVENTS = list(LOG.itertuples(index=False, name=None))
NOT_TAKEN = LOG.assign(item="999", time=LOG["time"] + 1)
ITEMS = sorted(set(LOG["item"]))


def as_csv(rows, **options):
    return rows.to_csv(index=False, lineterminator="\n", **options)


def with_titles(delimiter, *titles):
    """The titles are written as they are, with no quoting, and in turn."""
    lines = [delimiter.join([*map(str, event), titles[n % len(titles)]]) for n, event in enumerate(EVENTS)]
    return "\n".join([delimiter.join(["user", "item", "time", "title"]), *lines]) + "\n"


def with_label(name, yes, no):
    return as_csv(pd.concat([LOG.assign(**{name: yes}), NOT_TAKEN.assign(**{name: no})]))


def events(dataset, part=None):
    log = dataset.events if part is None else getattr(dataset.split, part)
    rows = zip(log.users, log.items, log.times, strict=True)
    return [(dataset.user_ids[user], dataset.item_ids[item], time) for user, item, time in rows]


@pytest.fixture
def read(tmp_path):
    def read(files, source=None, **settings):
        files = files if isinstance(files, dict) else {"log.csv": files}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        if "items" in settings:
            settings["items"] = str(tmp_path / settings["items"])
        path = tmp_path / (next(iter(files)) if source is None else source)
        return load_dataset(DataSettings(source=str(path), **settings))

    return read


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


@pytest.mark.parametrize("name", ["event", "Event Type", "action", "behavior", "interaction_type", "type"])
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
    [("clicked", 1, 0), ("label", 1.0, -1.0), ("rating", 1, -1), ("liked", "Yes", "No"), ("is_click", "true", None)],
)
def test_rows_that_say_no_are_left_out_unless_they_are_wanted(read, label):
    dataset = read(with_label(*label))
    assert (events(dataset), dataset.load_report.dropped) == (EVENTS, {"negative": len(LOG)})
    assert "999" in read(with_label(*label), columns={"label": "none"}).item_ids


def test_a_row_of_totals_or_a_stray_word_does_not_hide_a_label(read):
    assert events(read(with_label("rating", 1, 0) + "Total,,,30\n")) == EVENTS
    assert "999" not in read(with_label("liked", 1, 0) + "u1,500,1,unknown\n").item_ids


def test_an_accent_saved_in_two_ways_is_one_id(read):
    assert len(read("user,item\n1,Caf\u00e9\n2,Tea\n3,Cafe\u0301\n").item_ids) == 2


def test_min_rating_decides_about_ratings_of_0_and_1(read):
    assert "999" in read(with_label("rating", 1, 0), min_rating=0).item_ids


def test_play_counts_are_said_to_be_unused_and_no_plays_are_no_event(read):
    dataset = read(with_label("plays", 83, 0))
    assert (events(dataset), dataset.load_report.dropped) == (EVENTS, {"zero_count": len(LOG)})
    assert "'plays' are not used as repeats" in dataset.load_report.notes[0]


def test_words_for_null_are_empty_cells(read):
    content = as_csv(LOG) + "u1,NULL,1\nu1,\\N,2\n(not set),100,3\nu1,555,NULL\nNA,NA,1800000000\n"
    dataset = read(content)
    assert events(dataset) == [*EVENTS, ("NA", "NA", 1_800_000_000)]
    assert dataset.load_report.dropped == {"no_item": 2, "no_user": 1, "no_time": 1}
    assert "data.missing_values" in dataset.load_report.notes[1]
    assert "NULL" in read(as_csv(LOG) + "u1,NULL,1\n", missing_values=[]).item_ids


DAYS = pd.to_datetime(LOG["time"], unit="s")
BY_DAY = LOG[["user", "item"]].assign(date=DAYS.dt.date)


@pytest.mark.parametrize(
    ("name", "cells", "settled"),
    [
        ("time_ms", LOG["time"] * 1000, "time_ms"),
        ("started", DAYS, "started"),
        ("start_time", DAYS.dt.time, ["date", "start_time"]),
    ],
)
def test_a_finer_time_beside_a_date_is_never_ignored(read, name, cells, settled):
    content = as_csv(BY_DAY.assign(**{name: cells}))
    with pytest.raises(InputError, match=f"'date' has dates alone, and '{name}'"):
        read(content)
    assert events(read(content, columns={"time": settled})) == EVENTS


def test_other_times_beside_a_date_are_no_obstacle(read):
    content = as_csv(BY_DAY.assign(signed_up=DAYS - pd.Timedelta(days=90), watch_time=DAYS.dt.time))
    assert read(content).load_report.columns["time"] == "date"


@pytest.mark.parametrize("columns", [["user", "item", "date"], ["user", "item"]])
def test_the_order_of_rows_decides_nothing(columns):
    rng = np.random.default_rng(0)
    items = np.sort([rng.permutation(40)[:4] for _ in range(2000)]).ravel()
    log = pd.DataFrame({"user": np.arange(8000) // 4, "item": items, "date": "2024-01-01"})[columns]
    test = simrec.split(log)["test"]
    pd.testing.assert_frame_equal(test, simrec.split(log.sample(frac=1, random_state=1))["test"])

    def ranks(held_out):
        """Of each test item among its user's four."""
        return (items.reshape(-1, 4)[held_out["user"].astype(int)] < held_out[["item"]].astype(int).to_numpy()).sum(1)

    assert np.bincount(ranks(test)) == pytest.approx([500] * 4, abs=70)
    assert set(ranks(simrec.split(log, order="rows")["test"])) == {3}
    assert len(test.merge(simrec.split(log, seed=2)["test"])) == pytest.approx(500, abs=70)


def test_a_run_breaks_ties_by_its_own_seed_and_has_no_split_by_time_without_times():
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}}
    options = {"data": LOG[["user", "item"]], "save": False, "jobs": 1, "progress": False}
    checksums = {simrec.run(scenario | {"seed": seed}, **options).manifest["data_checksum"] for seed in (1, 1, 2)}
    assert len(checksums) == 2
    with pytest.raises(InputError, match=r"needs a time column.*data\.order"):
        simrec.run(scenario | {"offline": {"split": "time"}}, **options)


def test_ties_are_broken_within_their_time_and_repeats_do_not_stand_together():
    log = pd.DataFrame({"user": np.arange(6000) // 4, "item": [1, 1, 2, 2] * 1500})
    parts = simrec.split(log)
    assert len(parts["valid"].merge(parts["test"])) == pytest.approx(1500 / 3, abs=70)
    later = simrec.split(log.assign(item=[1, 2, 3, 4] * 1500, time=[1, 1, 2, 2] * 1500))
    assert set(later["train"]["item"]) == {"1", "2"}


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


@pytest.mark.parametrize("join", [str, "|".join, " ".join])
def test_lists_of_items_in_cells_are_refused(read, join):
    lists = LOG.groupby("user")["item"].agg(list)
    with pytest.raises(InputError, match=r"line 2: .* is a list of items"):
        read(lists.map(join).to_csv())
    with pytest.raises(InputError, match="is a list of items"):
        simrec.inspect(lists.reset_index())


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


def parquet(options=None, **columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options or {})
    return content.getvalue()


def test_decimal_and_float_ids_meet_the_item_table(read):
    log = parquet(user=["a", "a"], item=pa.array([Decimal("100"), Decimal("104")], pa.decimal128(9, 3)))
    dataset = read({"log.parquet": log, "i.csv": "item,title\n100.0,News\n104.0,Quiz\n"}, items="i.csv")
    assert (dataset.item_ids, dataset.titles) == (["100", "104"], ["News", "Quiz"])
    assert read("user,item\na,1.0\na,1.1\na,1\n").item_ids == ["1", "1.0", "1.1"]
    with pytest.raises(InputError, match=r"line 3: '104\.0' .* also there without its decimals"):
        read("user,item\na,104\nb,104.0\n")


def workbook(until):
    content = io.BytesIO()
    pd.DataFrame({"item": [100], "available_until": [until]}).to_excel(content, index=False)
    return content.getvalue()


MIDNIGHT = datetime(2024, 1, 1)
SECONDS = 1_704_067_200
SPARK = {"use_deprecated_int96_timestamps": True, "store_schema": False}


@pytest.mark.parametrize(
    ("name", "content", "closes"),
    [
        ("i.parquet", parquet(SPARK, item=[100], available_until=[datetime(9999, 12, 31)]), np.inf),
        ("i.csv", "item,available_until\n100,9999-12-31 23:59:59.9999999\n101,2024-01-01\n", np.inf),
        ("i.csv", "item,available_until\n100,253402300799\n101,1704067200\n", np.inf),
        ("i.csv", "item,available_until\n100,31/12/9999\n101,31/12/2024\n", np.inf),
        ("i.csv", "item,available_until\n100,2024-01-01 00:00:00.9999999\n", SECONDS + 1),
        ("i.parquet", parquet(item=[100], available_until=[MIDNIGHT]), SECONDS),
        ("i.parquet", parquet(item=[100], available_until=[MIDNIGHT.date()]), SECONDS + 86_400),
        ("i.xlsx", workbook(MIDNIGHT), SECONDS),
        ("i.xlsx", workbook(date(2024, 1, 1)), SECONDS + 86_400),
    ],
    ids=range(9),
)
def test_a_window_closes_when_its_cell_says(read, name, content, closes):
    dataset = read({"log.csv": as_csv(LOG), name: content}, items=name)
    availability = dataset.events.availability
    assert events(dataset) == EVENTS
    assert (availability.closes[0] if availability else np.inf) == pytest.approx(closes, abs=0.01)


@pytest.mark.parametrize("typed", ["000000", "1.10", "1e5", "0x1F", "1_000", "+7", "true", "2024-01-01", "NULL"])
def test_an_id_in_a_scenario_is_the_text_that_was_typed(tmp_path, typed):
    text = """
        data: {source: x, anonymous: [ID], where: {kind: [ID]}, min_rating: 1e0}
        policies:
          007: {model: mostpop, rules: &rules {blocked: [ID]}}
          other: {model: mostpop, rules: {<<: *rules, pinned: {1: 0001}}}
        simulation: {arms: {stay: 007}}
    """
    (tmp_path / "s.yaml").write_text(text.replace("ID", typed), encoding="utf-8")
    scenario = load_scenario(tmp_path / "s.yaml", overrides=[f"data.list_values=[{typed}]"])
    data = scenario.data
    rules = scenario.policies["other"].rules
    assert data.anonymous == data.where["kind"] == data.list_values == rules.blocked == (typed,)
    assert (rules.pinned, scenario.simulation.starting_policy, data.min_rating) == ({1: "0001"}, "007", 1)


def test_init_keeps_the_settings_that_read_the_log(tmp_path):
    (tmp_path / "log.csv").write_text(with_label("kind", "007", "7").split("\n", 1)[1], encoding="utf-8")
    settings = ["--set", "data.columns={user: 1, item: 2, time: 3}", "--set", "data.where={4: [007]}"]
    result = CliRunner().invoke(app, ["init", str(tmp_path / "log.csv"), "-o", str(tmp_path / "s.yaml"), *settings])
    assert result.exit_code == 0
    assert events(load_dataset(load_scenario(tmp_path / "s.yaml").data)) == EVENTS


@pytest.mark.parametrize("part", ["offline", "simulation"])
def test_replicates_have_a_limit(part):
    scenario = {"data": {"source": "x"}, "policies": {"p": {"model": "mostpop"}}, "simulation": {"arms": {"a": "p"}}}
    with pytest.raises(InputError, match=rf"{part}\.replicates: the limit is 1,000"):
        simrec.run(scenario, overrides=[f"{part}.replicates=100000"])
