"""Which repositories Usher serves: installing, removing, suspending, renaming and transferring."""

from http import HTTPStatus

from gidgethub import BadRequest
from sqlalchemy import Connection

from bot.dispatch.feature import TIMER
from bot.dispatch.importing import start_import
from bot.dispatch.services import Services
from bot.github.payloads import Payload, RepositoryPart, decode_payload
from bot.store import repositories
from bot.store.inbox import Job
from bot.store.repositories import Repository

ACTIONS = {
    "installation": ("created", "deleted", "suspend", "unsuspend", "new_permissions_accepted"),
    "installation_repositories": ("added", "removed"),
    "repository": ("renamed", "transferred", "deleted", "privatized", "publicized"),
}


async def follow_installation(services: Services, job: Job) -> None:
    payload, database = decode_payload(job.payload), services.database
    services.github.installation(job.installation_id).drop_token()
    if job.event == "installation" and payload.action == "deleted":
        return await database.write(_uninstall, services, job.installation_id)
    if job.event == "installation" and payload.action != "created":
        return await database.write(_set_suspended, services, job, await _is_suspended(services, job.installation_id))

    deleted = [payload.repository] if payload.repository and payload.action == "deleted" else []
    for part in payload.repositories_removed or deleted:
        known = await database.read(repositories.by_id, part.id)
        is_ours = known and known.installation_id == job.installation_id
        # The delivery may be late, and the repository back.
        if is_ours and (deleted or await services.github.installation_on(part.full_name) != job.installation_id):
            await database.write(repositories.erase, part.id)
    for part in _present(payload):
        if await repository_for(services, job, part):
            await database.write(repositories.update, part.id, full_name=part.full_name, private=part.private)
    return None


async def repository_for(services: Services, job: Job, part: RepositoryPart) -> Repository | None:
    """Starts learning a repository on first sight. None if it is not this installation's any more."""
    known = await services.database.read(repositories.by_id, part.id)
    if known and known.installation_id == job.installation_id:
        return known
    installation = decode_payload(job.payload).installation
    owner = part.owner or (installation and installation.account)
    if job.event == TIMER or not owner or await services.github.installation_on(part.full_name) != job.installation_id:
        return None
    repository = Repository(
        id=part.id,
        installation_id=job.installation_id,
        account_id=owner.id,
        full_name=part.full_name,
        private=part.private,
        since=job.received_at,
    )

    def add(connection: Connection) -> Repository:
        added = repositories.add(connection, repository)
        start_import(connection, services, added)
        return added

    return await services.database.write(add)


def _present(payload: Payload) -> list[RepositoryPart]:
    if payload.repository:
        return [] if payload.action == "deleted" else [payload.repository]
    return payload.repositories or payload.repositories_added or []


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
        repositories.erase(connection, repository.id)
    _retry_parked(connection, services, installation_id)  # each will find its repository gone, and end


def _set_suspended(connection: Connection, services: Services, job: Job, suspended: bool) -> None:
    for repository in repositories.of_installation(connection, job.installation_id):
        repositories.update(connection, repository.id, suspended=suspended)
        if repository.suspended and not suspended:
            start_import(connection, services, repository)
    if not suspended:
        _retry_parked(connection, services, job.installation_id)


def _retry_parked(connection: Connection, services: Services, installation_id: int) -> None:
    services.runner.retry_parked(connection, lambda job: job.installation_id == installation_id, services.clock.now())
