"""Connections and transactions. Every query elsewhere is a plain function whose first argument is a connection."""

import asyncio
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, InterfaceError, OperationalError

from bot.errors import BadInput, without_credentials
from bot.store.schema import upgrade

P = ParamSpec("P")
T = TypeVar("T")
Query = Callable[Concatenate[Connection, P], T]

DatabaseDown = (OperationalError, InterfaceError)
# With the job queue's two connections, a process holds five. So four processes fit in a small plan's twenty.
POSTGRES_CONNECTIONS = 3
# A write may wait this long twice, for the commit before it and for its own. GitHub waits only ten seconds.
_SECONDS_FOR_A_LOCK = 4
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    # These two options detect a server that has vanished without closing the connection.
    "keepalives_idle": 15,
    "tcp_user_timeout": 30_000,
    "prepare_threshold": None,  # PgBouncer loses prepared statements
}


class Database:
    """PostgreSQL: each query takes a pooled connection in a thread."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._threads = ThreadPoolExecutor(POSTGRES_CONNECTIONS, "database")
        self._heavy_thread = ThreadPoolExecutor(1, "heavy")

    def transact(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs the query in one transaction, blocking the calling thread."""
        with self.engine.begin() as connection:
            self._begin(connection)
            return query(connection, *args, **kwargs)

    async def write(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs the query in a transaction, and returns once that is on disk."""
        return await self._in_thread(partial(self.transact, query, *args, **kwargs))

    async def read(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.read_much(query, *args, **kwargs)

    async def read_much(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs the query in a thread. Use this for a read that may take long enough to hold up the server."""
        return await self._in_thread(partial(self._read, query, *args, **kwargs))

    async def read_one_at_a_time(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a read that needs much memory. These share one thread, because a thread keeps the memory it has used."""
        work = partial(self._read, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._heavy_thread, work)

    def migrate(self) -> None:
        try:
            self.transact(upgrade)
        except DatabaseError as error:
            raise BadInput(f"DATABASE_URL: {without_credentials(str(error.orig).splitlines()[0])}") from None

    async def close(self) -> None:
        for threads in (self._threads, self._heavy_thread):
            await asyncio.to_thread(threads.shutdown)
        self.engine.dispose()

    def _read(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self.engine.connect() as connection:
            return query(connection.execution_options(isolation_level="AUTOCOMMIT"), *args, **kwargs)

    def _begin(self, connection: Connection) -> None:
        # A process that freezes, or whose machine vanishes, must not keep its locks from the others.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")

    def _in_thread(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        return asyncio.get_running_loop().run_in_executor(self._threads, work)


_Write = tuple[Callable[[Connection], Any], "asyncio.Future[Any]"]


class SQLiteDatabase(Database):
    """Statements take microseconds, so they run on the event loop. Only waiting for the disk is handed
    to a thread, and the writes that arrive meanwhile share the next commit."""

    def __init__(self, engine: Engine, is_scratch: bool) -> None:
        super().__init__(engine)
        self.after_commit: list[Callable[[], None]] = []
        self._is_scratch = is_scratch
        self._waiting: list[_Write] = []
        self._committing: asyncio.Task[None] | None = None
        self._reader: Connection | None = None
        self._writer: Connection | None = None

    async def read(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        self._reader = self._reader or self.engine.connect()
        return query(self._reader, *args, **kwargs)

    async def write(self, query: Query[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda connection: query(connection, *args, **kwargs), done))
        if not self._committing or self._committing.done():
            self._committing = asyncio.create_task(self._commit_waiting())
        return await done

    def migrate(self) -> None:
        """Migrates, and lets only the owner read the database's files, which hold private repositories' history."""
        file = Path(f"{self.engine.url.database}")
        with suppress(OSError):  # SQLite gives the clearer error
            file.touch(0o600, exist_ok=False)
        super().migrate()
        for path in (file, Path(f"{file}-wal"), Path(f"{file}-shm")):
            with suppress(OSError):
                path.chmod(0o600)

    async def close(self) -> None:
        if self._committing:
            await self._committing
        for connection in filter(None, (self._reader, self._writer)):
            connection.close()
        await super().close()

    def _begin(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    async def _commit_waiting(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            await self._commit(group)

    async def _commit(self, group: list[_Write]) -> None:
        self.after_commit.clear()
        try:
            results = await self._write_together([query for query, _ in group])
        except Exception as error:
            for write in group:
                if len(group) > 1 and not isinstance(error, DatabaseDown):
                    await self._commit([write])  # one bad write must not fail its neighbours
                elif not write[1].done():
                    write[1].set_exception(error)
            return
        for callback in self.after_commit:
            callback()
        for (_, done), result in zip(group, results, strict=True):
            if not done.done():
                done.set_result(result)

    async def _write_together(self, queries: list[Callable[[Connection], Any]]) -> list[Any]:
        if not (connection := self._writer):
            connection = self._writer = self.engine.connect()
            connection.exec_driver_sql("PRAGMA busy_timeout = 0")  # SQLite's own waiting would stop the event loop
            connection.detach()
        try:
            await self._take_lock(connection)
            results = [query(connection) for query in queries]
            if self._is_scratch:
                connection.commit()
            else:
                await self._in_thread(connection.commit)
        except Exception:
            connection.rollback()
            raise
        return results

    async def _take_lock(self, connection: Connection) -> None:
        """Begins a transaction, waiting for the write lock, which a command such as `usher import` may be holding."""
        for _ in range(100):
            with suppress(OperationalError):
                return self._begin(connection)
            await asyncio.sleep(_SECONDS_FOR_A_LOCK / 100)
        self._begin(connection)


def open_database(address: str, *, is_scratch: bool = False) -> Database:
    """Returns a database that connects on first use.

    A scratch SQLite file need not survive a crash, so its writes do not wait for the disk.
    """
    url = _parse(address)
    if url.drivername == "sqlite":
        engine = create_engine(
            url, connect_args={"isolation_level": None, "timeout": _SECONDS_FOR_A_LOCK}, hide_parameters=True
        )
        event.listen(engine, "connect", lambda connection, _record: _prepare(connection, is_scratch))
        return SQLiteDatabase(engine, is_scratch)
    return Database(
        create_engine(
            url,
            pool_size=POSTGRES_CONNECTIONS,
            max_overflow=0,
            pool_pre_ping=True,
            pool_recycle=300,
            hide_parameters=True,
            connect_args=POSTGRES_OPTIONS,
        )
    )


def _prepare(connection: sqlite3.Connection, is_scratch: bool) -> None:
    # secure_delete: what is erased must not linger in free pages.
    pragmas = f"PRAGMA journal_mode=WAL; PRAGMA synchronous={'OFF' if is_scratch else 'FULL'}; PRAGMA secure_delete=ON"
    # When processes put a new file into WAL mode together, SQLite fails the losers at once instead of waiting.
    deadline = time.monotonic() + _SECONDS_FOR_A_LOCK
    while True:
        try:
            connection.executescript(pragmas)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _parse(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if "@" in (url.host or ""):  # the driver's error would quote the end of the password as the host
        raise BadInput("DATABASE_URL: write an @ in the password as %40")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise BadInput("DATABASE_URL: expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")
