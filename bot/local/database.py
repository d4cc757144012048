"""The database, as commands that run to completion use it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection

from bot.environment import read_environment
from bot.errors import BadInput
from bot.history.accounts import under_latest_logins
from bot.history.change import Change
from bot.store import changes as stored_changes
from bot.store import preferences, repositories
from bot.store.database import Database, open_database
from bot.store.preferences import AWAY_UNTIL, OPTED_OUT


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


def checked_name(repo: str) -> str:
    if not re.fullmatch(r"[\w-]+/[\w.-]+", repo, re.ASCII):
        raise BadInput(f"{repo}: expected a repository as OWNER/NAME")
    return repo


def load_history(repo: str) -> list[Change]:
    """The stored history of OWNER/NAME, oldest merge first."""
    with migrated_database(create=False) as database, database.engine.connect() as connection:
        repository = repositories.by_name(connection, checked_name(repo))
        if not repository:
            raise BadInput(f"{repo}: not in the database. `usher import` adds it")
        return under_latest_logins(stored_changes.load(connection, repository.id))


def unwilling_people(repo: str) -> set[str]:
    """Those who have opted out or are away: their logins, and what the history calls them, in lower case."""
    with migrated_database(create=False) as database, database.engine.connect() as connection:
        # A history that was imported ahead of its installation has no account yet, but its owner may be known.
        owner, now = f"{repo.partition('/')[0].lower()}/", datetime.now(UTC)
        accounts = {
            each.account_id for each in repositories.every(connection) if each.full_name.lower().startswith(owner)
        }
        said = [
            each for account in accounts for each in preferences.named(connection, account, [OPTED_OUT, AWAY_UNTIL])
        ]
    logins = {each.person_id: each.login for each in said if each.rules_out_pings(now)}
    history = load_history(repo) if logins else []
    names = {name for change in history for name, account in change.ids.items() if account in logins}
    return {name.lower() for name in (*logins.values(), *names)}


def save_history(repo: str, changes: Iterable[Change], *, from_github: bool = False) -> int:
    """Add changes in one transaction. Returns how many were new or different."""
    name, read = checked_name(repo), list(changes)  # read first: a running server waits for the transaction

    def save(connection: Connection) -> int:
        repository = repositories.named_for_import(connection, name, datetime.now(UTC))
        return stored_changes.save(connection, repository.id, read, from_github=from_github)

    with migrated_database() as database:
        return database.transact(save)
