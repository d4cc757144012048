"""What Usher remembers of each pull request or issue, and who was asked to look at it."""

from collections import Counter
from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection

from bot.records.memory import Ask
from bot.store.sql import fetch, run, run_many

OPEN_FOR = timedelta(days=30)  # a request that is older no longer counts against anyone
CLOSED_KEPT_FOR, UNTOUCHED_KEPT_FOR = timedelta(days=90), timedelta(days=750)
_NEWEST_ASKS = 300  # enough to judge load by, however busy the repository


class StoredThread(msgspec.Struct, kw_only=True):
    version: int = 0
    title: str = ""
    head: str = ""
    closed: bool = False
    memory: bytes = b"{}"
    asks: list[Ask] = []


def load(connection: Connection, repository_id: int, number: int) -> StoredThread:
    where = "WHERE repository_id = :id AND number = :number"
    for thread in fetch(connection, StoredThread, f"SELECT * FROM threads {where}", id=repository_id, number=number):
        sql = f"SELECT * FROM asks {where} ORDER BY asked_at, probability DESC"
        thread.asks = fetch(connection, Ask, sql, id=repository_id, number=number)
        return thread
    return StoredThread()


def save(
    connection: Connection, repository_id: int, number: int, old: StoredThread, new: StoredThread, now: datetime
) -> bool:
    """False if someone else has saved since `old`: a worker that was presumed dead must not go on."""
    place = {"id": repository_id, "number": number}
    sql = """INSERT INTO threads (repository_id, number, version, title, head, closed, touched_at, memory)
             VALUES (:id, :number, :version + 1, :title, :head, :closed, :now, :memory)
             ON CONFLICT (repository_id, number) DO UPDATE SET version = excluded.version, title = excluded.title,
                 head = excluded.head, closed = excluded.closed, touched_at = excluded.touched_at,
                 memory = excluded.memory
             WHERE threads.version = :version"""
    values = {"version": old.version, "title": new.title, "head": new.head, "now": now, "memory": new.memory}
    if not run(connection, sql, closed=new.closed, **place, **values).rowcount:
        return False
    if new.asks != old.asks:
        if old.asks:
            run(connection, "DELETE FROM asks WHERE repository_id = :id AND number = :number", **place)
        sql = """INSERT INTO asks (repository_id, number, person_id, login, kind, reason, probability, asked_at, state)
                 VALUES (:id, :number, :person_id, :login, :kind, :reason, :probability, :asked_at, :state)"""
        run_many(connection, sql, [place | msgspec.structs.asdict(ask) for ask in new.asks])
    return True


def with_head(connection: Connection, repository_id: int, sha: str) -> list[int]:
    sql = "SELECT number FROM threads WHERE repository_id = :id AND head = :sha"
    return list(run(connection, sql, id=repository_id, sha=sha).scalars())


def workload(connection: Connection, repository_id: int, since: datetime) -> tuple[Counter[int], Counter[int]]:
    """For each person: how often they were suggested, and how many requests still wait for them."""
    sql = f"""SELECT person_id, count(*) FILTER (WHERE kind = 'suggested'), count(*) FILTER (WHERE state = 'waiting')
              FROM (SELECT person_id, kind, state FROM asks
                    WHERE repository_id = :id AND asked_at >= :since AND kind <> 'told'
                    ORDER BY asked_at DESC LIMIT {_NEWEST_ASKS}) AS newest GROUP BY person_id"""
    rows = run(connection, sql, id=repository_id, since=since).all()
    return Counter({person: pings for person, pings, _ in rows}), Counter({person: waits for person, _, waits in rows})


def open_requests(connection: Connection, account_id: int, person_id: int, now: datetime) -> int:
    """Across the account's repositories."""
    sql = """SELECT count(*) FROM asks JOIN repositories ON repositories.id = repository_id
             WHERE person_id = :person AND state = 'waiting' AND kind <> 'told' AND asked_at >= :since
             AND account_id = :account"""
    return int(run(connection, sql, person=person_id, account=account_id, since=now - OPEN_FOR).scalar_one())


def prune(connection: Connection, now: datetime) -> None:
    """Each repository notes how far this has come, so that a pruned pull request is never taken for a new one."""
    old = "(touched_at < :untouched OR closed AND touched_at < :closed)"
    limits = {"untouched": now - UNTOUCHED_KEPT_FOR, "closed": now - CLOSED_KEPT_FOR}
    for sql in (
        f"UPDATE repositories SET pruned_until = :closed WHERE id IN (SELECT repository_id FROM threads WHERE {old})",
        f"DELETE FROM asks WHERE (repository_id, number) IN (SELECT repository_id, number FROM threads WHERE {old})",
        f"DELETE FROM threads WHERE {old}",
    ):
        run(connection, sql, **limits)
