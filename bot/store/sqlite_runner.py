"""The runner for SQLite: tasks in this one process, resumed from the inbox at start."""

import asyncio
import fcntl
import heapq
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO

from sqlalchemy import Connection

from bot.clock import Clock
from bot.errors import BadInput
from bot.store import inbox
from bot.store.database import SQLiteDatabase
from bot.store.inbox import Job
from bot.store.runner import SECONDS_TO_STOP, Runner, Work

MOST_AT_ONCE = 48
MOST_FOR_AN_INSTALLATION = 8
# No sleep lasts more seconds than this, because the wall clock may be set while we sleep.
_LONGEST_SLEEP = 60


class SQLiteRunner(Runner):
    def __init__(self, database: SQLiteDatabase, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._work: Work | None = None
        self._lock: IO[str] | None = None
        self._alarm: asyncio.TimerHandle | None = None
        self._timers: list[tuple[float, int, str]] = []
        # These are the keys that are due, by installation, in the order in which they became due.
        self._ready: dict[int, dict[str, None]] = {}
        self._running: dict[str, asyncio.Task[None]] = {}
        self._shares: Counter[int] = Counter()
        self._is_starting = False

    def schedule(self, connection: Connection, job: Job) -> None:
        self._database.after_commit.append(partial(self._add, job.key, job.installation_id, job.run_at.timestamp()))

    async def start(self, work: Work) -> None:
        self._lock = _lock(f"{self._database.engine.url.database}")
        for key, installation_id, at in await self._database.read(inbox.schedule):
            self._add(key, installation_id, at)
        self._work = work
        self._advance()

    async def stop(self) -> None:
        self._work = None
        if self._alarm:
            self._alarm.cancel()
        if self._running:
            _, late = await asyncio.wait(self._running.values(), timeout=SECONDS_TO_STOP)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        if self._lock:
            self._lock.close()

    def is_working(self) -> bool:
        return self._work is not None

    async def settle(self) -> None:
        """Wait until nothing is due. With `next_timer`, this lets a manual clock drive the runner."""
        self._advance()
        while self._running:
            await asyncio.wait(self._running.values())

    def next_timer(self) -> datetime | None:
        return datetime.fromtimestamp(self._timers[0][0], UTC) if self._timers else None

    def _add(self, key: str, installation_id: int, at: float) -> None:
        if at <= self._clock.now().timestamp():
            self._ready.setdefault(installation_id, {})[key] = None
            self._start_ready()
        else:
            heapq.heappush(self._timers, (at, installation_id, key))
            self._advance()

    def _advance(self) -> None:
        if not self._work:
            return
        now = self._clock.now().timestamp()
        while self._timers and self._timers[0][0] <= now:
            _, installation_id, key = heapq.heappop(self._timers)
            self._ready.setdefault(installation_id, {})[key] = None
        if self._alarm:
            self._alarm.cancel()
        if self._timers:
            seconds = min(self._timers[0][0] - now, _LONGEST_SLEEP)
            self._alarm = asyncio.get_running_loop().call_later(seconds, self._advance)
        self._start_ready()

    def _start_ready(self) -> None:
        """Starts one run, and the next only in the next pass of the event loop.

        While the processor is the limit, few runs are then under way at once, so an urgent one shares it with few.
        """
        if self._is_starting or not self._work or len(self._running) >= MOST_AT_ONCE:
            return
        if first_in_line := self._next_key():
            installation_id, key = first_in_line
            self._is_starting = True
            self._shares[installation_id] += 1
            self._running[key] = asyncio.create_task(self._run(self._work, installation_id, key))

    def _next_key(self) -> tuple[int, str] | None:
        """Takes the next key to run out of the line, and returns it with its installation's id.

        The installation with the fewest runs under way comes first, and among equals the one with the shortest backlog.
        """
        for installation_id in sorted(self._ready, key=lambda each: (self._shares[each], len(self._ready[each]))):
            keys = self._ready[installation_id]
            if self._shares[installation_id] >= MOST_FOR_AN_INSTALLATION:
                continue
            if key := next((key for key in keys if key not in self._running), None):
                del keys[key]
                if not keys:
                    del self._ready[installation_id]
                return installation_id, key
        return None

    async def _run(self, work: Work, installation_id: int, key: str) -> None:
        self._is_starting = False
        self._start_ready()
        try:
            await work(key, self._clock.now())
        finally:
            del self._running[key]
            self._shares[installation_id] -= 1
            self._start_ready()


def _lock(database_file: str) -> IO[str]:
    """Takes the lock that lets only one process serve from this database.

    It is held until the returned file is closed, which the system does for a killed process.
    """
    lock = Path(f"{Path(database_file).resolve()}.lock").open("w")  # noqa: SIM115
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise BadInput(
            f"{database_file}: another Usher is serving from this SQLite file. Stop it, or use PostgreSQL for several"
        ) from None
    return lock
