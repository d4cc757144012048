"""The long-lived parts of one process, put together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import msgspec

from bot.clock import Clock
from bot.config.loading import Config, Source, load_config
from bot.dispatch.caches import Caches
from bot.dispatch.feature import Feature, schema_of
from bot.environment import Environment
from bot.github.app import GitHubApp
from bot.github.payloads import Payload
from bot.github.transport import Reply, Transport
from bot.jobs.histories import Histories
from bot.metrics import GITHUB_REQUESTS
from bot.store.database import Database, SQLiteDatabase, open_database
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository
from bot.store.runner import Runner

A_CHECK_HOLDS_FOR = timedelta(seconds=10)  # GitHub itself waits this long before it counts a delivery as failed


@dataclass
class Listening:
    """What this process knows about gaps in its deliveries, and about its clock."""

    # This is when gaps were last checked for. It is reset to None if a delivery may have been missed since.
    checked_at: datetime | None = None
    checks_every: timedelta | None = None  # None where no rounds of upkeep run, as in a replay
    latest_time: datetime | None = None  # the clock's time when it was last checked
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def is_sure(self, now: datetime) -> bool:
        """Whether the last check for gaps still holds."""
        return bool(self.checked_at and (not self.checks_every or now < self.checked_at + A_CHECK_HOLDS_FOR))


@dataclass(frozen=True)
class Services:
    environment: Environment
    features: tuple[Feature, ...]
    clock: Clock
    database: Database
    runner: Runner
    github: GitHubApp
    histories: Histories
    caches: Caches
    dry_run: bool
    record_to: Path | None
    sees_conflicts: bool = False  # True in a replay, where a conflict can only come with a delivery.
    listening: Listening = field(default_factory=Listening)

    def stored_config(self, repository: StoredRepository | None) -> Config:
        """The repository's config as it was last read from GitHub."""
        sources = [Source(*each) for each in repository.good_config.items()] if repository else []
        return load_config(sources, {}, schema_of(self.features))

    def job(
        self, guid: str, key: str, event: str, payload: Payload, installation_id: int, at: datetime | None = None
    ) -> Job:
        now = self.clock.now()
        content = msgspec.json.encode(payload)
        return Job(
            guid=guid,
            key=key,
            installation_id=installation_id,
            event=event,
            payload=content,
            received_at=now,
            run_at=at or now,
        )


def thread_key(repository_id: int, number: int) -> str:
    return f"thread:{repository_id}:{number}"


@asynccontextmanager
async def open_services(
    environment: Environment,
    features: Iterable[Feature],
    transport: Transport,
    sign_jwt: Callable[[], str],
    *,
    clock: Clock | None = None,
    dry_run: bool = False,
    record_to: Path | None = None,
    is_scratch: bool = False,
) -> AsyncIterator[Services]:
    """Opens and migrates the database. No work runs until `start_working`."""
    clock = clock or Clock()
    database = open_database(environment.database_url, is_scratch=is_scratch)
    runner = _runner(database, clock)
    histories = Histories(database)
    github = GitHubApp(_counted(transport), environment.gh_api_url, clock, sign_jwt)
    try:
        database.migrate()
        yield Services(
            environment, tuple(features), clock, database, runner, github, histories, Caches(clock), dry_run, record_to
        )
    finally:
        await runner.stop()
        await database.close()


def _counted(transport: Transport) -> Transport:
    async def request(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        reply = await transport(method, url, headers, body)
        GITHUB_REQUESTS.labels(reply[0]).inc()
        return reply

    return request


def _runner(database: Database, clock: Clock) -> Runner:
    if isinstance(database, SQLiteDatabase):
        from bot.store.sqlite_runner import SQLiteRunner

        return SQLiteRunner(database, clock)
    from bot.store.postgres_runner import PostgresRunner

    return PostgresRunner(database, clock)
