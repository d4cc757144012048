"""How long pull requests waited for their first review, by the month in which they were opened."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

import msgspec

from bot.history.change import Change, first_times
from bot.records.queue import Queue

MOST_MONTHS = 24


class Wait(msgspec.Struct, order=True):
    hours: float
    is_at_least: bool  # a pull request that still waits can raise it


class Waits(msgspec.Struct):
    count: int
    still_waiting: int
    median: Wait
    p90: Wait


class Month(msgspec.Struct):
    start: date
    everyone: Waits | None
    first_timers: Waits | None


class WaitingTimes(msgspec.Struct):
    months: list[Month]  # with no gaps; empty if nothing tells when reviews came
    never_reviewed: int  # merged in these months with no review, and so left out
    has_open_pulls: bool
    installed_at: datetime | None


def waiting_times(changes: Sequence[Change], queue: Queue | None, installed_at: datetime | None) -> WaitingTimes:
    """`changes` has the oldest merge first. An open pull request with no review counts with its wait so far."""
    pulls = [(each.created_at, each.author or "", _ended(each.hours_to_first_review)) for each in changes]
    pulls += _open_pulls(queue, {change.number for change in changes}) if queue else []
    firsts = first_times((author.lower(), at) for at, author, _ in pulls)
    # Before the history starts only the slowest are known, and near its start everyone looks new.
    start = _month(changes[0].merged_at) if changes else 0
    warm_at = changes[len(changes) // 10].created_at if changes else datetime.min.replace(tzinfo=UTC)
    everyone, first_timers = defaultdict[int, list[Wait]](list), defaultdict[int, list[Wait]](list)
    for at, author, wait in pulls:
        if wait and (month := _month(at)) >= start:
            everyone[month].append(wait)
            if author and firsts[author.lower()] == at >= warm_at:
                first_timers[month].append(wait)
    shown = range(max(min(everyone), max(everyone) - MOST_MONTHS + 1), max(everyone) + 1) if everyone else range(0)
    months = [Month(date(m // 12, m % 12 + 1, 1), _waits(everyone[m]), _waits(first_timers[m])) for m in shown]
    never_reviewed = sum(
        not (each.reviewers or each.reviewed_at) and _month(each.created_at) in shown for each in changes
    )
    return WaitingTimes(months, never_reviewed, queue is not None, installed_at)


def _ended(hours: float | None) -> Wait | None:
    return None if hours is None else Wait(hours, False)


def _open_pulls(queue: Queue, merged: set[int]) -> Iterable[tuple[datetime, str, Wait | None]]:
    for entry in queue.entries.values():
        if entry.is_by_a_person and entry.number not in merged and (entry.reviewed_at or not entry.is_draft):
            hours = max(((entry.reviewed_at or queue.read_at) - entry.opened_at).total_seconds() / 3600, 0)
            yield entry.opened_at, entry.author, Wait(hours, is_at_least=not entry.reviewed_at)


def _month(at: datetime) -> int:
    at = at.astimezone(UTC)
    return 12 * at.year + at.month - 1


def _waits(waits: list[Wait]) -> Waits | None:
    if not waits:
        return None
    hours, unfinished = sorted(wait.hours for wait in waits), [wait.hours for wait in waits if wait.is_at_least]
    median, p90 = (hours[len(hours) // 2] + hours[(len(hours) - 1) // 2]) / 2, hours[math.ceil(0.9 * len(hours)) - 1]
    shortest = min(unfinished, default=math.inf)
    return Waits(
        len(waits), len(unfinished), Wait(median, shortest <= hours[len(hours) // 2]), Wait(p90, shortest <= p90)
    )
