"""A runner's one promise: run the work for this key at or after this time, never twice at once."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from bot.store import inbox
from bot.store.inbox import Job

Work = Callable[[str, datetime], Awaitable[None]]  # given the key and the time that it was scheduled for
# Work that is still running after this long is cut off, and later resumed as after a crash.
SECONDS_TO_STOP = 3


class Runner(ABC):
    @abstractmethod
    def schedule(self, connection: Connection, job: Job) -> None:
        """Arranges for the job's key to run at the job's time. This takes effect when the transaction commits."""

    @abstractmethod
    async def start(self, work: Work) -> None: ...

    @abstractmethod
    async def stop(self) -> None: ...

    @abstractmethod
    def is_working(self) -> bool: ...

    def enqueue(self, connection: Connection, job: Job) -> bool:
        """Stores and schedules a job, or returns False if its GUID is known."""
        if is_new := inbox.add(connection, job):
            self.schedule(connection, job)
        return is_new

    def put_back(self, connection: Connection, job: Job) -> None:
        inbox.put_back(connection, job)
        self.schedule(connection, job)

    def retry_parked(self, connection: Connection, wanted: Callable[[Job], bool], now: datetime) -> int:
        jobs = list(filter(wanted, inbox.parked(connection)))
        for job in jobs:
            self.put_back(connection, replace(job, attempts=0, run_at=now))
        return len(jobs)
