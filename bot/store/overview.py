"""What the dashboard, the metrics and `doctor` read. Nothing here writes, and every list is bounded."""

from datetime import datetime
from typing import Literal

import msgspec
from sqlalchemy import Connection, func, select, true

from bot.records.asks import Ask
from bot.store.inbox import IS_PARKED, IS_WAITING
from bot.store.sql import fetch
from bot.store.tables import asks, changes, inbox, threads
from bot.store.threads import IS_FOR_REVIEW


class Outcomes(msgspec.Struct):
    """Pull requests on which Usher suggested someone."""

    suggested: int = 0
    pings: int = 0
    reviewed: int = 0  # by at least one of those suggested
    missed: int = 0  # by none of them, and none is still awaited

    @property
    def settled(self) -> int:
        return self.reviewed + self.missed


class Person(msgspec.Struct):
    id: int
    login: str
    suggested: int
    reviewed: int  # of those suggestions
    waiting: int  # of all requests, whoever made them


class RecentThread(msgspec.Struct):
    number: int
    title: str
    touched_at: datetime
    asks: list[Ask] = []


class TroubledJob(msgspec.Struct):
    guid: str
    key: str
    event: str
    state: Literal["parked", "waiting"]
    attempts: int
    error: str
    run_at: datetime


class Backlog(msgspec.Struct):
    due: int
    scheduled: int
    failing: int  # these are also among the due or the scheduled
    parked: int
    oldest_due: datetime | None


class _ThreadAsk(Ask, kw_only=True):
    number: int


_IS_SUGGESTED, _IS_REVIEWED = asks.c.kind == "suggested", asks.c.state == "reviewed"
_count = func.count()


def history_sizes(connection: Connection, repository_ids: list[int]) -> dict[int, int]:
    sizes = select(changes.c.repository_id, _count).where(changes.c.repository_id.in_(repository_ids))
    return dict.fromkeys(repository_ids, 0) | dict(connection.execute(sizes.group_by(changes.c.repository_id)).all())


def newest_records(connection: Connection, repository_id: int, most: int) -> bytes:
    """The latest merged changes as JSON Lines, newest first, left for another process to decode."""
    own, newest_first = changes.c.repository_id == repository_id, (changes.c.merged_at.desc(), changes.c.number.desc())
    newest = select(changes.c.number).where(own).order_by(*newest_first).limit(most)
    records = select(changes.c.record).where(own, changes.c.number.in_(newest)).order_by(*newest_first)
    return b"\n".join(connection.scalars(records))


def outcomes(connection: Connection, repository_ids: list[int], since: datetime) -> dict[int, Outcomes]:
    repository_id, pings, reviews, waits = (
        select(asks.c.repository_id, _count, _count.filter(_IS_REVIEWED), _count.filter(asks.c.state == "waiting"))
        .where(asks.c.repository_id.in_(repository_ids), asks.c.asked_at >= since, _IS_SUGGESTED)
        .group_by(asks.c.repository_id, asks.c.number)
        .subquery()
        .c
    )
    totals = select(
        repository_id, _count, func.sum(pings), _count.filter(reviews > 0), _count.filter(reviews == 0, waits == 0)
    )
    found = {row[0]: Outcomes(*map(int, row[1:])) for row in connection.execute(totals.group_by(repository_id))}
    return {each: found.get(each) or Outcomes() for each in repository_ids}


def people(connection: Connection, repository_id: int, since: datetime, most: int) -> list[Person]:
    """Those who were asked for reviews, the most often suggested first."""
    suggested, waiting = (
        _count.filter(_IS_SUGGESTED).label("suggested"),
        _count.filter(asks.c.state == "waiting").label("waiting"),
    )
    who = asks.c.person_id.label("id"), func.max(asks.c.login).label("login")
    wanted = (
        select(*who, suggested, waiting, _count.filter(_IS_SUGGESTED, _IS_REVIEWED).label("reviewed"))
        .where(asks.c.repository_id == repository_id, asks.c.asked_at >= since, IS_FOR_REVIEW)
        .group_by(asks.c.person_id)
        .order_by(suggested.desc(), waiting.desc(), asks.c.person_id)
    )
    return fetch(connection, Person, wanted.limit(most))


def recent_threads(connection: Connection, repository_id: int, before: int, most: int) -> list[RecentThread]:
    """The threads with their asks, highest number first."""
    earlier = select(threads).where(threads.c.repository_id == repository_id, threads.c.number < before)
    found = {
        each.number: each
        for each in fetch(connection, RecentThread, earlier.order_by(threads.c.number.desc()).limit(most))
    }
    theirs = select(asks).where(asks.c.repository_id == repository_id, asks.c.number.in_(found))
    for ask in fetch(connection, _ThreadAsk, theirs.order_by(asks.c.position)):
        found[ask.number].asks.append(ask)
    return list(found.values())


def troubled_jobs(connection: Connection, repository_id: int | None, most: int) -> list[TroubledJob]:
    """The parked jobs, then those that have failed and will be tried again."""
    key = inbox.c.key
    is_own = key.startswith(f"thread:{repository_id}:") | key.in_(
        [f"import:{repository_id}", f"commit:{repository_id}"]
    )
    columns = (inbox.c[name] for name in TroubledJob.__struct_fields__)
    wanted = select(*columns).where(is_own if repository_id else true()).order_by(inbox.c.run_at.desc()).limit(most)
    states = IS_PARKED, IS_WAITING & (inbox.c.attempts > 0)
    return [job for state in states for job in fetch(connection, TroubledJob, wanted.where(state))][:most]


def backlog(connection: Connection, now: datetime) -> Backlog:
    is_due = inbox.c.run_at <= now
    figures = select(
        _count.filter(is_due).label("due"),
        _count.filter(~is_due).label("scheduled"),
        _count.filter(inbox.c.attempts > 0).label("failing"),
        func.min(inbox.c.run_at).filter(is_due).label("oldest_due"),
        select(_count).select_from(inbox).where(IS_PARKED).correlate(None).scalar_subquery().label("parked"),
    )
    return fetch(connection, Backlog, figures.select_from(inbox).where(IS_WAITING))[0]
