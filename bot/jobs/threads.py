"""Running the pipeline on the server, for the jobs of one pull request or issue."""

import logging
from datetime import timedelta
from functools import partial

from bot.dispatch import pipeline
from bot.dispatch.feature import COMMENT_EVENTS, TIMER, Event, schema_of
from bot.dispatch.repository import Context
from bot.errors import Later
from bot.github.payloads import decode_payload
from bot.github.remote import Remote
from bot.jobs.database_storage import DatabaseStorage
from bot.jobs.discussion import is_only_discussion
from bot.jobs.gaps import unread_preferences
from bot.jobs.installations import repository_for
from bot.jobs.recorder import record
from bot.jobs.services import Services
from bot.store import installations
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository
from bot.writing.outlet import Write

WAIT_FOR_HISTORY = timedelta(seconds=45)
WAIT_FOR_OUR_CLOCK = timedelta(seconds=20)

log = logging.getLogger(__name__)


async def run_thread(services: Services, jobs: list[Job]) -> dict[str, Exception]:
    """Runs the pipeline once for all these jobs of one thread, and returns the failures by GUID."""
    events = [Event(job.event, job.guid, decode_payload(job.payload)) for job in jobs]
    payload = events[-1].payload
    assert payload.repository and payload.thread
    repository = await repository_for(services, jobs[-1], payload.repository)
    if not repository or (
        not any(job.attempts for job in jobs) and await is_only_discussion(services, repository, events)
    ):
        return {}
    _wait_for_history(services, repository, jobs)
    if timers := [job.run_at for job in jobs if job.event == TIMER and not job.attempts]:
        # The clock that found these timers due may be ahead of ours, so wait for ours to catch up.
        await services.clock.sleep_until(min(max(timers), services.clock.now() + WAIT_FOR_OUR_CLOCK))
    context, storage = await open_context(services, repository, jobs)
    storage.known = storage.known._replace(unread_preferences=await unread_preferences(services, repository, jobs))
    if any(
        event.payload.action == "closed" or (event.event, event.payload.action) == ("issues", "labeled")
        for event in events
    ):
        await storage.wake_those_waiting_for(payload.thread.number)
    await storage.reserve_awaited_slot()
    return await pipeline.run(
        context,
        services.features,
        services.clock,
        payload.thread.number,
        events,
        instead_of_writing=_log_write if services.dry_run else None,
        before_writing=partial(record, services, jobs),
    )


async def open_context(
    services: Services, repository: StoredRepository, jobs: list[Job]
) -> tuple[Context, DatabaseStorage]:
    installation = services.github.installation(repository.installation_id)
    last_read = await services.database.read(installations.load, repository.installation_id)
    remote = Remote(installation, repository.full_name, repository.id)
    storage = DatabaseStorage(services, remote, repository, last_read, jobs)
    return Context(remote, installation, storage, services.caches, schema_of(services.features)), storage


def _log_write(write: Write) -> None:
    log.info("would write", extra={"method": write.method, "path": write.path, "body": write.body})


def _wait_for_history(services: Services, repository: StoredRepository, jobs: list[Job]) -> None:
    # A comment may hold a command, and commands never wait for history.
    if any(job.event in dict(COMMENT_EVENTS) for job in jobs):
        return
    now = services.clock.now()
    if repository.lacks_history and now < jobs[0].received_at + WAIT_FOR_HISTORY:
        raise Later(now + timedelta(seconds=1), "the first pages of history")
