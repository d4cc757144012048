"""Recovery, at start and every few minutes: pruning, catching up on merges, and having failed deliveries sent again."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from bot.github.payloads import Payload, decode_payload
from bot.github.transport import Unavailable
from bot.jobs.catching_up import LONG_OUTAGE, start_sweeps
from bot.jobs.importing import IMPORT, being_imported, start_import
from bot.jobs.redelivery import request_redeliveries
from bot.jobs.services import Services
from bot.jobs.settings import plan_looks
from bot.store import inbox, pacing, quotas, repositories, threads
from bot.store.database import DatabaseDown
from bot.store.inbox import Job

UPKEEP = "upkeep"
SECONDS_BETWEEN = 300
CATCH_UP_AFTER = timedelta(hours=6)
CATCH_UP_AT_START_AFTER = timedelta(minutes=1)  # so that processes that start together do it once
_ATTEMPTS = 4


async def start_upkeep(services: Services) -> None:
    await _plan(services, services.clock.now(), "start")


async def keep_up(services: Services, jobs: list[Job]) -> None:
    """Runs one round, which stands for all that are due, as after several starts."""
    # By a slow clock alone, the next round would be this one, and so the last.
    now = max(services.clock.now(), *(job.run_at for job in jobs))
    # On a grid, so that every process plans the same next round and it is stored once.
    next_round = datetime.fromtimestamp((now.timestamp() // SECONDS_BETWEEN + 1) * SECONDS_BETWEEN, UTC)
    await _plan(services, next_round, "round")
    if all(job.attempts >= _ATTEMPTS for job in jobs):
        return  # the next round will do it
    is_start = any(decode_payload(job.payload).action == "start" for job in jobs)
    if is_start:
        await services.database.write(services.runner.retry_parked, _was_parked_by_an_outage, now)
    if (last := await services.database.read(inbox.last_done, UPKEEP)) and now - last > LONG_OUTAGE:
        await services.database.write(start_sweeps, services, last - timedelta(hours=1))
    await services.database.write(_prune, now)
    await services.database.write(_catch_up, services, now, is_start)
    await services.database.write(plan_looks, services, now)
    if not services.dry_run:
        await request_redeliveries(services)


async def _plan(services: Services, at: datetime, occasion: str) -> None:
    job = services.job(f"{UPKEEP}:{occasion}:{at.timestamp()}", UPKEEP, UPKEEP, Payload(action=occasion), 0, at)
    await services.database.write(services.runner.enqueue, job)


def _was_parked_by_an_outage(job: Job) -> bool:
    return job.error.startswith(tuple(kind.__name__ for kind in (Unavailable, *DatabaseDown)))


def _prune(connection: Connection, now: datetime) -> None:
    inbox.prune(connection, now)
    pacing.prune(connection, now)
    quotas.prune(connection, now)
    threads.prune(connection, now)
    repositories.prune(connection)


def _catch_up(connection: Connection, services: Services, now: datetime, is_start: bool) -> None:
    """Starts the imports that are due. What is suspended, out of reach or failing is tried once an hour."""
    busy = being_imported(connection)
    hour, patience = f"{now:%Y%m%d%H}", CATCH_UP_AT_START_AFTER if is_start else CATCH_UP_AFTER
    for repository in repositories.every(connection):
        last, key = repository.progress.caught_up_to, f"{IMPORT}:{repository.id}"
        is_stale = not last or now - last > patience or "reach" in repository.notices
        is_behind = is_stale and repository.id > 0 and repository.id not in busy
        if repository.suspended:
            key = f"installation:{repository.installation_id}"
            payload = Payload(action="unsuspend")  # which is never taken on trust
            job = services.job(f"{key}:{hour}", key, "installation", payload, repository.installation_id)
            services.runner.enqueue(connection, job)
        elif is_behind and (inbox.mark(connection, f"{key}:{hour}", now) or is_start):
            start_import(connection, services, repository)
