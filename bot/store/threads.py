"""What Usher remembers of each pull request or issue, and its log of asks."""

from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, bindparam, func, select, tuple_

from bot.records.asks import BURST_WINDOW, LOAD_WINDOW, REVIEW_KINDS, Ask, Workload
from bot.records.memory import StoredThread
from bot.store.prepared import Prepared
from bot.store.sql import fetch, upsert, word
from bot.store.tables import asks, repositories, threads

OPEN_FOR = timedelta(days=30)  # a request that is older no longer counts against anyone
CLOSED_KEPT_FOR, UNTOUCHED_KEPT_FOR = timedelta(days=90), timedelta(days=750)
_NEWEST_ASKS = 300  # enough to judge load by, however busy the repository

IS_FOR_REVIEW = asks.c.kind.in_(map(word, REVIEW_KINDS))
_THREAD = Prepared(select(threads).filter_by(repository_id=bindparam("repository_id"), number=bindparam("number")))
_OF_THREAD = asks.c.repository_id == bindparam("repository_id"), asks.c.number == bindparam("number")
_ASKS = Prepared(select(asks).where(*_OF_THREAD).order_by(asks.c.position))
_DELETE_ASKS, _ADD_ASKS = Prepared(asks.delete().where(*_OF_THREAD)), Prepared(asks.insert())
_newest = (
    select(asks.c.person_id, asks.c.login, asks.c.kind, asks.c.state, asks.c.asked_at)
    .where(asks.c.repository_id == bindparam("id"), asks.c.asked_at >= bindparam("since"), IS_FOR_REVIEW)
    .order_by(asks.c.asked_at.desc())
    .limit(_NEWEST_ASKS)
    .subquery()
    .c
)
_WORKLOAD = Prepared(
    select(
        _newest.person_id,
        func.max(_newest.login).label("login"),
        func.count().filter(_newest.kind == word("suggested")).label("suggested"),
        func.count().filter(_newest.state == word("waiting")).label("waiting"),
        func.count()
        .filter(_newest.state == word("waiting"), _newest.asked_at >= bindparam("lately"))
        .label("newly_waiting"),
        func.count().filter(_newest.asked_at >= bindparam("lately")).label("newly_asked"),
        func.max(_newest.asked_at).label("last_asked_at"),
    ).group_by(_newest.person_id)
)


class _NumberedThread(StoredThread, kw_only=True):
    number: int


class _NumberedAsk(Ask, kw_only=True):
    number: int


def load(connection: Connection, repository_id: int, number: int) -> StoredThread:
    for thread in fetch(connection, StoredThread, _THREAD, repository_id=repository_id, number=number):
        thread.asks = fetch(connection, Ask, _ASKS, repository_id=repository_id, number=number)
        return thread
    return StoredThread()


def load_many(connection: Connection, repository_id: int, numbers: list[int]) -> dict[int, StoredThread]:
    own = select(threads).where(threads.c.repository_id == repository_id, threads.c.number.in_(numbers))
    found: dict[int, StoredThread] = {each.number: each for each in fetch(connection, _NumberedThread, own)}
    theirs = select(asks).where(asks.c.repository_id == repository_id, asks.c.number.in_(found))
    for ask in fetch(connection, _NumberedAsk, theirs.order_by(asks.c.position)):
        found[ask.number].asks.append(ask)
    return found


def save(
    connection: Connection, repository_id: int, number: int, old: StoredThread, new: StoredThread, now: datetime
) -> bool:
    """Saves `new`, or returns False if someone has saved since `old`: a worker that was presumed dead must stop."""
    place = {"repository_id": repository_id, "number": number}
    waits_for = "".join(f"({other})" for other in new.memory.waits_for)
    row = place | asdict(new) | {"version": old.version + 1, "touched_at": now, "waits_for": waits_for}
    del row["asks"]
    if not upsert(connection, threads, tuple(place), row, _is_next_version):
        return False
    if new.asks != old.asks:
        _DELETE_ASKS.change(connection, place)
        if new.asks:
            _ADD_ASKS.change(connection, [place | asdict(ask) | {"position": n} for n, ask in enumerate(new.asks)])
    return True


def with_head(connection: Connection, repository_id: int, sha: str, *, has_passed: bool) -> list[int]:
    """The open pull requests that follow this commit's checks. A passed check leaves out those that ignore passes."""
    own = select(threads).filter_by(repository_id=repository_id, head=sha, closed=False)
    found = fetch(connection, _NumberedThread, own)
    return [each.number for each in found if not (has_passed and each.memory.ignores_passed_checks)]


def waiting_for_thread(connection: Connection, repository_id: int, number: int) -> list[int]:
    own = select(threads.c.number).filter_by(repository_id=repository_id, closed=False)
    return list(connection.scalars(own.where(threads.c.waits_for.contains(f"({number})"))))


def workload(connection: Connection, repository_id: int, now: datetime) -> list[Workload]:
    return fetch(connection, Workload, _WORKLOAD, id=repository_id, since=now - LOAD_WINDOW, lately=now - BURST_WINDOW)


def open_requests(connection: Connection, account_id: int, person_id: int, now: datetime) -> int:
    """How many pull requests wait for a person, across the account's repositories."""
    return len(waiting_for(connection, account_id, person_id, now))


def waiting_for(connection: Connection, account_id: int, person_id: int, now: datetime) -> list[tuple[int, int]]:
    """The repository and number of each pull request that waits for a person."""
    waiting = asks.c.person_id == person_id, asks.c.state == word("waiting"), asks.c.asked_at >= now - OPEN_FOR
    of_account = asks.c.repository_id.in_(select(repositories.c.id).where(repositories.c.account_id == account_id))
    pulls = select(asks.c.repository_id, asks.c.number).distinct().where(*waiting, IS_FOR_REVIEW, of_account)
    return [(repository_id, number) for repository_id, number in connection.execute(pulls)]


def prune(connection: Connection, now: datetime) -> None:
    """Erases old threads. Each repository notes the cut-off, so that no erased thread is taken for a new one."""
    touched_at = threads.c.touched_at
    is_old = (touched_at < now - UNTOUCHED_KEPT_FOR) | threads.c.closed & (touched_at < now - CLOSED_KEPT_FOR)
    old = select(threads.c.repository_id, threads.c.number).where(is_old)
    affected = repositories.update().where(repositories.c.id.in_(old.with_only_columns(threads.c.repository_id)))
    connection.execute(affected.values(pruned_until=now - CLOSED_KEPT_FOR))
    connection.execute(asks.delete().where(tuple_(asks.c.repository_id, asks.c.number).in_(old)))
    connection.execute(threads.delete().where(is_old))


def _is_next_version(new: Any) -> ColumnElement[bool]:
    return threads.c.version == new.version - 1  # type: ignore[no-any-return]
