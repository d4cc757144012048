"""The database, as commands that run to completion use it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from bot.environment import read_environment
from bot.errors import BadInput
from bot.history.change import Change
from bot.history.people import with_people_settled
from bot.local.repository_names import checked_name
from bot.reviewers.history import History
from bot.reviewers.stored_facts import StoredFacts
from bot.store import changes as stored_changes
from bot.store import histories, repositories
from bot.store.choosing import stored_facts
from bot.store.database import Database, open_database
from bot.store.repositories import StoredRepository


@contextmanager
def migrated_database(*, create: bool = True) -> Iterator[Database]:
    database = open_database(read_environment().database_url)
    url = database.engine.url
    if not create and url.drivername == "sqlite" and not Path(f"{url.database}").exists():
        raise BadInput(f"{url.database}: there is no such database. Set DATABASE_URL, or import a history first")
    try:
        database.migrate()
        yield database
    finally:
        database.engine.dispose()


def load_changes(repo: str) -> list[Change]:
    """The stored history of OWNER/NAME, oldest merge first."""
    with migrated_database(create=False) as database, database.engine.connect() as connection:
        return with_people_settled(stored_changes.load(connection, _repository(connection, repo).id))


def learned_history(repo: str) -> History:
    with migrated_database(create=False) as database, database.engine.connect() as connection:
        repository = _repository(connection, repo)
        learned = histories.load(connection, repository)
        if not learned or learned.revision < repository.revision:
            learned = histories.learn(connection, repository)
        return learned.history


def load_facts(repo: str) -> StoredFacts:
    with migrated_database(create=False) as database, database.engine.connect() as connection:
        return stored_facts(connection, _repository(connection, repo), datetime.now(UTC))


def save_history(repo: str, changes: Iterable[Change], *, from_github: bool = False) -> int:
    """Add changes in one transaction. Returns how many were new or different."""
    # Read the changes before the transaction starts, because a running server has to wait for the transaction.
    name, read = checked_name(repo), list(changes)

    def save(connection: Connection) -> int:
        repository = repositories.named_for_import(connection, name, datetime.now(UTC))
        return stored_changes.save(connection, repository.id, read, from_github=from_github)

    with migrated_database() as database:
        saved = database.transact(save)
        if saved:
            # Learn outside the write transaction, since learning takes too long to make the server wait for it.
            with database.engine.connect() as connection:
                repository = _repository(connection, name)
                learned = histories.learn(connection, repository)
            database.transact(histories.save, repository.id, learned)
        return saved


def _repository(connection: Connection, repo: str) -> StoredRepository:
    if not (repository := repositories.by_name(connection, checked_name(repo))):
        raise BadInput(f"{repo}: not in the database. `usher import` adds it")
    return repository
