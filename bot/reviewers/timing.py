"""When each reviewer is asked, if nobody answers.

A ping is wasted if a review would have come anyway, and that gets less likely as time passes. So the best time to ask
someone is inversely proportional to the chance that they review while nobody before them does.
"""

import operator
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import prod
from typing import NamedTuple

# Tuned on the public histories that have review times; see docs/accuracy.md.
_HOURS_AT_CERTAINTY = 2.05
# A larger change waits longer for an unprompted review, so an early ping is less often wasted.
_SIZE_EFFECT = 0.1
_HEAD_START = timedelta(hours=6)  # added to times before they are compared by ratio
# A person can be asked together with the previous person if their chance is at least this fraction of that person's.
_CLOSE = 0.4
_LONGEST_WAIT = 2  # as a multiple of the shortest wait
_SLOWEST_TEMPO = 96  # hours

# Shorter waits run through weekends, since whoever sets a patience of minutes does not mean next Monday.
_WEEKENDS_FROM = timedelta(hours=1)
_MONDAY = datetime(1970, 1, 5, tzinfo=UTC)
_WEEK, _WORKING_WEEK = timedelta(days=7), timedelta(days=5)


class Times(NamedTuple):
    """The times that a plan counts from."""

    now: datetime
    waiting_since: datetime  # when the wait for reviewers began
    last_asked_at: datetime


def shortest_wait(patience_hours: float, usual_hours_to_review: float) -> timedelta:
    """The least time between two asks. Silence says little until the usual time to a first review has passed."""
    return timedelta(hours=max(patience_hours, min(usual_hours_to_review, _SLOWEST_TEMPO)))


def due_times(
    chances: list[float],
    at_once: int,
    asked: list[float],
    times: Times,
    wait: timedelta,
    files: int,
    may_pair: bool = True,
) -> Iterator[datetime]:
    """When to ask each person in `chances`, never before now. `asked` holds the chances of people already asked."""
    now, start, last = times
    none_yet, partner = prod(1 - chance for chance in asked), 0.0
    hours = _HOURS_AT_CERTAINTY / max(files, 1) ** _SIZE_EFFECT
    after = after_working_time if wait >= _WEEKENDS_FROM else operator.add
    for place, chance in enumerate(chances):
        soonest, latest = after(last, wait), after(last, _LONGEST_WAIT * wait)
        best = timedelta(hours=hours / max(chance * none_yet, 1e-4))
        if place < at_once:
            due, partner = now, chance if at_once == 1 else 0
        elif may_pair and partner and chance >= _CLOSE * partner and _is_nearer(best, last - start, soonest - start):
            due, partner = last, 0  # three people are never asked together
        else:
            due = min(after(max(soonest, start + best), timedelta()), latest)
            # An ask that is long overdue, as after an outage, is not paired with the next.
            partner = chance if now < due + wait else 0
        last, none_yet = max(due, now), none_yet * (1 - chance)
        yield last


def after_working_time(moment: datetime, length: timedelta) -> datetime:
    """The moment when `length` has passed, not counting Saturdays and Sundays in UTC. It is never at a weekend."""
    weeks, rest = divmod(moment - _MONDAY, _WEEK)
    more_weeks, rest = divmod(min(rest, _WORKING_WEEK) + length, _WORKING_WEEK)
    return _MONDAY + (weeks + more_weeks) * _WEEK + rest


def on_a_working_day(moment: datetime, wait: timedelta) -> datetime:
    """The moment, or the same time on Monday if it is at a weekend in UTC. `wait` is the wait that led to it."""
    day = moment.astimezone(UTC).weekday()
    return moment + timedelta(days=7 - day) if day >= 5 and wait >= _WEEKENDS_FROM else moment


def working_time(start: datetime, end: datetime) -> timedelta:
    """The time between two moments, leaving out Saturdays and Sundays in UTC."""
    (first, before), (last, after) = (divmod(moment - _MONDAY, _WEEK) for moment in (start, end))
    return (last - first) * _WORKING_WEEK + min(after, _WORKING_WEEK) - min(before, _WORKING_WEEK)


def _is_nearer(best: timedelta, sooner: timedelta, later: timedelta) -> bool:
    return (best + _HEAD_START) / (sooner + _HEAD_START) < (later + _HEAD_START) / (best + _HEAD_START)
