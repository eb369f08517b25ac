"""A log's real times are found, and they alone decide the order of events."""

import io
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from exports import EVENTS, LOG, as_csv, events, parquet

import simrec
from simrec import InputError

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
    content = as_csv(
        BY_DAY.assign(released="01/02/2019 00:00", signed_up=DAYS - pd.Timedelta(days=90), watch_time=DAYS.dt.time)
    )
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


@pytest.mark.parametrize(("dates", "fraction"), [(DAYS.dt.floor("h"), 0), (DAYS.dt.date, 0.5)], ids=["hours", "days"])
def test_milliseconds_beside_hours_or_with_a_fraction_are_not_ignored(read, dates, fraction):
    with pytest.raises(InputError, match="'time_ms' seems to hold the same times more finely"):
        read(as_csv(BY_DAY.assign(date=dates, time_ms=LOG["time"] * 1000 + fraction)))


@pytest.mark.parametrize(("name", "cell"), [("reviewTime", '"09 13, 2000"'), ("unixReviewTime", "968803200")])
def test_amazons_times_are_found_and_read(read, name, cell):
    content = f"user,item,{name}\na,b,{cell}\n"
    with pytest.raises(InputError, match=f"'{name}' seems to hold times"):
        read(content)
    assert events(read(content, columns={"time": name})) == [("a", "b", 968_803_200)]


def test_a_date_can_be_spread_over_folders(read):
    files = {"year=2000/month=9/day=13/0.csv": "user,item\na,b\n"}
    with pytest.raises(InputError, match=r"data\.columns\.time to \[year, month, day\]"):
        read(files, "")
    assert events(read(files, "", columns={"time": ["year", "month", "day"]})) == [("a", "b", 968_803_200)]
