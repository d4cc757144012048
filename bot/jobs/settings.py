"""Reading each repository's settings now and then, since no delivery reports a push that changes them."""

from collections import Counter
from contextlib import suppress
from datetime import datetime, timedelta

from gidgethub import GitHubException
from sqlalchemy import Connection

from bot.dispatch.feature import switched_on
from bot.dispatch.notices import check_repository
from bot.dispatch.repository import RepositoryFacts, read_repository
from bot.errors import Later
from bot.github.app import Uninstalled
from bot.github.client import QueryRefused
from bot.github.payloads import Payload, RepositoryPart, decode_payload
from bot.github.remote import Gone
from bot.github.transport import Unavailable
from bot.jobs.services import Services
from bot.jobs.threads import open_context
from bot.store import inbox, repositories
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository

SETTINGS = "settings"
GITHUB_FAILURES = (GitHubException, QueryRefused, Unavailable, Uninstalled, Gone, Later)
SECONDS_BETWEEN, SECONDS_BETWEEN_FOR_HANDLERS = 3600, 1800
_APART = timedelta(seconds=2)


async def facts_of(services: Services, repository: StoredRepository) -> RepositoryFacts:
    context, _ = await open_context(services, repository, [])
    return await read_repository(context)


def plan_settings_checks(connection: Connection, services: Services, now: datetime) -> None:
    """Enqueues a settings check for each repository that is due one.

    An installation's checks are spread out, or many repositories would use up the GitHub time that greetings need.
    """
    busy, planned = inbox.keys_waiting(connection, f"{SETTINGS}:"), Counter[int]()
    for repository in repositories.every(connection):
        features = switched_on(services.features, services.stored_config(repository))
        has_handlers = any(feature.repository_handlers for feature in features)
        period = now.timestamp() // (SECONDS_BETWEEN_FOR_HANDLERS if has_handlers else SECONDS_BETWEEN)
        is_served = repository.installed_at and not repository.suspended and "reach" not in repository.notices
        if is_served and (key := f"{SETTINGS}:{repository.id}") not in busy:
            payload = Payload(repository=RepositoryPart(repository.id, repository.full_name))
            at = now + _APART * planned[repository.installation_id]
            job = services.job(f"{key}:{period:.0f}", key, SETTINGS, payload, repository.installation_id, at)
            planned[repository.installation_id] += services.runner.enqueue(connection, job)


async def run_settings_check(services: Services, job: Job) -> None:
    part = decode_payload(job.payload).repository
    if part and (repository := await services.database.read(repositories.by_id, part.id)):
        # A failed check needs no retry, since the next scheduled check does the same work.
        with suppress(*GITHUB_FAILURES):
            await check_settings(services, repository)


async def check_settings(services: Services, repository: StoredRepository) -> None:
    context, storage = await open_context(services, repository, [])
    facts = await read_repository(context)
    await storage.record(0, await check_repository(facts, services.features, await context.credentials.app_name()))
