"""Which repositories Usher serves: installing, removing, suspending, renaming and transferring."""

from http import HTTPStatus

import msgspec
from gidgethub import BadRequest
from msgspec.structs import replace
from sqlalchemy import Connection

from bot.dispatch.feature import TIMER
from bot.github.app import Uninstalled
from bot.github.payloads import RepositoryPart, decode_payload
from bot.jobs.gaps import INSTALLED, start_catch_up
from bot.jobs.importing import start_import
from bot.jobs.services import Services
from bot.store import installations, preferences, repositories
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository

ACTIONS = {
    "installation": ("created", "deleted", "suspend", "unsuspend", "new_permissions_accepted"),
    "installation_repositories": ("added", "removed"),
    "repository": ("renamed", "transferred", "deleted", "privatized", "publicized"),
}


async def follow_installation(services: Services, job: Job) -> None:
    """Updates an installation by asking GitHub, since deliveries come late and out of order. A deletion is final."""
    payload, database = decode_payload(job.payload), services.database
    services.github.installation(job.installation_id).drop_token()
    if job.event == "installation" and payload.action == "deleted":
        await database.write(_uninstall, services, job.installation_id)
    elif job.event == "installation" and payload.action != "created":
        await database.write(_set_suspended, services, job, await _is_suspended(services, job.installation_id))
    elif payload.repository:
        await _follow_change(services, job, payload.repository, payload.action)
    else:
        # When an installation changes from all repositories to a selection, the delivery does not list the removed
        # ones.
        may_be_narrowed = payload.action == "removed" or payload.repository_selection == "selected"
        for part in payload.repositories_removed or (await _out_of_reach(services, job) if may_be_narrowed else ()):
            await _follow_change(services, job, part, "removed")
        for part in payload.repositories or payload.repositories_added or ():
            repository = await repository_for(services, job, part)
            if repository and "reach" in repository.notices:
                await database.write(start_import, services, repository)


async def repository_for(services: Services, job: Job, part: RepositoryPart) -> StoredRepository | None:
    """The stored repository, added on first sight, or None if it is not this installation's any more."""
    known = await services.database.read(repositories.by_id, part.id)
    if known and known.installation_id == job.installation_id:
        return known
    installation = decode_payload(job.payload).installation
    owner = part.owner or (installation and installation.account)
    if job.event == TIMER or not owner:
        return None
    # If another repository is stored under this name, a look-up by name may answer for the wrong one.
    namesake = await services.database.read(repositories.by_name, part.full_name)
    is_in_doubt = namesake and namesake.id > 0 and namesake.id != part.id
    if is_in_doubt or await services.github.installation_on(part.full_name) != job.installation_id:
        if not (current := await _as_it_is_now(services, job.installation_id, part.id)):
            return None
        part = current
    repository = StoredRepository(
        id=part.id,
        installation_id=job.installation_id,
        account_id=owner.id,
        full_name=part.full_name,
        private=part.private,
        since=job.received_at,
    )

    # The App's name is stored because intake needs it even while GitHub is down.
    app_name = await services.github.slug()

    def add(connection: Connection) -> StoredRepository:
        added = repositories.add(connection, repository)
        installations.save(connection, job.installation_id, app_name=app_name)
        start_import(connection, services, added)
        start_catch_up(connection, services, added, added.since, INSTALLED)
        return added

    return await services.database.write(add)


async def _out_of_reach(services: Services, job: Job) -> list[RepositoryPart]:
    """The stored repositories that the installation no longer has under their names."""
    stored = await services.database.read(repositories.of_installation, job.installation_id)
    lost = [each for each in stored if await services.github.installation_on(each.full_name) != job.installation_id]
    return [RepositoryPart(each.id, each.full_name) for each in lost]


async def _follow_change(services: Services, job: Job, part: RepositoryPart, action: str | None) -> None:
    current = None if action == "deleted" else await _as_it_is_now(services, job.installation_id, part.id)
    if current and await repository_for(services, job, current):
        values = {"full_name": current.full_name, "private": current.private}
        await services.database.write(repositories.update, part.id, **values)
    elif action in ("deleted", "removed", "transferred"):
        await services.database.write(repositories.take_from, job.installation_id, part.id)
    if action == "deleted":
        await services.database.write(preferences.erase_subscriptions, part.id)
        if part.full_name.endswith("/.github"):
            await services.database.write(installations.save, job.installation_id, organisation_config=None)


async def _as_it_is_now(services: Services, installation_id: int, repository_id: int) -> RepositoryPart | None:
    """Fetches the repository from GitHub, or returns None if the installation does not have it.

    It is fetched by id, since its name may belong to another repository by now.
    """
    try:
        answer = await services.github.installation(installation_id).getitem(f"/repositories/{repository_id}")
    except Uninstalled:
        return None
    except BadRequest as error:
        if error.status_code == HTTPStatus.NOT_FOUND:
            return None
        raise
    current = msgspec.convert(answer, RepositoryPart)
    # A token also reads public repositories that are not its installation's.
    return current if await services.github.installation_on(current.full_name) == installation_id else None


async def _is_suspended(services: Services, installation_id: int) -> bool:
    try:
        await services.github.installation(installation_id).token()
    except BadRequest as error:
        if error.status_code == HTTPStatus.FORBIDDEN:
            return True
        raise
    return False


def _uninstall(connection: Connection, services: Services, installation_id: int) -> None:
    for repository in repositories.of_installation(connection, installation_id):
        repositories.take_from(connection, installation_id, repository.id)
    installations.erase(connection, installation_id)
    # Each parked job will find that its repository is gone, and finish.
    _retry_parked(connection, services, installation_id)


def _set_suspended(connection: Connection, services: Services, job: Job, suspended: bool) -> None:
    for repository in repositories.of_installation(connection, job.installation_id):
        repositories.update(connection, repository.id, suspended=suspended)
        if repository.suspended and not suspended:
            start_import(connection, services, repository)
            # GitHub sent no deliveries during the suspension. The last import of merges was before it, so start from
            # there.
            since = repository.progress.caught_up_to or repository.since
            start_catch_up(connection, services, replace(repository, suspended=False), since)
    if not suspended:
        _retry_parked(connection, services, job.installation_id)


def _retry_parked(connection: Connection, services: Services, installation_id: int) -> None:
    services.runner.retry_parked(connection, lambda job: job.installation_id == installation_id, services.clock.now())
