"""How long pull requests waited for their first review: month by month, and before and after the installation."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Literal

import msgspec

from bot.evaluation.survival import HORIZON, Curve, Observed, Wait
from bot.history.change import Change, first_times
from bot.records.waits import PullWait, WaitLog

MOST_MONTHS = 24
COMPARED_FOR = timedelta(days=180)  # on each side of the installation
FEWEST_COMPARED = 30  # pull requests on each side
LEAST_CHANGE = 1.1  # the factor by which two medians must differ, however sure each is

Verdict = Literal["too early", "too few before", "too few reviewed", "shorter", "longer", "no clear change"]


class Waits(msgspec.Struct):
    count: int
    still_waiting: int
    closed_unreviewed: int
    median: Wait
    p90: Wait


class Month(msgspec.Struct):
    start: date  # the first of a month, or else the day of the installation, which splits its month in two
    everyone: Waits | None
    first_timers: Waits | None
    is_after_installation: bool


class Comparison(msgspec.Struct):
    before: Waits | None
    after: Waits | None
    verdict: Verdict


class WaitingTimes(msgspec.Struct):
    months: list[Month]  # with no gaps; empty if nothing tells when reviews came
    never_reviewed: int  # closed or merged in these months with no review
    # True if open pull requests, and those closed without a merge, are counted too. False if only merges are.
    has_open_pulls: bool
    installed_at: datetime | None
    comparison: Comparison | None = None


def waiting_times(log: WaitLog, installed_at: datetime | None) -> WaitingTimes:
    installed_at = installed_at or log.first_greeted_at
    waits = [each for each in log.waits.values() if not log.whole_since or each.opened_at >= log.whole_since]
    # Skip a month that was read only in part, since its figures could not be compared with those of whole months.
    first_month = _month(log.whole_since) + 1 if log.whole_since else 0
    months = _months(waits, first_month, installed_at, log.read_at)
    comparison = _compare(waits, installed_at, log.read_at) if installed_at else None
    return WaitingTimes(months, _unreviewed(months), True, installed_at, comparison)


def waiting_times_of_merges(changes: Sequence[Change], installed_at: datetime | None) -> WaitingTimes:
    """Waiting times from merged changes alone, for when GitHub cannot be asked.

    Merges alone allow no comparison of before and after the installation.
    """
    if not any(change.reviewed_at for change in changes):
        return WaitingTimes([], 0, False, installed_at)
    waits = [
        PullWait(
            author=each.author or "",
            opened_at=each.created_at,
            ready_at=each.created_at,
            ended_at=min(each.reviewed_at.values(), default=each.merged_at),
            is_reviewed=bool(each.reviewed_at),
        )
        for each in changes
        if each.reviewed_at or not each.reviewers  # leaves out changes that were reviewed at an unknown time
    ]
    # Start at the month of the first merge. Of the changes opened earlier, the history holds only the slowest.
    merge_times = [each.merged_at for each in changes]
    months = _months(waits, _month(min(merge_times)), installed_at, max(merge_times))
    return WaitingTimes(months, _unreviewed(months), False, installed_at)


def _months(waits: list[PullWait], first_month: int, installed_at: datetime | None, now: datetime) -> list[Month]:
    def period_of(moment: datetime) -> tuple[int, bool]:
        return _month(moment), bool(installed_at and moment >= installed_at)

    by_period = defaultdict[tuple[int, bool], list[PullWait]](list)
    for wait in waits:
        by_period[period_of(wait.ready_at)].append(wait)
    if not (known := [month for month, _ in by_period if month >= first_month]):
        return []
    shown = range(max(min(known), max(known) - MOST_MONTHS + 1), max(known) + 1)
    starts = {datetime(month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in shown}
    starts |= {installed_at} if installed_at and _month(installed_at) in shown else set()
    firsts = first_times((each.author.lower(), each.opened_at) for each in waits)
    # Nobody counts as a first-timer in the first tenth of the waits, because at the start everyone looks new.
    warm_at = sorted(each.opened_at for each in waits)[len(waits) // 10]
    months = []
    for start in sorted(starts):
        own = by_period[period := period_of(start)]
        new = [each for each in own if each.author and firsts[each.author.lower()] == each.opened_at >= warm_at]
        months.append(Month(start.date(), _summary(own, now), _summary(new, now), period[1]))
    return months


def _compare(waits: list[PullWait], installed_at: datetime, now: datetime) -> Comparison:
    """Compares the waits before and after the installation.

    Pull requests are divided by when they were opened, since Usher leaves alone any that were open before it came.
    """
    before = [each for each in waits if installed_at - COMPARED_FOR <= each.opened_at < installed_at]
    after = [each for each in waits if installed_at <= each.opened_at < installed_at + COMPARED_FOR]
    verdict: Verdict
    if len(before) < FEWEST_COMPARED:
        verdict = "too few before"
    elif len(after) < FEWEST_COMPARED or now < installed_at + timedelta(hours=HORIZON):
        verdict = "too early"
    else:
        verdict = _verdict(_curve(before, now), _curve(after, now))
    return Comparison(_summary(before, now), _summary(after, now), verdict)


def _verdict(before: Curve, after: Curve) -> Verdict:
    if _is_clearly_shorter(after, before):
        return "shorter"
    if _is_clearly_shorter(before, after):
        return "longer"
    return "no clear change" if before.wait_for(0.5).is_known and after.wait_for(0.5).is_known else "too few reviewed"


def _is_clearly_shorter(one: Curve, other: Curve) -> bool:
    (_, at_most), (at_least, _) = one.range_of_the_median(), other.range_of_the_median()
    is_sure = not at_most.is_at_least and at_most.hours < at_least.hours
    return is_sure and one.wait_for(0.5).hours * LEAST_CHANGE < other.wait_for(0.5).hours


def _summary(waits: list[PullWait], now: datetime) -> Waits | None:
    if not waits:
        return None
    still_waiting = sum(not each.ended_at for each in waits)
    closed = sum(not each.is_reviewed for each in waits) - still_waiting
    curve = _curve(waits, now)
    return Waits(len(waits), still_waiting, closed, curve.wait_for(0.5), curve.wait_for(0.9))


def _curve(waits: list[PullWait], now: datetime) -> Curve:
    lengths = (max((each.ended_at or now) - each.ready_at, timedelta()) for each in waits)
    return Curve(
        Observed(length / timedelta(hours=1), each.is_reviewed) for length, each in zip(lengths, waits, strict=True)
    )


def _unreviewed(months: list[Month]) -> int:
    return sum(month.everyone.closed_unreviewed for month in months if month.everyone)


def _month(moment: datetime) -> int:
    moment = moment.astimezone(UTC)
    return 12 * moment.year + moment.month - 1
