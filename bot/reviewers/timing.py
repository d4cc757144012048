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
_SIZE_EFFECT = 0.1  # a larger change waits longer by itself, so an early ping is less often wasted
_HEAD_START = timedelta(hours=6)  # added to times before they are compared by ratio
_CLOSE = 0.4  # one person can be asked along with the one before if they have this part of their chance
_LONGEST_WAIT = 2  # times the shortest
_SLOWEST_TEMPO = 96  # hours

_WEEKENDS_FROM = timedelta(hours=1)  # whoever sets a patience of minutes does not mean next Monday
_MONDAY = datetime(1970, 1, 5, tzinfo=UTC)
_WEEK, _WORKING_WEEK = timedelta(days=7), timedelta(days=5)


class Times(NamedTuple):
    """The times that a plan counts from."""

    now: datetime
    waiting_since: datetime  # for reviewers
    last_asked_at: datetime


def shortest_wait(patience_hours: float, usual_hours_to_review: float) -> timedelta:
    """Silence says little until the project's usual time to a first review has passed."""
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
    """A time for each of the `chances`, never before now. `asked` holds the chances of those who are asked already."""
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
            due, partner = last, 0  # never three together
        else:
            due = min(after(max(soonest, start + best), timedelta()), latest)
            partner = chance if now < due + wait else 0  # after an outage, one at a time
        last, none_yet = max(due, now), none_yet * (1 - chance)
        yield last


def after_working_time(moment: datetime, length: timedelta) -> datetime:
    """The moment when this much time has passed, leaving out Saturdays and Sundays in UTC. It is never on one."""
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
