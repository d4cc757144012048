from datetime import UTC, date, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from bot.evaluation.waiting import Wait, waiting_times
from bot.history.change import Change
from bot.records.queue import Entry, Queue

MARCH, HOUR = datetime(2030, 3, 1, tzinfo=UTC), timedelta(hours=1)


def merged(number, hours, author="tomas", at=MARCH):
    at += number * HOUR
    review = {} if hours is None else {"reviewers": ["ada"], "reviewed_at": {"ada": at + hours * HOUR}}
    return Change(number=number, author=author, created_at=at, merged_at=at + HOUR, **review)


def still_open(*pulls):
    usual = {"title": "", "author": "olu", "is_by_a_person": True, "is_draft": False, "turn": "reviewers", "people": []}
    usual |= {"since": MARCH, "opened_at": MARCH, "reviewed_at": None}
    entries = {n: Entry(number=n, **usual | pull) for n, pull in enumerate(pulls, 1000)}
    return Queue(read_at=MARCH + 500 * HOUR, read_whole_at=MARCH, config_checksum=0, entries=entries)


def test_each_month_has_its_median_and_90th_percentile_and_an_empty_month_stays():
    changes = [*(merged(n, n) for n in range(1, 11)), merged(11, None), merged(12, 7, "noor", MARCH.replace(month=5))]
    result = waiting_times(changes, None, None)
    march, april, may = result.months
    assert (march.everyone.median.hours, march.everyone.p90.hours, march.everyone.count) == (5.5, 9, 10)
    assert (april.start, april.everyone, march.first_timers) == (date(2030, 4, 1), None, None)
    assert (may.first_timers.median, result.never_reviewed) == (Wait(7, False), 1)


def test_those_still_waiting_count_in_and_mark_the_figures_that_they_can_raise():
    left_out = {"is_draft": True}, {"is_by_a_person": False}, {"opened_at": MARCH.replace(year=2020)}
    queue = still_open({}, {"reviewed_at": MARCH + 2 * HOUR}, *left_out)
    [month] = waiting_times([merged(1, 1), merged(2, 1), merged(3, 3)], queue, None).months
    assert (month.everyone.count, month.everyone.still_waiting) == (5, 1)
    assert (month.everyone.median, month.everyone.p90) == (Wait(2, False), Wait(500, True))


@given(st.lists(st.integers(0, 600), min_size=1, max_size=20), st.lists(st.integers(0, 500), max_size=20))
def test_a_figure_that_is_not_marked_stays_however_long_the_open_ones_go_on_waiting(waits, openings):
    changes = [merged(n, hours) for n, hours in enumerate(waits)]
    queue = still_open(*({"opened_at": MARCH + hours * HOUR} for hours in openings))
    now = waiting_times(changes, queue, None).months[0].everyone
    queue.read_at += 10_000 * HOUR
    later = waiting_times(changes, queue, None).months[0].everyone
    for before, after in ((now.median, later.median), (now.p90, later.p90)):
        assert after.hours >= before.hours if before.is_at_least else after.hours == before.hours
