"""Learning merged pull requests: newest first, a page at a time, and later only what was missed.

GitHub gives an installation's queries 60 seconds of its time a minute, and past that refuses greetings too. So all its
imports share one key and run one by one, and they leave half of that time unused.
"""

from contextlib import suppress
from datetime import timedelta

from sqlalchemy import Connection

from bot.errors import Later
from bot.github.app import Uninstalled
from bot.github.merged import read_page, with_smaller_pages
from bot.github.payloads import Payload, RepositoryPart, decode_payload
from bot.github.remote import Gone, Remote
from bot.github.transport import Unavailable
from bot.jobs.services import Services
from bot.store import changes, inbox, repositories
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository

IMPORT = "import"
KEPT_FOR_LIVE_WORK = 0.4  # of the installation's GraphQL rate limit
# A page that is read within this time needs no pause after it.
_QUICK_PAGE = timedelta(seconds=0.25)
_GIVING_WAY = timedelta(seconds=2)


def start_import(connection: Connection, services: Services, repository: StoredRepository) -> None:
    key, now = f"{IMPORT}:installation:{repository.installation_id}", services.clock.now()
    payload = Payload(repository=RepositoryPart(id=repository.id, full_name=repository.full_name))
    guid = f"{IMPORT}:{repository.id}:{repository.epoch}:{now:%Y%m%d%H%M}"
    services.runner.enqueue(connection, services.job(guid, key, IMPORT, payload, repository.installation_id))


def being_imported(connection: Connection) -> set[int]:
    return {int(guid.split(":")[1]) for guid in inbox.guids_waiting(connection, f"{IMPORT}:")}


async def continue_import(services: Services, job: Job) -> None:
    """Imports one page of the job's repository, and raises Later if there is more to do.

    Two things come first: imports for repositories whose pull requests are waiting for history, and then, once this
    repository has enough history, the installation's thread jobs that are due.
    """
    read, part = services.database.read, decode_payload(job.payload).repository
    repository = await read(repositories.by_id, part.id) if part else None
    if not repository or repository.suspended or repository.installation_id != job.installation_id:
        return
    busy = await read(inbox.repositories_with_threads, job.installation_id, services.clock.now())
    for each in busy.keys() - {repository.id}:
        # The other repository's own import job deals with any failure.
        with suppress(Exception):
            while (
                (other := await read(repositories.by_id, each))
                and other.lacks_history
                and await _read_on(services, other)
            ):
                pass
    if any(busy.values()) and not repository.lacks_history:
        raise Later(services.clock.now() + _GIVING_WAY, "giving way to live work")
    if await _read_on(services, repository):
        raise Later(services.clock.now(), "the next page")
    if repository := await read(repositories.by_id, repository.id):
        # The history is learned now, so that no pull request has to wait for it.
        await services.histories.of(repository)


async def _read_on(services: Services, repository: StoredRepository) -> bool:
    """Reads and stores one page, and returns whether there are more."""
    database, now = services.database, services.clock.now()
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
        # The history is kept, because a mistyped App id gives these same errors. Only a delivery can erase it.
        await database.write(repositories.set_notice, repository.id, "reach", "The App no longer reaches it.")
        return False
    finally:
        if (spent := services.clock.now() - now) > _QUICK_PAGE:
            await services.clock.sleep_until(services.clock.now() + spent)

    def save(connection: Connection) -> None:
        changes.save(connection, repository.id, learned, from_github=True)
        repositories.update(connection, repository.id, progress=progress, full_name=remote.full_name)
        if "reach" in repository.notices:
            repositories.set_notice(connection, repository.id, "reach", None)

    await database.write(save)
    return bool(progress.started_at)
