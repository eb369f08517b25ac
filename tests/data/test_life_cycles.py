"""Measuring how a log's catalogue moves, and drawing how it goes on."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import run
from moving_logs import N_ITEMS, N_OLD, PREMIERE_WEEKS, START, WEEK, life_cycles_of, moving_events, moving_log
from moving_logs import true_shares as weekly_shares

from simrec.core.arrays import NO_ITEM
from simrec.data import Availability, Events, Period
from simrec.data.life_cycles import NextPeriod, Periods, Upcoming, churn_of, draw_future, fit_life_cycles

EVENTS = moving_events()
DAY = 86_400


@pytest.fixture(scope="module")
def life_cycles():
    return life_cycles_of(EVENTS)


def future_of(life_cycles, weeks, seed=0, upcoming=None):
    until = life_cycles.periods.end + weeks * WEEK
    return draw_future(NextPeriod(life_cycles), until, None, upcoming, np.random.default_rng(seed))


def shuffled_in_time(events, seed):
    order = np.random.default_rng(seed).permutation(len(events))
    return replace(events, users=events.users[order], items=events.items[order])


@pytest.mark.parametrize(
    ("days", "length", "count"), [(1, "1h", 24), (30, "1d", 30), (182, "7d", 26), (1000, "28d", 36)]
)
def test_a_log_is_cut_into_about_25_round_periods(days, length, count):
    periods = Periods.of(Period(0, days * DAY, days * DAY, dated=True))
    assert (periods.length, periods.count) == (length, count)


def test_a_log_without_times_of_day_has_no_period_shorter_than_a_day():
    assert Periods.of(Period.of(np.arange(10.0).repeat(100) * DAY, dated=True)).length == "1d"


@pytest.mark.parametrize(("weeks_late", "is_stray"), [(0.1, False), (1, True), (8, True), (100, True)])
def test_an_event_after_a_long_pause_does_not_move_the_logs_end(weeks_late, is_stray):
    late = EVENTS.times[-1] + weeks_late * WEEK
    assert Period.of(np.append(late, EVENTS.times), dated=True).end == (EVENTS.times[-1] if is_stray else late)


def test_periods_are_counted_back_from_the_end_and_the_first_holds_stray_dates():
    times = np.array([-500, 8.9, 9.1, 16.1, 23.1, 30]) * DAY
    events = Events(np.zeros(6), np.zeros(6), 1, 1, times)
    assert Periods("7d", 4, 30 * DAY).of_events(events).tolist() == [0, 0, 1, 2, 3, 3]


def test_fitted_shares_are_nearer_the_truth_than_the_counts_or_constant_shares(life_cycles):
    def error(counts):
        return np.abs(counts / counts.sum(axis=-1, keepdims=True) - weekly_shares()).sum(axis=1).mean() / 2

    assert error(life_cycles.shares) < 0.9 * error(life_cycles.periods.item_counts(EVENTS))
    assert error(life_cycles.shares) < error(EVENTS.item_counts()) / 3


def test_premieres_are_found_from_first_events_and_old_items_have_no_age(life_cycles):
    np.testing.assert_array_equal(life_cycles.premieres, PREMIERE_WEEKS)
    assert life_cycles.premiere_rate == 2


def test_the_item_table_says_when_an_item_premiered():
    opens = np.full(N_ITEMS, -np.inf)
    opens[[0, -1]] = START.timestamp() + np.array([-2.5, 20.5]) * WEEK  # the last has its first event in week 23
    availability = Availability(np.arange(N_ITEMS), opens, np.full(N_ITEMS, np.inf))
    premieres = life_cycles_of(replace(EVENTS, availability=availability)).premieres
    assert premieres[[0, 1, -2, -1]].tolist() == [-3, -np.inf, 23, 20]


@pytest.mark.parametrize("seed", range(5))
def test_a_log_whose_times_are_shuffled_is_still(seed):
    assert life_cycles_of(shuffled_in_time(EVENTS, seed)) is None


def test_one_persons_long_sitting_is_no_trend():
    still = shuffled_in_time(EVENTS, 0)
    is_sitting = (np.arange(len(still)) >= 6000) & (np.arange(len(still)) < 6300)
    sitting = replace(still, users=np.where(is_sitting, 0, still.users), items=np.where(is_sitting, 5, still.items))
    assert life_cycles_of(sitting) is None
    assert life_cycles_of(replace(sitting, users=still.users)).gain > 0.02


def test_a_log_without_dates_has_no_life_cycles():
    assert fit_life_cycles(EVENTS, Period.of(EVENTS.times, dated=False)) is None


def test_the_future_goes_on_as_the_true_process_does(life_cycles):
    """Two premieres a week start at 12 times an old item's pull on average, and that excess halves weekly."""
    futures = [future_of(life_cycles, 6, seed) for seed in range(60)]
    assert np.mean([len(each.premieres.originals) for each in futures]) == pytest.approx(12, abs=1.5)
    np.testing.assert_allclose([each.levels.sum(axis=1) for each in futures], 1, rtol=1e-4)

    # After six weeks, the 80 logged items have a pull of about 1 each, and the 12 new ones 12 + 2 * 11 * 63 / 32.
    levels = np.mean([each.levels[:, :N_ITEMS] for each in futures], axis=0)
    assert 1 - levels[-1].sum() == pytest.approx(55.3 / 135.3, abs=0.06)
    latest_hits = life_cycles.shares[-1, -2:].sum()
    assert levels[[0, -1], -2:].sum(axis=1) / latest_hits == pytest.approx([13 / 24, 0.1], abs=0.08)


