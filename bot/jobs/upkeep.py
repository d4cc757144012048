"""Recovery, at start and every few minutes: pruning, catching up on merges, and having failed deliveries sent again."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from bot.clock import MOST_SKEW
from bot.github.payloads import Payload, decode_payload
from bot.github.transport import Unavailable
from bot.jobs.clock_jumps import undo_a_jump
from bot.jobs.gaps import UPKEEP, check_for_gaps
from bot.jobs.importing import IMPORT, being_imported, start_import
from bot.jobs.redelivery import request_redeliveries
from bot.jobs.services import Services
from bot.jobs.settings import plan_settings_checks
from bot.store import inbox, pacing, quotas, repositories, threads
from bot.store.database import DatabaseDown
from bot.store.inbox import Job

SECONDS_BETWEEN = 300
CATCH_UP_AFTER = timedelta(hours=6)
# At start, imports newer than this are not repeated, so that processes that start together import only once.
CATCH_UP_AT_START_AFTER = timedelta(minutes=1)
_ATTEMPTS = 4


async def start_upkeep(services: Services) -> None:
    services.listening.checks_every = timedelta(seconds=SECONDS_BETWEEN)
    await _plan(services, services.clock.now(), "start")


async def watch_the_clock(services: Services) -> None:
    """If the clock has been put back, a round of upkeep runs now, since the next was planned by the wrong time."""
    listening, now = services.listening, services.clock.now()
    has_gone_back = listening.latest_time and now < listening.latest_time - MOST_SKEW
    listening.latest_time = now
    if has_gone_back and listening.checks_every:
        listening.checked_at = None
        await _plan(services, now, "start")


async def keep_up(services: Services, jobs: list[Job]) -> None:
    """Runs one round of upkeep for all the jobs that are due. There can be several, as after several starts."""
    # Use the job's time if our clock is behind. Otherwise we would plan this same round again, it would be dropped as a
    # duplicate, and upkeep would stop.
    now = max(services.clock.now(), *(job.run_at for job in jobs))
    is_start = any(decode_payload(job.payload).action == "start" for job in jobs)
    if is_start:
        await services.database.write(undo_a_jump, services, now)
    # Rounds fall on fixed times, so that every process plans the same next round and it is stored once.
    next_round = datetime.fromtimestamp((now.timestamp() // SECONDS_BETWEEN + 1) * SECONDS_BETWEEN, UTC)
    await _plan(services, next_round, "round")
    if all(job.attempts >= _ATTEMPTS for job in jobs):
        # Stop retrying, since the next round does the same work.
        return
    if is_start:
        await services.database.write(services.runner.retry_parked, _was_parked_by_an_outage, now)
    await services.database.write(_catch_up, services, now, is_start)
    await services.database.write(plan_settings_checks, services, now)
    failures = await check_for_gaps(services)
    # GitHub has just accepted a token with our time in it. So the clock is right, and it is safe to prune by age.
    await services.database.write(_prune, now)
    if not services.dry_run:
        await request_redeliveries(services, failures)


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
            # This does not unsuspend anything by itself: the job asks GitHub whether the suspension has ended.
            payload = Payload(action="unsuspend")
            job = services.job(f"{key}:{hour}", key, "installation", payload, repository.installation_id)
            services.runner.enqueue(connection, job)
        elif is_behind and (inbox.mark(connection, f"{key}:{hour}", now) or is_start):
            start_import(connection, services, repository)
