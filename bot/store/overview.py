"""What the dashboard, the metrics and `doctor` read. Nothing here writes, and every list is bounded."""

import re
from datetime import datetime
from typing import Literal

import msgspec
from sqlalchemy import Connection, func, select, true

from bot.history.change import Change
from bot.records.asks import Ask
from bot.records.memory import Memory
from bot.store.inbox import IS_PARKED, IS_WAITING
from bot.store.sql import fetch
from bot.store.tables import asks, changes, inbox, threads
from bot.store.threads import IS_FOR_REVIEW, load_many


class Outcomes(msgspec.Struct):
    """Pull requests on which Usher suggested someone."""

    suggested: int = 0
    pings: int = 0
    reviewed: int = 0  # by at least one suggested reviewer
    missed: int = 0  # no suggested reviewer has reviewed, and none is still awaited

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
    memory: Memory
    asks: list[Ask] = []
    has_failed: bool = False

    @property
    def why_nobody(self) -> str:
        if self.has_failed or self.memory.attempts:
            return "its job has not got through to GitHub"
        chosen = self.memory.states.get("reviewers", {}).get("why_nobody")
        return (
            self.memory.why_quiet or chosen or ("" if self.memory.saw_opening else "it is older than the installation")
        )


class TroubledJob(msgspec.Struct):
    guid: str
    key: str
    event: str
    state: Literal["parked", "waiting"]
    attempts: int
    error: str
    run_at: datetime

    @property
    def repository_id(self) -> int | None:
        return _repository_of(self.key, self.guid)


class Backlog(msgspec.Struct):
    due: int
    scheduled: int
    failing: int  # these are also among the due or the scheduled
    parked: int
    oldest_due: datetime | None


_IS_SUGGESTED, _IS_REVIEWED = asks.c.kind == "suggested", asks.c.state == "reviewed"
# Retrying a parked job resets its attempts but keeps its error, so both are checked.
_HAS_FAILED = (inbox.c.attempts > 0) | (inbox.c.error != "")
_IS_FAILING = IS_WAITING & _HAS_FAILED
_KINDS_OF_A_REPOSITORY = "thread", "import", "commit", "sweep"
_OF_A_REPOSITORY = re.compile(rf"(?:{'|'.join(_KINDS_OF_A_REPOSITORY)}):(\d+)")
_count = func.count()


def history_sizes(connection: Connection, repository_ids: list[int]) -> dict[int, int]:
    sizes = select(changes.c.repository_id, _count).where(changes.c.repository_id.in_(repository_ids))
    return dict.fromkeys(repository_ids, 0) | dict(connection.execute(sizes.group_by(changes.c.repository_id)).all())


def newest_changes(connection: Connection, repository_id: int, most: int) -> list[Change]:
    return msgspec.json.Decoder(Change).decode_lines(newest_records(connection, repository_id, most))[::-1]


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
    """The people who were asked for reviews, the most often suggested first."""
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
    keys = {f"thread:{repository_id}:{number}": number for number in found}
    for key in connection.scalars(select(inbox.c.key).where(inbox.c.key.in_(keys), _IS_FAILING | IS_PARKED)):
        found[keys[key]].has_failed = True
    for number, thread in load_many(connection, repository_id, list(found)).items():
        found[number].asks = thread.asks
    return list(found.values())


def troubled_repositories(connection: Connection) -> set[int]:
    """The ids of the repositories that have a failing or parked job."""
    failed = (select(inbox.c.key, inbox.c.guid).where(state) for state in (IS_PARKED, _IS_FAILING))
    return {each for jobs in failed for key, guid in connection.execute(jobs) if (each := _repository_of(key, guid))}


def _repository_of(key: str, guid: str) -> int | None:
    """The id of a job's repository, if any. An installation's imports share a key, so their GUIDs give the id."""
    found = _OF_A_REPOSITORY.match(key) or _OF_A_REPOSITORY.match(guid)
    return int(found[1]) if found else None


def troubled_jobs(connection: Connection, repository_id: int | None, most: int) -> list[TroubledJob]:
    """The parked jobs, then those that have failed and will be tried again."""
    is_own = inbox.c.key.startswith(f"thread:{repository_id}:") | inbox.c.guid.startswith(f"import:{repository_id}:")
    is_own |= inbox.c.key.in_([f"{kind}:{repository_id}" for kind in _KINDS_OF_A_REPOSITORY])
    columns = (inbox.c[name] for name in TroubledJob.__struct_fields__)
    wanted = select(*columns).where(is_own if repository_id else true()).order_by(inbox.c.run_at.desc()).limit(most)
    states = IS_PARKED, _IS_FAILING
    return [job for state in states for job in fetch(connection, TroubledJob, wanted.where(state))][:most]


def backlog(connection: Connection, now: datetime) -> Backlog:
    is_due = inbox.c.run_at <= now
    figures = select(
        _count.filter(is_due).label("due"),
        _count.filter(~is_due).label("scheduled"),
        _count.filter(_HAS_FAILED).label("failing"),
        func.min(inbox.c.run_at).filter(is_due).label("oldest_due"),
        select(_count).select_from(inbox).where(IS_PARKED).correlate(None).scalar_subquery().label("parked"),
    )
    return fetch(connection, Backlog, figures.select_from(inbox).where(IS_WAITING))[0]