def test_eligibility_worked_by_hand():
    """One person has item 0 in the first week and two more items in the last, in which 88 events are newcomers'."""
    weeks = np.concatenate([[0], np.linspace(0, 23, 600), np.linspace(23.01, 24, 90)])
    users = np.concatenate([[0], np.arange(1, 689), [0, 0]])
    items = np.concatenate([np.zeros(300), np.full(389, 3), [1, 2]])
    life_cycles = life_cycles_of(Events(users, items, 689, 4, START.timestamp() + WEEK * weeks))
    # Ten imagined newcomers make it 100 events. Within a period, half of a user's other events count as later.
    assert life_cycles.eligibility[-1] == pytest.approx([0.98, 0.995, 0.995, 1])


def test_a_classic_that_the_present_visitors_have_had_is_expected_to_get_less(life_cycles):
    model = NextPeriod(life_cycles)
    everything = np.ones(N_ITEMS, bool)

    def classics_share(eligibility):
        past = replace(model.past, eligibility=np.where(np.arange(N_ITEMS) < 10, eligibility, 1))
        levels, _ = model.draw(past, life_cycles.levels[-1], everything, np.random.default_rng(0))
        return levels[:10].sum() / levels[10:].sum()

    # No donor was ever so small, so the pull toward the nearest takes back up to half of the fall, on a log scale.
    assert 0.3 < classics_share(0.3) / classics_share(1.0) < 0.3**0.5


def test_the_next_period_is_forecast_better_than_by_the_last_one():
    earlier = EVENTS[EVENTS.times < START.timestamp() + 20 * WEEK]
    life_cycles = life_cycles_of(earlier)
    is_known = PREMIERE_WEEKS < 20

    def error(shares):
        shares, truth = (each[:N_ITEMS][is_known] for each in (shares, weekly_shares()[20]))
        return np.abs(shares / shares.sum() - truth / truth.sum()).sum() / 2

    forecast = np.mean([future_of(life_cycles, 1, seed).levels[0, :N_ITEMS] for seed in range(20)], axis=0)
    assert error(forecast) < 0.6 * error(life_cycles.shares[-1])


def test_where_only_premieres_move_the_catalogue_the_other_items_keep_their_proportions(life_cycles):
    levels = future_of(replace(life_cycles, gain=0.0), 5).levels[:, :N_ITEMS]
    np.testing.assert_allclose(levels[-1] / levels[-1].sum(), life_cycles.levels[-1], rtol=1e-4)


def windowed(events, weeks_open):
    """Give each premiere a window, which opens with its week. Events after it has closed are left out."""
    opens = START.timestamp() + WEEK * PREMIERE_WEEKS
    closes = np.where(PREMIERE_WEEKS > 0, opens.clip(0) + WEEK * weeks_open, np.inf)
    events = replace(events, availability=Availability(np.arange(N_ITEMS), opens, closes))
    return events[events.availability.holds(events.items, events.times)]


