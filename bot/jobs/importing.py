"""Learning a repository's merged pull requests: newest first, a page a run, and later only what was missed."""

import asyncio
from datetime import datetime, timedelta

from msgspec.structs import replace
from sqlalchemy import Connection

from bot.errors import Later
from bot.github.app import Uninstalled
from bot.github.merged import change_from
from bot.github.payloads import Payload, RepositoryPart, decode_payload
from bot.github.remote import Gone, Remote
from bot.github.transport import Unavailable
from bot.history.change import Change
from bot.jobs.services import Services
from bot.store import changes, repositories
from bot.store.inbox import Job
from bot.store.repositories import Progress, StoredRepository

IMPORT = "import"
KEPT_FOR_LIVE_WORK = 0.4  # of the installation's GraphQL rate_limit
SMALLEST_PAGE = 5
_OVERLAP = timedelta(minutes=10)  # between passes, since GitHub's clock is not ours


def start_import(connection: Connection, services: Services, repository: StoredRepository) -> None:
    key, now = f"{IMPORT}:{repository.id}", services.clock.now()
    payload = Payload(repository=RepositoryPart(id=repository.id, full_name=repository.full_name))
    guid = f"{key}:{repository.epoch}:{now:%Y%m%d%H%M}"
    services.runner.enqueue(connection, services.job(guid, key, IMPORT, payload, repository.installation_id))


async def read_page(remote: Remote, progress: Progress, limit: int, now: datetime) -> tuple[list[Change], Progress]:
    """Reads the next page of merges. The pass is over when the new progress has no `started_at`."""
    started_at = progress.started_at or now
    size = min(progress.page_size, limit - progress.read)
    if size <= 0:
        return [], Progress(caught_up_to=started_at)
    page = await remote.merged(size, progress.cursor)
    since = progress.caught_up_to and progress.caught_up_to - _OVERLAP
    fresh = [pull for pull in page if not since or (pull.updated_at or now) >= since]
    learned = await asyncio.to_thread(lambda: list(filter(None, (change_from(p, remote.full_name) for p in fresh))))
    read = progress.read + size
    if not page.page_info.more or len(fresh) < len(list(page)) or read >= limit:
        return learned, Progress(caught_up_to=started_at)
    return learned, replace(progress, started_at=started_at, cursor=page.page_info.cursor, read=read)


def with_smaller_pages(progress: Progress) -> Progress:
    """Halves the page size, since GitHub answers 502 to a query that takes it ten seconds."""
    return replace(progress, page_size=max(SMALLEST_PAGE, progress.page_size // 2))


async def continue_import(services: Services, job: Job) -> None:
    part, database, now = decode_payload(job.payload).repository, services.database, services.clock.now()
    repository = await database.read(repositories.by_id, part.id) if part else None
    if not repository or repository.suspended or repository.installation_id != job.installation_id:
        return None
    installation = services.github.installation(repository.installation_id)
    rate_limit = installation.rate_limits.get("graphql")
    if rate_limit and rate_limit.remaining < KEPT_FOR_LIVE_WORK * rate_limit.limit and now < rate_limit.resets_at:
        raise Later(rate_limit.resets_at, "leaving the rate limit to live work")
    remote = Remote(installation, repository.full_name, repository.id)
    try:
        learned, progress = await read_page(remote, repository.progress, services.environment.usher_history_limit, now)
    except Unavailable:
        await database.write(repositories.update, repository.id, progress=with_smaller_pages(repository.progress))
        raise
    except (Gone, Uninstalled):
        # Only a delivery erases history: the App's id being mistyped would look just like this.
        return await database.write(repositories.set_notice, repository.id, "reach", "The App no longer reaches it.")

    def save(connection: Connection) -> None:
        changes.save(connection, repository.id, learned, from_github=True)
        repositories.update(connection, repository.id, progress=progress, full_name=remote.full_name)
        if "reach" in repository.notices:
            repositories.set_notice(connection, repository.id, "reach", None)

    await database.write(save)
    if progress.started_at:
        raise Later(now, "the next page")
