"""A statement that is run often. On SQLite, SQLAlchemy's work for each run costs several times the query itself."""

import sqlite3
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, CursorResult, Dialect
from sqlalchemy.exc import DBAPIError

Row = dict[str, Any]
Convert = Callable[[Any], Any] | None


class _Compiled(NamedTuple):
    sql: str
    parameters: list[tuple[str, Any, Convert]]  # name, default from the statement, and converter


class Prepared:
    """A statement that is compiled once and handed straight to SQLite. It cannot take a list as a value."""

    def __init__(self, statement: Any) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}  # by the names of the values
        self._columns: list[tuple[str, Convert]] = []

    def rows(self, connection: Connection, values: Row) -> list[Row]:
        if connection.dialect.name != "sqlite":
            return as_dicts(connection.execute(self._statement, values))
        self._columns = self._columns or [
            (str(column.name), column.type.result_processor(connection.dialect, None))
            for column in self._statement.selected_columns
        ]
        return [
            {
                name: convert(value) if convert else value
                for (name, convert), value in zip(self._columns, row, strict=True)
            }
            for row in self._run(connection, [values])[0]
        ]

    def change(self, connection: Connection, values: Row | list[Row]) -> int:
        """Runs the statement for each set of values, and returns how many rows it changed."""
        if connection.dialect.name != "sqlite":
            return connection.execute(self._statement, values).rowcount
        return self._run(connection, values if isinstance(values, list) else [values])[1]

    def _run(self, connection: Connection, values: list[Row]) -> tuple[list[Any], int]:
        sql, parameters = self._compiled.get(tuple(values[0])) or self._compile(connection.dialect, values[0])
        rows = [
            [convert(each.get(n, own)) if convert else each.get(n, own) for n, own, convert in parameters]
            for each in values
        ]
        cursor = connection.connection.cursor()
        try:
            cursor.execute(sql, rows[0]) if len(rows) == 1 else cursor.executemany(sql, rows)
            return list(cursor.fetchall()), cursor.rowcount
        except sqlite3.Error as error:
            raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error

    def _compile(self, dialect: Dialect, names: Iterable[str]) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(names))
        binds = [(name, compiled.binds[name]) for name in compiled.positiontup]
        parameters = [(name, bind.value, bind.type.bind_processor(dialect)) for name, bind in binds]
        self._compiled[tuple(names)] = _Compiled(str(compiled), parameters)
        return self._compiled[tuple(names)]


def as_dicts(result: CursorResult[Any]) -> list[Row]:
    names = list(map(str, result.keys()))  # msgspec takes no subclass of str
    return [dict(zip(names, row, strict=True)) for row in result.all()]
