"""The inbox: deliveries, timers and background work, kept until they are done and remembered for a while after."""

from datetime import datetime, timedelta

import msgspec
from sqlalchemy import Connection

from bot.store.sql import fetch, run

REMEMBERED_FOR = timedelta(days=8)  # GitHub Enterprise can redeliver for seven
PARKED_FOR = timedelta(days=30)
MOST_JOBS_IN_A_RUN = 100

_JOB = "guid, key, installation_id, event, payload, received_at, run_at, attempts, error, priority"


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
    priority: int = 0  # of the write that it is waiting to make, if any


def add(connection: Connection, job: Job) -> bool:
    """False if its GUID is known."""
    sql = f"""INSERT INTO inbox ({_JOB}, state)
              VALUES (:guid, :key, :installation_id, :event, :payload, :received_at, :run_at, :attempts, :error,
                      :priority, 'waiting')
              ON CONFLICT (guid) DO NOTHING"""
    return run(connection, sql, **msgspec.structs.asdict(job)).rowcount == 1


def due(connection: Connection, key: str, now: datetime) -> list[Job]:
    sql = f"""SELECT {_JOB} FROM inbox WHERE key = :key AND state = 'waiting' AND run_at <= :now
              ORDER BY id LIMIT {MOST_JOBS_IN_A_RUN}"""
    return fetch(connection, Job, sql, key=key, now=now)


def failed_for(connection: Connection, key: str, now: datetime) -> list[Job]:
    """The key's jobs that have failed and are not due again yet."""
    sql = f"""SELECT {_JOB} FROM inbox WHERE key = :key AND state = 'waiting' AND run_at > :now AND attempts > 0
              ORDER BY id LIMIT {MOST_JOBS_IN_A_RUN}"""
    return fetch(connection, Job, sql, key=key, now=now)


def finish(connection: Connection, guid: str) -> None:
    run(connection, "UPDATE inbox SET state = 'done', payload = NULL, error = '' WHERE guid = :guid", guid=guid)


def put_back(connection: Connection, job: Job, *, parked: bool = False) -> None:
    sql = """UPDATE inbox SET state = :state, run_at = :run_at, attempts = :attempts, error = :error,
                 priority = :priority
             WHERE guid = :guid AND state <> 'done'"""
    run(connection, sql, state="parked" if parked else "waiting", **msgspec.structs.asdict(job))


def parked(connection: Connection) -> list[Job]:
    return fetch(connection, Job, f"SELECT {_JOB} FROM inbox WHERE state = 'parked' ORDER BY run_at DESC")


def failing(connection: Connection) -> list[Job]:
    """Those that have failed and will be tried again."""
    return fetch(connection, Job, f"SELECT {_JOB} FROM inbox WHERE state = 'waiting' AND attempts > 0 ORDER BY id")


def schedule(connection: Connection) -> list[tuple[str, int, float]]:
    """The key, installation and time of everything that waits."""
    sql = "SELECT key, installation_id, run_at FROM inbox WHERE state = 'waiting' ORDER BY id"
    return [(key, installation_id, run_at) for key, installation_id, run_at in run(connection, sql)]


def backlog(connection: Connection, installation_id: int, now: datetime, most: int) -> int:
    sql = """SELECT count(*) FROM (SELECT 1 FROM inbox WHERE state = 'waiting' AND installation_id = :installation_id
             AND run_at <= :now LIMIT :most) AS some_of_it"""
    return int(run(connection, sql, installation_id=installation_id, now=now, most=most).scalar_one())


def known(connection: Connection, guids: list[str]) -> set[str]:
    sql, batches = "SELECT guid FROM inbox WHERE guid IN :guids", range(0, len(guids), 500)
    return {guid for start in batches for guid in run(connection, sql, guids=guids[start : start + 500]).scalars()}


def mark(connection: Connection, guid: str, now: datetime) -> bool:
    """Remember a GUID that stands for no work. False if it is known."""
    job = Job(guid=guid, key="", installation_id=0, event="", payload=b"", received_at=now, run_at=now)
    if is_new := add(connection, job):
        finish(connection, guid)
    return is_new


def keys_waiting(connection: Connection, prefix: str) -> set[str]:
    sql = "SELECT key FROM inbox WHERE state = 'waiting' AND key LIKE :start"
    return set(run(connection, sql, start=f"{prefix}%").scalars())


def prune(connection: Connection, now: datetime) -> None:
    sql = "DELETE FROM inbox WHERE state = 'done' AND run_at < :done OR state = 'parked' AND run_at < :parked"
    run(connection, sql, done=now - REMEMBERED_FOR, parked=now - PARKED_FOR)
