"""Which version the tables are at, and migrating them. A migration's file name starts with its revision."""

from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, inspect, select

from bot.errors import BadInput
from bot.store.sql import Lock, advisory_lock
from bot.store.tables import versions

_MIGRATIONS = Path(__file__).with_name("migrations")


def state_of_tables(connection: Connection) -> Literal["current", "older", "newer"]:
    """Whether the tables match this version of Usher. It avoids Alembic, whose import is slow."""
    known = sorted(file.name.partition("_")[0] for file in _MIGRATIONS.glob("versions/[0-9]*.py"))
    has_tables = inspect(connection).has_table("usher_version")
    version = connection.scalar(select(versions)) if has_tables else None
    if version == known[-1]:
        return "current"
    return "older" if version in (None, *known) else "newer"


def upgrade(connection: Connection) -> None:
    advisory_lock(connection, Lock.MIGRATING)
    state = state_of_tables(connection)
    if state == "newer":
        raise BadInput("DATABASE_URL: a newer Usher has migrated this database. Upgrade this one")
    if state == "older":
        from alembic import command, config

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
