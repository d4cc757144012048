"""What the dashboard, the metrics and `doctor` read. Nothing here writes, and every list is bounded."""

from collections import defaultdict
from datetime import datetime
from typing import Literal

import msgspec
from sqlalchemy import Connection

from bot.records.memory import Ask
from bot.store.sql import fetch, run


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


def history_sizes(connection: Connection, repository_ids: list[int]) -> dict[int, int]:
    sql = "SELECT repository_id, count(*) FROM changes WHERE repository_id IN :ids GROUP BY repository_id"
    counts = {row[0]: row[1] for row in run(connection, sql, ids=repository_ids)}
    return dict.fromkeys(repository_ids, 0) | counts


def newest_records(connection: Connection, repository_id: int, most: int) -> bytes:
    """The latest merged changes as JSON Lines, newest first, left for another process to decode."""
    sql = """SELECT record FROM changes WHERE repository_id = :id AND number IN
             (SELECT number FROM changes WHERE repository_id = :id ORDER BY merged_at DESC LIMIT :most)
             ORDER BY merged_at DESC, number DESC"""
    return b"\n".join(run(connection, sql, id=repository_id, most=most).scalars())


def outcomes(connection: Connection, repository_ids: list[int], since: datetime) -> dict[int, Outcomes]:
    sql = """SELECT repository_id, count(*), sum(pings), count(*) FILTER (WHERE reviews > 0),
                    count(*) FILTER (WHERE reviews = 0 AND waits = 0)
             FROM (SELECT repository_id, count(*) AS pings, count(*) FILTER (WHERE state = 'reviewed') AS reviews,
                          count(*) FILTER (WHERE state = 'waiting') AS waits
                   FROM asks WHERE repository_id IN :ids AND asked_at >= :since AND kind = 'suggested'
                   GROUP BY repository_id, number) AS pulls
             GROUP BY repository_id"""
    found = {row[0]: Outcomes(*map(int, row[1:])) for row in run(connection, sql, ids=repository_ids, since=since)}
    return {repository_id: found.get(repository_id) or Outcomes() for repository_id in repository_ids}


def people(connection: Connection, repository_id: int, since: datetime, most: int) -> list[Person]:
    """The most often suggested first."""
    sql = """SELECT person_id AS id, max(login) AS login, count(*) FILTER (WHERE kind = 'suggested') AS suggested,
                    count(*) FILTER (WHERE kind = 'suggested' AND state = 'reviewed') AS reviewed,
                    count(*) FILTER (WHERE state = 'waiting') AS waiting
             FROM asks WHERE repository_id = :id AND asked_at >= :since AND kind <> 'told'
             GROUP BY person_id ORDER BY suggested DESC, waiting DESC, person_id LIMIT :most"""
    return fetch(connection, Person, sql, id=repository_id, since=since, most=most)


def recent_threads(connection: Connection, repository_id: int, before: int, most: int) -> list[RecentThread]:
    """Highest number first."""
    sql = """SELECT number, title, touched_at FROM threads WHERE repository_id = :id AND number < :before
             ORDER BY number DESC LIMIT :most"""
    threads = fetch(connection, RecentThread, sql, id=repository_id, before=before, most=most)
    sql = """SELECT * FROM asks WHERE repository_id = :id AND number IN :numbers
             ORDER BY asked_at, probability DESC, login"""
    asks: dict[int, list[Ask]] = defaultdict(list)
    for ask in fetch(connection, _ThreadAsk, sql, id=repository_id, numbers=[each.number for each in threads]):
        asks[ask.number].append(ask)
    return [msgspec.structs.replace(thread, asks=asks[thread.number]) for thread in threads]


def troubled_jobs(connection: Connection, repository_id: int | None, most: int) -> list[TroubledJob]:
    """The parked, then those that have failed and will be tried again."""
    columns = "guid, key, event, state, attempts, error, run_at"
    wanted = "(key LIKE :thread OR key IN :keys)" if repository_id else "TRUE"
    place = {"thread": f"thread:{repository_id}:%", "keys": [f"import:{repository_id}", f"commit:{repository_id}"]}
    jobs = []
    for state in ("state = 'parked'", "state = 'waiting' AND attempts > 0"):
        sql = f"SELECT {columns} FROM inbox WHERE {state} AND {wanted} ORDER BY run_at DESC LIMIT :most"
        jobs += fetch(connection, TroubledJob, sql, most=most, **place)
    return jobs[:most]


def backlog(connection: Connection, now: datetime) -> Backlog:
    sql = """SELECT count(*) FILTER (WHERE run_at <= :now) AS due, count(*) FILTER (WHERE run_at > :now) AS scheduled,
                    count(*) FILTER (WHERE attempts > 0) AS failing,
                    min(run_at) FILTER (WHERE run_at <= :now) AS oldest_due,
                    (SELECT count(*) FROM inbox WHERE state = 'parked') AS parked
             FROM inbox WHERE state = 'waiting'"""
    return fetch(connection, Backlog, sql, now=now)[0]
