"""The inbox: deliveries, timers and background work, kept until they are done and remembered for a while after."""

from datetime import datetime, timedelta
from functools import cache

import msgspec
from sqlalchemy import Connection, bindparam, func, select, union_all

from bot.store.prepared import Prepared
from bot.store.sql import fetch, insert_new, word
from bot.store.tables import inbox

REMEMBERED_FOR = timedelta(days=8)  # GitHub Enterprise can redeliver for seven
PARKED_FOR = timedelta(days=30)
MOST_JOBS_IN_A_RUN = 100

IS_WAITING, IS_PARKED = inbox.c.state == word("waiting"), inbox.c.state == word("parked")
_OF_KEY = (
    select(inbox).where(inbox.c.key == bindparam("key"), IS_WAITING).order_by(inbox.c.id).limit(MOST_JOBS_IN_A_RUN)
)
_DUE = Prepared(_OF_KEY.where(inbox.c.run_at <= bindparam("now")))
_DUE_OR_FAILED = Prepared(_OF_KEY.where((inbox.c.run_at <= bindparam("now")) | (inbox.c.attempts > 0)))
# This query has no ORDER BY, because SQLite would then read every row.
_FAILING = Prepared(select(inbox).where(IS_WAITING, inbox.c.attempts > 0))
_PARKED_OF_KEY = Prepared(select(inbox).where(IS_PARKED, inbox.c.key == bindparam("key")))
_UPDATE = Prepared(inbox.update().where(inbox.c.guid == bindparam("which"), inbox.c.state != word("done")))


class Job(msgspec.Struct, kw_only=True):
    guid: str
    key: str  # jobs with one key never run at once
    installation_id: int
    event: str
    payload: bytes
    received_at: datetime
    run_at: datetime
    attempts: int = 0
    error: str = ""
    priority: int = 0  # of the write for which the job awaits a slot, or 0


def add(connection: Connection, job: Job) -> bool:
    """Stores a job, or returns False if its GUID is known."""
    return insert_new(connection, inbox, msgspec.structs.asdict(job) | {"state": "waiting"})


def due(connection: Connection, key: str, now: datetime, *, with_failed: bool = False) -> list[Job]:
    """The key's jobs that are due, oldest first. If there are any, `with_failed` adds those that await a retry."""
    jobs = fetch(connection, Job, _DUE_OR_FAILED if with_failed else _DUE, key=key, now=now)
    return jobs if any(job.run_at <= now for job in jobs) or len(jobs) == MOST_JOBS_IN_A_RUN else []


def finish(connection: Connection, guid: str) -> None:
    _UPDATE.change(connection, {"which": guid, "state": "done", "payload": None, "error": ""})


def put_back(connection: Connection, job: Job, *, parked: bool = False) -> None:
    values = {name: getattr(job, name) for name in ("run_at", "attempts", "error", "priority")}
    _UPDATE.change(connection, values | {"which": job.guid, "state": "parked" if parked else "waiting"})


def parked(connection: Connection) -> list[Job]:
    return fetch(connection, Job, select(inbox).where(IS_PARKED).order_by(inbox.c.run_at.desc()))


def parked_of(connection: Connection, key: str) -> list[Job]:
    return fetch(connection, Job, _PARKED_OF_KEY, key=key)


def failing(connection: Connection) -> list[Job]:
    """The jobs that have failed and will be tried again."""
    return sorted(fetch(connection, Job, _FAILING), key=lambda job: job.received_at)


def schedule(connection: Connection) -> list[tuple[str, int, float]]:
    """The key, installation and time of everything that waits."""
    waiting = select(inbox.c.key, inbox.c.installation_id, inbox.c.run_at).where(IS_WAITING).order_by(inbox.c.id)
    return [(key, installation_id, run_at.timestamp()) for key, installation_id, run_at in connection.execute(waiting)]


def backlog(connection: Connection, installation_id: int, now: datetime, most: int) -> int:
    """How many of an installation's jobs are due, counting no further than `most`."""
    jobs = select(inbox.c.id).where(IS_WAITING, inbox.c.installation_id == installation_id, inbox.c.run_at <= now)
    return connection.execute(select(func.count()).select_from(jobs.limit(most).subquery())).scalar_one()


def known(connection: Connection, guids: list[str]) -> set[str]:
    batches = (guids[start : start + 500] for start in range(0, len(guids), 500))
    return {
        guid for batch in batches for guid in connection.scalars(select(inbox.c.guid).where(inbox.c.guid.in_(batch)))
    }


def mark(connection: Connection, guid: str, now: datetime, key: str = "") -> bool:
    """Remembers a GUID that stands for no work, or returns False if it is known."""
    job = Job(guid=guid, key=key, installation_id=0, event="", payload=b"", received_at=now, run_at=now)
    if is_new := add(connection, job):
        finish(connection, guid)
    return is_new


def last_done(connection: Connection, key: str) -> datetime | None:
    """When the latest finished job of a key was due."""
    done = select(inbox.c.run_at).where(inbox.c.key == key, inbox.c.state == word("done"))
    return next(iter(connection.scalars(done.order_by(inbox.c.id.desc()).limit(1))), None)


def unfinished_since(connection: Connection, keys: list[str]) -> datetime | None:
    """When the oldest waiting or parked job with one of these keys was received."""
    values = {f"key{place}": key for place, key in enumerate(keys)}
    return min((row["received_at"] for row in _unfinished(len(keys)).rows(connection, values)), default=None)


@cache
def _unfinished(keys: int) -> Prepared:
    own = select(inbox.c.received_at).where(inbox.c.key.in_([bindparam(f"key{place}") for place in range(keys)]))
    return Prepared(union_all(own.where(IS_WAITING), own.where(IS_PARKED)))


def waiting_after(connection: Connection, moment: datetime) -> list[Job]:
    return fetch(connection, Job, select(inbox).where(IS_WAITING, inbox.c.run_at > moment))


def forget_own_jobs_after(connection: Connection, moment: datetime) -> None:
    """Erases the finished jobs that were due after this moment, except deliveries, whose GUIDs have no colon."""
    is_done = inbox.c.state == word("done")
    connection.execute(inbox.delete().where(is_done, inbox.c.run_at > moment, inbox.c.guid.contains(":")))


def keys_waiting(connection: Connection, prefix: str) -> set[str]:
    return set(connection.scalars(select(inbox.c.key).where(IS_WAITING, inbox.c.key.startswith(prefix))))


def guids_waiting(connection: Connection, key_prefix: str) -> set[str]:
    return set(connection.scalars(select(inbox.c.guid).where(IS_WAITING, inbox.c.key.startswith(key_prefix))))


def repositories_with_threads(connection: Connection, installation_id: int, now: datetime) -> dict[int, bool]:
    """The ids of the repositories with a thread's job due within five minutes, each with whether one is due already."""
    own = inbox.c.installation_id == installation_id, inbox.c.key.startswith("thread:"), inbox.c.attempts == 0
    soon = select(inbox.c.key, inbox.c.run_at).where(IS_WAITING, *own, inbox.c.run_at <= now + timedelta(minutes=5))
    found: dict[int, bool] = {}
    for key, run_at in connection.execute(soon.limit(1000)):
        repository_id = int(key.split(":")[1])
        found[repository_id] = found.get(repository_id, False) or run_at <= now
    return found


def prune(connection: Connection, now: datetime) -> None:
    done = (inbox.c.state == word("done")) & (inbox.c.run_at < now - REMEMBERED_FOR)
    connection.execute(inbox.delete().where(done | IS_PARKED & (inbox.c.run_at < now - PARKED_FOR)))
