"""The repositories that Usher is installed on, and those whose history was imported ahead of that."""

from datetime import datetime

import msgspec
from sqlalchemy import Connection

from bot.store.sql import Lock, advisory_lock, fetch, run

_OWN_TABLES = ("changes", "threads", "asks")
_JSON_COLUMNS = ("progress", "good_config", "notices")


class Progress(msgspec.Struct, kw_only=True):
    """How far reading the merged pull requests has come. A pass goes from the newest back to the last pass."""

    caught_up_to: datetime | None = None
    started_at: datetime | None = None  # of the pass that is under way
    cursor: str | None = None
    read: int = 0
    page_size: int = 50


class StoredRepository(msgspec.Struct, kw_only=True):
    id: int  # negative until GitHub has shown us the repository
    installation_id: int
    account_id: int
    full_name: str
    private: bool
    since: datetime
    pruned_until: datetime | None = None  # threads opened before this may have been pruned
    suspended: bool = False
    revision: int = 0  # rises with every write to the history
    epoch: int = 0  # differs after any write that did more than add
    progress: Progress = msgspec.field(default_factory=Progress)
    good_config: dict[str, str] = {}
    notices: dict[str, str] = {}  # what a maintainer should put right, by subject


def _select(connection: Connection, where: str, **values: object) -> list[StoredRepository]:
    rows = fetch(connection, dict, f"SELECT * FROM repositories WHERE {where} ORDER BY full_name, since", **values)
    decoded = (row | {name: msgspec.json.decode(row[name]) for name in _JSON_COLUMNS} for row in rows)
    return [msgspec.convert(row, StoredRepository, strict=False) for row in decoded]


def _encoded(values: dict[str, object]) -> dict[str, object]:
    return {name: msgspec.json.encode(value) if name in _JSON_COLUMNS else value for name, value in values.items()}


def every(connection: Connection) -> list[StoredRepository]:
    return _select(connection, "TRUE")


def by_id(connection: Connection, repository_id: int) -> StoredRepository | None:
    return next(iter(_select(connection, "id = :id", id=repository_id)), None)


def by_name(connection: Connection, full_name: str) -> StoredRepository | None:
    return next(reversed(_select(connection, "lower(full_name) = :name", name=full_name.lower())), None)


def of_installation(connection: Connection, installation_id: int) -> list[StoredRepository]:
    return _select(connection, "installation_id = :id", id=installation_id)


def add(connection: Connection, repository: StoredRepository) -> StoredRepository:
    """Start afresh unless this installation has it already. History imported under its name becomes its own."""
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    known = by_id(connection, repository.id)
    if known and known.installation_id == repository.installation_id:
        return known
    erase(connection, repository.id)
    # The epoch starts where no earlier life of this repository, still in some process's cache, can have been.
    repository = msgspec.structs.replace(repository, epoch=int(repository.since.timestamp() * 1e6))
    for seed in _select(connection, "id < 0 AND lower(full_name) = :name", name=repository.full_name.lower()):
        sql = "UPDATE changes SET repository_id = :new, revision = 0 WHERE repository_id = :old"
        run(connection, sql, new=repository.id, old=seed.id)
        erase(connection, seed.id)
    row = _encoded(msgspec.structs.asdict(repository))
    run(connection, f"INSERT INTO repositories ({', '.join(row)}) VALUES (:{', :'.join(row)})", **row)
    return repository


def named_for_import(connection: Connection, full_name: str, now: datetime) -> StoredRepository:
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    lowest = run(connection, "SELECT min(id) FROM repositories").scalar() or 0
    return by_name(connection, full_name) or add(
        connection,
        StoredRepository(
            id=min(lowest, 0) - 1, installation_id=0, account_id=0, full_name=full_name, private=True, since=now
        ),
    )


def update(connection: Connection, repository_id: int, /, **values: object) -> None:
    assignments = ", ".join(f"{column} = :{column}" for column in values)
    run(connection, f"UPDATE repositories SET {assignments} WHERE id = :id", id=repository_id, **_encoded(values))


def set_notice(connection: Connection, repository_id: int, subject: str, text: str | None) -> None:
    run(connection, "UPDATE repositories SET epoch = epoch WHERE id = :id", id=repository_id)  # for the row's lock
    if repository := by_id(connection, repository_id):
        notices = {key: value for key, value in (repository.notices | {subject: text}).items() if value}
        update(connection, repository_id, notices=notices)


def take_from(connection: Connection, installation_id: int, repository_id: int) -> None:
    """Erase it, unless it has passed to another installation, as it may be doing in another process right now."""
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    if (known := by_id(connection, repository_id)) and known.installation_id == installation_id:
        erase(connection, repository_id)


def erase(connection: Connection, repository_id: int) -> None:
    """People's preferences belong to the account, and stay."""
    run(connection, "DELETE FROM repositories WHERE id = :id", id=repository_id)
    for table in _OWN_TABLES:
        run(connection, f"DELETE FROM {table} WHERE repository_id = :id", id=repository_id)


def prune(connection: Connection) -> None:
    """Erase what a job that was under way wrote after its repository had been erased."""
    sql = "SELECT DISTINCT repository_id FROM threads EXCEPT SELECT id FROM repositories"
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    for repository_id in run(connection, sql).scalars().all():
        erase(connection, repository_id)
    run(connection, "DELETE FROM installations WHERE id NOT IN (SELECT installation_id FROM repositories)")
