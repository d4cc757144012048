"""Running SQL that reads the same on SQLite and PostgreSQL. Times are stored as seconds since 1970."""

import re
from collections.abc import Callable
from datetime import datetime
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, CursorResult

Record = TypeVar("Record")


class Lock(IntEnum):
    """Subjects for `advisory_lock`. The positive ones are installations' and people's ids."""

    MIGRATING = -1
    ADDING_A_REPOSITORY = -2
    TAKING_OVER = -3


@cache
def _for_driver(sql: str, dialect: str) -> str:
    """Handing the driver its own SQL takes half the time of having SQLAlchemy compile and bind a text."""
    if dialect == "sqlite":
        return re.sub(r" IN (:\w+)", r" IN (SELECT value FROM json_each(\1))", sql)
    sql = re.sub(r" IN (:\w+)", r" = ANY(\1)", sql).replace("%", "%%")
    return re.sub(r"(?<![:\w]):(\w+)", r"%(\1)s", sql)


def _stored(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _STORED[type(value)](value) if type(value) in _STORED else value for name, value in values.items()}


def _without_nul(text: str) -> str:
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL's text cannot hold it


_STORED: dict[type, Callable[[Any], Any]] = {
    str: _without_nul,
    datetime: datetime.timestamp,
    list: lambda items: [_without_nul(each) if isinstance(each, str) else each for each in items],
}


def run(connection: Connection, sql: str, /, **values: Any) -> "CursorResult[*tuple[Any, ...]]":
    """`IN :name` takes a list of any length."""
    dialect, values = connection.dialect.name, _stored(values)
    if dialect == "sqlite" and " IN :" in sql:
        values = {name: msgspec.json.encode(v).decode() if isinstance(v, list) else v for name, v in values.items()}
    return connection.exec_driver_sql(_for_driver(sql, dialect), values)


def run_many(connection: Connection, sql: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.exec_driver_sql(_for_driver(sql, connection.dialect.name), [_stored(row) for row in rows])


def fetch(connection: Connection, kind: type[Record], sql: str, /, **values: Any) -> list[Record]:
    result = run(connection, sql, **values)
    names = list(result.keys())
    return [msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False) for row in result.all()]


def advisory_lock(connection: Connection, subject: int) -> None:
    """Wait for other transactions that took a turn on this subject. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        run(connection, "SELECT pg_advisory_xact_lock(CAST(:subject AS BIGINT))", subject=int(subject))
