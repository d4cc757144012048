"""What the queries share, on SQLite and PostgreSQL alike.

The statements that every delivery runs are `Prepared`: building one takes longer than running it.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import BigInteger, ColumnElement, Connection, Executable, Table, cast, func, literal_column, select
from sqlalchemy.dialects import postgresql, sqlite

from bot.store.prepared import Prepared, as_dicts

Record = TypeVar("Record")


class Lock(IntEnum):
    """Subjects for `advisory_lock`. The positive ones are installations' and people's ids."""

    MIGRATING = -1
    ADDING_A_REPOSITORY = -2
    TAKING_OVER = -3


def fetch(
    connection: Connection, kind: type[Record], statement: Executable | Prepared, /, **values: Any
) -> list[Record]:
    if isinstance(statement, Prepared):
        rows = statement.rows(connection, values)
    else:
        rows = as_dicts(connection.execute(statement, values))
    return [msgspec.convert(row, kind) for row in rows]


def insert_new(connection: Connection, table: Table, rows: dict[str, Any] | list[dict[str, Any]]) -> bool:
    """Inserts the rows whose keys are not taken. For one row, returns whether it was new."""
    return _insert_new(connection.dialect.name, table).change(connection, rows) == 1


def upsert(
    connection: Connection,
    table: Table,
    key: tuple[str, ...],
    rows: dict[str, Any] | list[dict[str, Any]],
    only_if: Callable[[Any], ColumnElement[bool]] | None = None,
) -> bool:
    """Inserts or replaces whole rows. `only_if` is given the new row. For one row, returns whether it was written."""
    return _upsert(connection.dialect.name, table, key, only_if).change(connection, rows) == 1


def word(text: str) -> ColumnElement[str]:
    """A constant of ours as literal SQL, not as a parameter, so that the database can use a partial index."""
    return literal_column(f"'{text}'")


def advisory_lock(connection: Connection, subject: int) -> None:
    """Takes a lock until the transaction ends. On SQLite it does nothing, since there is only one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(cast(int(subject), BigInteger))))


def _insert(dialect: str, table: Table) -> Any:
    return (sqlite if dialect == "sqlite" else postgresql).insert(table).execution_options(preserve_rowcount=True)


@cache
def _insert_new(dialect: str, table: Table) -> Prepared:
    return Prepared(_insert(dialect, table).on_conflict_do_nothing())


@cache
def _upsert(dialect: str, table: Table, key: tuple[str, ...], only_if: Any) -> Prepared:
    new = (insert := _insert(dialect, table)).excluded
    others = {name: new[name] for name in table.c.keys() if name not in key}  # noqa: SIM118
    return Prepared(insert.on_conflict_do_update(index_elements=key, set_=others, where=only_if and only_if(new)))
