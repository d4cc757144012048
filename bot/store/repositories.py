"""The repositories that Usher is installed on, and those whose history was imported ahead of that."""

from datetime import datetime

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from bot.records.progress import ENOUGH_HISTORY, Progress
from bot.store.prepared import Prepared
from bot.store.sql import Lock, advisory_lock, fetch
from bot.store.tables import asks, changes, histories, inbox, installations, repositories, threads

_WITH_ID = select(repositories).where(repositories.c.id == bindparam("id"))
_BY_ID, _LOCKED = Prepared(_WITH_ID), Prepared(_WITH_ID.with_for_update())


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
    epoch: int = 0  # changes when the history is altered, and not only added to
    progress: Progress = msgspec.field(default_factory=Progress)
    good_config: dict[str, str] = {}
    notices: dict[str, str] = {}  # what needs a maintainer's attention, by subject

    @property
    def lacks_history(self) -> bool:
        """Whether its first import has yet to read enough to choose reviewers by."""
        return not self.progress.caught_up_to and self.progress.read < ENOUGH_HISTORY

    @property
    def installed_at(self) -> datetime | None:
        """When Usher was installed here, or None if the history was only imported."""
        return self.since if self.id > 0 else None


def every(connection: Connection, *conditions: ColumnElement[bool]) -> list[StoredRepository]:
    wanted = select(repositories).where(*conditions).order_by(repositories.c.full_name, repositories.c.since)
    return fetch(connection, StoredRepository, wanted)


def by_id(connection: Connection, repository_id: int) -> StoredRepository | None:
    return next(iter(fetch(connection, StoredRepository, _BY_ID, id=repository_id)), None)


def locked(connection: Connection, repository_id: int) -> StoredRepository | None:
    """The repository, which no other transaction can change until this one ends."""
    return next(iter(fetch(connection, StoredRepository, _LOCKED, id=repository_id)), None)


def by_name(connection: Connection, full_name: str) -> StoredRepository | None:
    return next(reversed(every(connection, _is_named(full_name))), None)


def of_installation(connection: Connection, installation_id: int) -> list[StoredRepository]:
    return every(connection, repositories.c.installation_id == installation_id)


def add(connection: Connection, repository: StoredRepository) -> StoredRepository:
    """Adds a repository unless this installation has it already. Data from an earlier installation is erased.

    History that was imported under the repository's name is moved to it.
    """
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    known = by_id(connection, repository.id)
    if known and known.installation_id == repository.installation_id:
        return known
    erase(connection, repository.id)
    # Some process may still cache a history from an erased row of this repository, so start above any epoch it had.
    repository = msgspec.structs.replace(repository, epoch=int(repository.since.timestamp() * 1e6))
    for imported in every(connection, repositories.c.id < 0, _is_named(repository.full_name)):
        own = changes.update().where(changes.c.repository_id == imported.id)
        connection.execute(own.values(repository_id=repository.id, revision=0))
        erase(connection, imported.id)
    connection.execute(repositories.insert(), msgspec.structs.asdict(repository))
    return repository


def named_for_import(connection: Connection, full_name: str, now: datetime) -> StoredRepository:
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    unused = min(connection.scalar(select(func.min(repositories.c.id))) or 0, 0) - 1
    new = StoredRepository(id=unused, installation_id=0, account_id=0, full_name=full_name, private=True, since=now)
    return by_name(connection, full_name) or add(connection, new)


def update(connection: Connection, repository_id: int, /, **values: object) -> None:
    connection.execute(repositories.update().where(repositories.c.id == repository_id).values(values))


def new_epoch(connection: Connection, repository_id: int) -> None:
    """Erases what has been learned from the changes, and makes every process learn them again."""
    update(connection, repository_id, epoch=repositories.c.epoch + 1)
    connection.execute(histories.delete().where(histories.c.repository_id == repository_id))


def set_notice(connection: Connection, repository_id: int, subject: str, text: str | None) -> None:
    if repository := locked(connection, repository_id):
        notices = {key: value for key, value in (repository.notices | {subject: text}).items() if value}
        update(connection, repository_id, notices=notices)


def take_from(connection: Connection, installation_id: int, repository_id: int) -> None:
    """Erases a repository, unless it has passed to another installation, which may be happening in another process."""
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    if (known := by_id(connection, repository_id)) and known.installation_id == installation_id:
        erase(connection, repository_id)


def erase(connection: Connection, repository_id: int) -> None:
    """Erases a repository and its data. People's preferences stay, since they belong to the account."""
    connection.execute(repositories.delete().where(repositories.c.id == repository_id))
    for table in (changes, histories, threads, asks):
        connection.execute(table.delete().where(table.c.repository_id == repository_id))
    connection.execute(
        inbox.delete().where(inbox.c.event == "timer", inbox.c.key.startswith(f"thread:{repository_id}:"))
    )


def prune(connection: Connection) -> None:
    """Erases what a job that was under way wrote after its repository had been erased."""
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    for repository_id in connection.scalars(select(threads.c.repository_id).except_(select(repositories.c.id))).all():
        erase(connection, repository_id)
    connection.execute(installations.delete().where(installations.c.id.not_in(select(repositories.c.installation_id))))


def _is_named(full_name: str) -> ColumnElement[bool]:
    return func.lower(repositories.c.full_name) == full_name.lower()
