"""Running SQL that reads the same on SQLite and PostgreSQL. Times are stored as seconds since 1970."""

import re
from datetime import datetime
from enum import IntEnum
from functools import cache
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection, CursorResult, TextClause, bindparam, text

Record = TypeVar("Record")


class Turn(IntEnum):
    """Subjects for `take_turn`. The positive ones are installations' ids."""

    MIGRATING = -1
    ADDING_A_REPOSITORY = -2
    TAKING_OVER = -3


@cache
def _statement(sql: str) -> TextClause:
    return text(sql).bindparams(*(bindparam(name, expanding=True) for name in set(re.findall(r"IN :(\w+)", sql))))


def _stored(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _storable(value) for name, value in values.items()}


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL's text cannot hold it
    if isinstance(value, list):
        return [_storable(each) for each in value] or [None]  # PostgreSQL would take an empty list for integers
    return value.timestamp() if isinstance(value, datetime) else value


def run(connection: Connection, sql: str, /, **values: Any) -> "CursorResult[*tuple[Any, ...]]":
    return connection.execute(_statement(sql), _stored(values))


def run_many(connection: Connection, sql: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        connection.execute(_statement(sql), [_stored(row) for row in rows])


def fetch(connection: Connection, kind: type[Record], sql: str, /, **values: Any) -> list[Record]:
    result = run(connection, sql, **values)
    names = list(result.keys())
    return [msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False) for row in result.all()]


def take_turn(connection: Connection, subject: int) -> None:
    """Wait for other transactions that took a turn on this subject. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        run(connection, "SELECT pg_advisory_xact_lock(CAST(:subject AS BIGINT))", subject=int(subject))
