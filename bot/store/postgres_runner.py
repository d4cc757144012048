"""The runner for PostgreSQL: procrastinate, shared by any number of processes."""

import asyncio
import contextlib
from datetime import datetime

import procrastinate
import structlog
from procrastinate.jobs import Job as QueuedJob
from procrastinate.manager import JobManager
from psycopg.conninfo import make_conninfo
from sqlalchemy import Connection

from bot.clock import Clock
from bot.store import inbox
from bot.store.database import POSTGRES_OPTIONS, Database, DatabaseDown
from bot.store.inbox import Job
from bot.store.postgres_jobs import PatientJobManager, free_abandoned_jobs
from bot.store.runner import SECONDS_TO_STOP, Runner, Work

MOST_AT_ONCE = 16
SECONDS_UNTIL_PRESUMED_DEAD = 30.0

log = structlog.get_logger()


class PostgresRunner(Runner):
    def __init__(self, database: Database, clock: Clock, presumed_dead: float = SECONDS_UNTIL_PRESUMED_DEAD) -> None:
        self._database = database
        self._clock = clock
        self._presumed_dead = presumed_dead
        # This connector is never opened, since jobs are enqueued on our own connections.
        self._enqueuer = JobManager(procrastinate.SyncPsycopgConnector())
        self._tasks: list[asyncio.Task[None]] = []
        self._is_working = False

    def schedule(self, connection: Connection, job: Job) -> None:
        self._defer(connection, job.key, job.installation_id, job.run_at, is_due=job.run_at <= self._clock.now())

    async def start(self, work: Work) -> None:
        self._tasks = [asyncio.create_task(self._keep_working(work)), asyncio.create_task(self._keep_taking_over())]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=SECONDS_TO_STOP + 1)

    def is_working(self) -> bool:
        return self._is_working

    def _defer(self, connection: Connection, key: str, installation_id: int, at: datetime, is_due: bool) -> None:
        # A waiting job holds up every later one with its lock, so what is not due yet waits without the lock.
        queued = QueuedJob(
            queue="usher",
            task_name="work" if is_due else "wake",
            lock=key if is_due else None,
            queueing_lock=None,
            scheduled_at=None if is_due else at,
            # The longer an installation's backlog, the more its new jobs give way to other installations'.
            priority=-inbox.backlog(connection, installation_id, at, most=64).bit_length() if is_due else 0,
            task_kwargs={"key": key, "installation_id": installation_id, "at": at.isoformat()},
        )
        self._enqueuer.defer_job(queued, connection=connection.connection.driver_connection)

    def _app(self, work: Work) -> procrastinate.App:
        # The URL is passed in parts. As text it would keep a space in the password, which libpq refuses.
        url = self._database.engine.url
        address = make_conninfo(**url.translate_connect_args(username="user", database="dbname"), **url.query)  # type: ignore[arg-type]
        connector = procrastinate.PsycopgConnector(
            conninfo=address,
            kwargs=POSTGRES_OPTIONS,
            min_size=1,
            max_size=1,
            max_lifetime=300,
            timeout=self._presumed_dead / 6,
            # Without this, the pool's pauses between attempts grow to minutes.
            reconnect_timeout=2,
        )
        app = procrastinate.App(connector=connector)
        app.job_manager = PatientJobManager(connector)

        @app.task(name="work")
        async def run_key(key: str, installation_id: int, at: str) -> None:
            await work(key, datetime.fromisoformat(at))

        @app.task(name="wake")
        async def wake(key: str, installation_id: int, at: str) -> None:
            await self._database.write(self._defer, key, installation_id, datetime.fromisoformat(at), is_due=True)

        return app

    async def _keep_working(self, work: Work) -> None:
        """Runs procrastinate's worker, and restarts it whenever it gives up because the database has gone away."""
        while True:
            try:
                async with self._app(work).open_async() as app:
                    self._is_working = True
                    await app.run_worker_async(
                        concurrency=MOST_AT_ONCE,
                        install_signal_handlers=False,
                        fetch_job_polling_interval=0.5,
                        shutdown_graceful_timeout=SECONDS_TO_STOP,
                        update_heartbeat_interval=self._presumed_dead / 6,
                        # This only decides when a dead worker's row is deleted. `free_abandoned_jobs` frees its jobs.
                        stalled_worker_timeout=3600,
                    )
            except Exception as error:
                log.warning("the worker lost the database", error=str(error.__cause__ or error))
            self._is_working = False
            if (task := asyncio.current_task()) and task.cancelling():
                return
            await asyncio.sleep(1)

    async def _keep_taking_over(self) -> None:
        while True:
            with contextlib.suppress(*DatabaseDown):
                await self._database.write(free_abandoned_jobs, self._presumed_dead)
            await asyncio.sleep(self._presumed_dead / 6)
