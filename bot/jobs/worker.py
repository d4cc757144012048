"""Running what is due for a key, and the one retry policy: wait, back off, and in the end park."""

import asyncio
import random
from datetime import datetime, timedelta
from functools import partial

import structlog
from gidgethub import BadRequest
from msgspec.structs import replace
from sqlalchemy import Connection

from bot.dispatch.missed_events import SWEEP
from bot.errors import Later, without_credentials
from bot.github.app import Uninstalled
from bot.github.client import QueryRefused, is_final
from bot.github.payloads import ThreadPart, decode_payload
from bot.github.remote import Gone
from bot.github.transport import Unavailable
from bot.jobs.catching_up import catch_up
from bot.jobs.database_storage import NoSlot
from bot.jobs.gaps import UPKEEP
from bot.jobs.importing import IMPORT, continue_import
from bot.jobs.installations import follow_installation
from bot.jobs.recorder import record
from bot.jobs.services import Services, thread_key
from bot.jobs.settings import SETTINGS, run_settings_check
from bot.jobs.threads import run_thread
from bot.jobs.upkeep import keep_up, watch_the_clock
from bot.metrics import JOB_DELAY, JOBS
from bot.store import inbox, threads
from bot.store.database import DatabaseDown
from bot.store.inbox import Job

LONGEST_BACKOFF = 900  # seconds
ATTEMPTS = 8  # about four minutes
ATTEMPTS_IN_AN_OUTAGE = 3300  # about a month
ATTEMPTS_WHEN_GONE = 4  # GitHub's reads can lag behind its deliveries
_OUTAGES = (Unavailable, *DatabaseDown)

log = structlog.get_logger()


async def start_working(services: Services) -> None:
    await services.runner.start(partial(_work, services))


async def _work(services: Services, key: str, scheduled_for: datetime) -> None:
    """Runs what is due, and never fails: if even the outcome cannot be stored, the work is safely done again."""
    while True:
        try:
            await watch_the_clock(services)
            # Another process's clock may be a little ahead of ours.
            now = max(scheduled_for, services.clock.now())
            # A thread's failed jobs run along with those that are due, so that no decision misses their events.
            jobs = await services.database.read(inbox.due, key, now, with_failed=key.startswith("thread:"))
            if jobs:
                failures = await _run(services, jobs)
                if any(isinstance(error, (Gone, BadRequest)) for error in failures.values()):
                    # The token may be stale: another process may have received a delivery about new repositories or
                    # permissions.
                    services.github.installation(jobs[-1].installation_id).drop_token()
                await services.database.write(_settle, services, jobs, failures)
        except Exception as error:
            log.warning("the inbox is out of reach", key=key, error=_describe(error))
            # Deliveries are refused while the inbox is out of reach, so gaps must be checked for again.
            services.listening.checked_at = None
            await asyncio.sleep(1)
        else:
            if len(jobs) < inbox.MOST_JOBS_IN_A_RUN:
                return


async def _run(services: Services, jobs: list[Job]) -> dict[str, Exception]:
    kind = jobs[0].key.partition(":")[0]
    if kind == "thread":
        try:
            return await run_thread(services, jobs)
        except Exception as error:
            return {job.guid: error for job in jobs}
    if kind == UPKEEP:
        try:
            await keep_up(services, jobs)
        except Exception as error:
            return {jobs[-1].guid: error}
        return {}
    run_one = {
        IMPORT: continue_import,
        SWEEP: catch_up,
        SETTINGS: run_settings_check,
        "commit": _pass_to_watchers,
        "installation": _install,
    }[kind]
    failures = {}
    for job in jobs:
        try:
            await run_one(services, job)
        except Exception as error:
            failures[job.guid] = error
    return failures


async def _install(services: Services, job: Job) -> None:
    await record(services, [job], None)
    await follow_installation(services, job)


async def _pass_to_watchers(services: Services, job: Job) -> None:
    payload = decode_payload(job.payload)
    assert payload.repository and payload.commit
    watchers = partial(threads.with_head, has_passed=payload.has_passed)
    for number in await services.database.read(watchers, payload.repository.id, payload.commit):
        key, addressed = thread_key(payload.repository.id, number), replace(payload, issue=ThreadPart(number=number))
        copy = services.job(f"{job.guid}:{number}", key, job.event, addressed, job.installation_id)
        await services.database.write(services.runner.enqueue, copy)


def _settle(connection: Connection, services: Services, jobs: list[Job], failures: dict[str, Exception]) -> None:
    now = services.clock.now()
    for job in jobs:
        error, attempts = failures.get(job.guid), job.attempts + 1
        details = {"key": job.key, "guid": job.guid, "kind": job.event}
        if isinstance(error, Later):
            outcome, priority = "waiting", int(error.priority) if isinstance(error, NoSlot) else 0
            services.runner.put_back(connection, replace(job, run_at=error.at, priority=priority))
        elif (
            not error or isinstance(error, Uninstalled) or (isinstance(error, Gone) and attempts >= ATTEMPTS_WHEN_GONE)
        ):
            outcome = "gone" if error else "done"
            inbox.finish(connection, job.guid)
            JOB_DELAY.observe(max((now - job.run_at).total_seconds(), 0))
            log.info(outcome, **details)
        elif attempts >= (ATTEMPTS_IN_AN_OUTAGE if _is_outage(error) else ATTEMPTS):
            outcome = "parked"
            inbox.put_back(connection, replace(job, run_at=now, attempts=attempts, error=_describe(error)), parked=True)
            log.error(outcome, error=_describe(error), **details)
        else:
            outcome = "failed"
            pause = timedelta(seconds=min(2 ** min(attempts, 20), LONGEST_BACKOFF) * random.uniform(0.75, 1))
            again = replace(job, run_at=now + pause, attempts=attempts, error=_describe(error), priority=0)
            services.runner.put_back(connection, again)
            is_a_bug = not isinstance(error, (*_OUTAGES, Gone, BadRequest, QueryRefused))
            log.warning(outcome, error=again.error, attempts=attempts, exc_info=is_a_bug and error, **details)
        JOBS.labels(outcome).inc()
    if not failures:
        # The cause that parked this key's jobs may be over, or this run may have done their work. Try each once more.
        for job in inbox.parked_of(connection, jobs[0].key):
            services.runner.put_back(connection, replace(job, attempts=ATTEMPTS - 1, run_at=now))


def _is_outage(error: Exception) -> bool:
    """Whether waiting will cure the error. Rejected credentials count, as when a key is being replaced."""
    return isinstance(error, _OUTAGES) or (isinstance(error, BadRequest) and not is_final(error))


def _describe(error: Exception) -> str:
    return without_credentials(" ".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]))[:500]
