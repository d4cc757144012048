"""procrastinate's bookkeeping of jobs, made to outlast a database outage and a worker wrongly presumed dead."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any

from procrastinate.exceptions import ConnectorException, UniqueViolation
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from sqlalchemy import Connection, text

from bot.store.sql import Lock, advisory_lock

# The notification starts the key's next job now, and not at the next poll.
_FINISH = """WITH ended AS (DELETE FROM procrastinate_jobs WHERE id = %(id)s AND worker_id = %(worker)s RETURNING lock)
             SELECT pg_notify('procrastinate_any_queue_v1',
                              json_build_object('type', 'job_inserted', 'job_id', id)::text)
             FROM procrastinate_jobs JOIN ended USING (lock) WHERE status = 'todo' LIMIT 1"""
_HAND_BACK = "UPDATE procrastinate_jobs SET status = 'todo' WHERE id = %(id)s AND worker_id = %(worker)s"


class PatientJobManager(JobManager):
    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        try:
            return await super().fetch_job(queues, worker_id)
        except UniqueViolation:  # another worker took a job with the same key in the same instant
            return None

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """Records a job's end, retrying through an outage, since the key stays locked until then.

        A job that another worker has taken over is left to that worker.
        """
        sql = _FINISH if status == Status.SUCCEEDED else _HAND_BACK
        await _patiently(partial(self.connector.execute_query_async, sql, id=job.id, worker=job.worker_id))

    # procrastinate's worker keeps running if its heartbeat or its listener dies. It would then be presumed dead, or be
    # slow to find jobs for good, so both are retried.

    async def update_heartbeat(self, worker_id: int) -> None:
        await _patiently(partial(super().update_heartbeat, worker_id))

    async def listen_for_jobs(self, **options: Any) -> None:
        await _patiently(partial(super().listen_for_jobs, **options))


def free_abandoned_jobs(connection: Connection, presumed_dead: float) -> None:
    """Hands back the jobs of dead workers. The library's way takes two steps, and could free one job twice."""
    advisory_lock(connection, Lock.TAKING_OVER)
    # The database's start counts as a heartbeat, since no worker could send one while it was down.
    sql = """UPDATE procrastinate_jobs AS job SET status = 'todo' WHERE status = 'doing' AND NOT EXISTS (
                 SELECT 1 FROM procrastinate_workers AS worker WHERE worker.id = job.worker_id
                 AND greatest(last_heartbeat, pg_postmaster_start_time()) > now() - make_interval(secs => :seconds))"""
    connection.execute(text(sql), {"seconds": presumed_dead})


async def _patiently(call: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            return await call()
        except ConnectorException:
            await asyncio.sleep(1)
