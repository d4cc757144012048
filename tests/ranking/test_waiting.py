"""Waiting times, of made-up projects."""

import random
from datetime import UTC, date, datetime, timedelta
from statistics import median_low

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.evaluation.survival import HORIZON, Curve, Observed, Wait
from bot.evaluation.waiting import waiting_times, waiting_times_of_merges
from bot.history.change import Change
from bot.offline.made_up import made_up_history
from bot.records.waits import PullWait, WaitLog

START, HOUR = datetime(2030, 1, 1, tzinfo=UTC), timedelta(hours=1)
INSTALLED = datetime(2030, 7, 16, tzinfo=UTC)


def project(hours_of, now, closed_after=timedelta(days=90)):
    """One pull request every three hours. `hours_of` gives its wait from its place and time, or None for no review."""
    log = WaitLog(read_at=now)
    for place in range((now - START) // (3 * HOUR)):
        hours = hours_of(place, at := START + 3 * place * HOUR)
        end = at + (closed_after if hours is None else hours * HOUR)
        log.waits[place] = PullWait(
            author=f"author{place}",
            opened_at=at,
            ready_at=at,
            ended_at=end if end <= now else None,
            is_reviewed=hours is not None and end <= now,
        )
    return log


def charted(result, figure):
    waits = (getattr(month.everyone, figure) for month in result.months if month.everyone)
    return {(wait.hours, wait.is_at_least) for wait in waits if wait.is_known}


@pytest.mark.parametrize("unreviewed_in_eight", [0, 1, 3, 5, 7])
@pytest.mark.parametrize("today", [2, 9, 28])
def test_a_project_that_never_changes_gives_a_flat_chart(unreviewed_in_eight, today):
    log = project(
        lambda place, at: None if place % 8 < unreviewed_in_eight else 2, datetime(2030, 10, today, tzinfo=UTC)
    )
    result = waiting_times(log, INSTALLED)
    assert charted(result, "median") == {(2, False) if unreviewed_in_eight < 4 else (HORIZON, True)}
    assert charted(result, "p90") == {(HORIZON, True) if unreviewed_in_eight else (2, False)}
    assert result.comparison.verdict == "no clear change"


@pytest.mark.parametrize(("factor", "verdict"), [(0.5, "shorter"), (1, "no clear change"), (2, "longer")])
def test_a_change_at_the_installation_shows(factor, verdict):
    chance = random.Random(1)

    def hours_of(place, at):
        return None if chance.random() < 0.2 else chance.lognormvariate(2, 1) * (factor if at >= INSTALLED else 1)

    found = waiting_times(project(hours_of, datetime(2030, 11, 5, tzinfo=UTC)), INSTALLED).comparison
    assert found.verdict == verdict and (found.before.count, found.after.count) == (180 * 8, 112 * 8)
    assert found.after.median.hours / found.before.median.hours == pytest.approx(factor, rel=0.2)


def test_the_month_of_the_installation_is_split_and_at_first_it_is_too_early():
    result = waiting_times(project(lambda place, at: 4 if at < INSTALLED else 2, INSTALLED + 200 * HOUR), INSTALLED)
    last = [(each.start, each.is_after_installation, each.everyone.median.hours) for each in result.months[-2:]]
    assert last == [(date(2030, 7, 1), False, 4), (date(2030, 7, 16), True, 2)]
    assert result.comparison.verdict == "too early"
    assert waiting_times(project(lambda place, at: 2, INSTALLED), START + HOUR).comparison.verdict == "too few before"


def test_a_month_that_was_read_only_in_part_is_left_out():
    log = project(lambda place, at: 2, INSTALLED)
    log.whole_since = datetime(2030, 3, 20, tzinfo=UTC)
    assert waiting_times(log, None).months[0].start == date(2030, 4, 1)


def test_the_estimate_agrees_with_one_worked_out_on_paper():
    # Still waiting: 5/6 after 1 hour, 5/8 after 3, 5/16 after 5. Those of 2, 4 and 6 hours had no review.
    curve = Curve(Observed(hours, is_reviewed=hours % 2 == 1) for hours in range(1, 7))
    assert [curve.wait_for(share) for share in (0.16, 0.37, 0.38, 0.68, 0.69)] == [
        *(Wait(hours, False) for hours in (1, 3, 5, 5)),
        Wait(6, True),
    ]


@given(st.lists(st.integers(0, HORIZON - 1), min_size=1, max_size=40))
def test_if_all_were_reviewed_it_is_the_plain_median(waits):
    assert Curve(Observed(hours, True) for hours in waits).wait_for(0.5) == Wait(median_low(waits), False)


def test_the_order_of_a_history_of_merges_does_not_matter():
    changes = made_up_history(300, INSTALLED)
    assert waiting_times_of_merges(changes[::-1], None) == waiting_times_of_merges(changes, None)


def test_a_history_of_merges_gives_months_but_no_comparison():
    def merged(number, at):
        return Change(number=number, created_at=at, merged_at=at + 20 * HOUR, reviewed_at={"ada": at + number * HOUR})

    changes = [*(merged(number, START) for number in range(1, 11)), merged(11, START.replace(month=3))]
    result = waiting_times_of_merges(changes, START.replace(month=2))
    january, february, _ = result.months
    assert (january.everyone.median.hours, january.everyone.p90.hours, february.everyone) == (5, 9, None)
    assert result.comparison is None and not result.has_open_pulls


@pytest.mark.parametrize(("later_hours", "verdict"), [(24.2, "no clear change"), (None, "too few reviewed")])
def test_the_verdict_claims_no_more_than_the_figures_show(later_hours, verdict):
    log = project(lambda _, at: later_hours if at >= INSTALLED else 24, datetime(2030, 11, 5, tzinfo=UTC), HOUR)
    assert waiting_times(log, INSTALLED).comparison.verdict == verdict