@pytest.mark.parametrize("empty_week", [10, -1])
def test_no_drawn_hit_is_bigger_than_the_logs_even_after_a_week_without_events(empty_week):
    events = windowed(EVENTS[np.abs((EVENTS.times - START.timestamp()) / WEEK - empty_week - 0.5) > 0.501], np.inf)
    life_cycles = life_cycles_of(events)
    largest = max(future_of(life_cycles, 60, seed).levels.max() for seed in range(4))
    assert largest < 1.02 * life_cycles.shares.max() < 1.2 * weekly_shares().max()


def test_a_premiere_whose_window_is_shorter_than_a_period_lasts_for_that_period():
    events = windowed(EVENTS, 0.3)
    model = NextPeriod(life_cycles_of(events))
    until = model.life_cycles.periods.end + 4 * WEEK
    premieres = draw_future(model, until, events.availability, None, np.random.default_rng(0)).premieres
    assert len(premieres.opens)
    np.testing.assert_allclose(premieres.closes - premieres.opens, WEEK)


def test_the_older_items_levels_add_up_to_1_after_some_have_closed(life_cycles):
    model = NextPeriod(replace(life_cycles, gain=0.0))
    is_open = np.arange(N_ITEMS) < 20
    levels, _ = model.draw(model.past, life_cycles.levels[-1], is_open, np.random.default_rng(0))
    assert levels[is_open].sum() == pytest.approx(1)


def test_a_premiere_has_no_share_before_it_and_repeats_a_logged_one(life_cycles):
    future = future_of(life_cycles, 8)
    weeks = np.round((future.premieres.opens - life_cycles.periods.end) / WEEK)
    np.testing.assert_array_equal(future.levels[:, N_ITEMS:] > 0, np.arange(8)[:, None] >= weeks)
    assert future.premieres.originals.min() >= N_OLD


def test_a_longer_future_begins_as_the_shorter_one(life_cycles):
    short, long = (future_of(life_cycles, weeks).levels for weeks in (3, 7))
    np.testing.assert_array_equal(long[:3, : short.shape[1]], short)


def test_announced_premieres_keep_their_dates_and_take_the_place_of_invented_ones(life_cycles):
    opens = life_cycles.periods.end + np.array([1, 2, 3, 9]) * DAY
    is_odd = (np.arange(N_ITEMS) % 2 == 1)[:, None]
    upcoming = Upcoming(("a", "b", "c", "d"), opens, opens + WEEK, np.ones((4, 1), bool), None, is_odd)
    for seed in range(5):
        premieres = future_of(life_cycles, 1, seed, upcoming).premieres
        assert premieres.upcoming.tolist() == [0, 1, 2]
        np.testing.assert_array_equal(premieres.opens, opens[:3])
        assert (premieres.originals % 2 == 1).all()  # they are in the same group
    assert NO_ITEM in future_of(life_cycles, 6, 0, upcoming).premieres.upcoming


def test_churn_worked_by_hand():
    """Items 0 to 9 have 2 events in each of five periods. In the last, item 10 is new with 20, and item 9 has none."""
    counts = np.zeros((5, 12), int)
    counts[:, :10] = 2
    counts[4, 9:] = [0, 20, 0]
    assert churn_of(counts, 4) == pytest.approx((18 / 38, 20 / 38, 1))
    assert churn_of(counts, 3) == pytest.approx(((1 + 18 / 38) / 2, 10 / 38, 1 / 2))
    counts[2] = 0  # the period after a gap has no last top ten
    assert churn_of(counts, 2) == pytest.approx((18 / 38, 20 / 38, 1))


def test_under_a_split_by_time_this_weeks_hit_is_not_niche():
    scenario = {"policies": {"mostpop": {"model": "mostpop"}}, "offline": {"split": "time"}}
    following, frozen = (
        run(scenario, f"world.time={time}", data=moving_log()).catalogue.set_index("item")["item_cluster"]
        for time in ("auto", "frozen")
    )
    assert following[["076", "077", "078", "079"]].tolist() == ["blockbuster"] * 4
    assert frozen[["078", "079"]].tolist() == ["niche"] * 2
    assert frozen["039"] == "blockbuster" != following["039"]  # a hit of the third week
