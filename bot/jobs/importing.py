"""Learning a repository's merged pull requests: newest first, a page a run, and later only what was missed."""

from sqlalchemy import Connection

from bot.errors import Later
from bot.github.app import Uninstalled
from bot.github.merged import read_page, with_smaller_pages
from bot.github.payloads import Payload, RepositoryPart, decode_payload
from bot.github.remote import Gone, Remote
from bot.github.transport import Unavailable
from bot.jobs.services import Services
from bot.store import changes, repositories
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository

IMPORT = "import"
KEPT_FOR_LIVE_WORK = 0.4  # of the installation's GraphQL rate_limit


def start_import(connection: Connection, services: Services, repository: StoredRepository) -> None:
    key, now = f"{IMPORT}:{repository.id}", services.clock.now()
    payload = Payload(repository=RepositoryPart(id=repository.id, full_name=repository.full_name))
    guid = f"{key}:{repository.epoch}:{now:%Y%m%d%H%M}"
    services.runner.enqueue(connection, services.job(guid, key, IMPORT, payload, repository.installation_id))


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
