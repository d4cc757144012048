"""Read before pinging: finding out whether deliveries have been missed, and holding pings back until they are read."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from bot.dispatch.feature import COMMENT_EVENTS
from bot.dispatch.missed_events import SWEEP, sweep_payload
from bot.errors import Later
from bot.jobs.redelivery import MOST_FAILURES_READ, Attempt, failed_deliveries
from bot.jobs.services import Services
from bot.jobs.unread import OVERLAP, STILL_READING
from bot.store import inbox, repositories
from bot.store.inbox import Job
from bot.store.repositories import StoredRepository

UPKEEP = "upkeep"
# These are the purposes that a catch-up can have. A catch-up after a long outage has none.
INSTALLED, ONLY_PREFERENCES = "installed", "failed deliveries"
# After an outage longer than this, GitHub's list of failed deliveries is not relied on.
LONG_OUTAGE = timedelta(hours=1)
DELIVERY_LAG = timedelta(hours=1)  # the longest that a delivery is taken to come after its event
# If a catch-up takes longer than this, pull requests are greeted without naming anyone.
WAIT_FOR_A_CATCH_UP = timedelta(minutes=1)
# Marks in the inbox under this key record when gaps were last checked for.
_CHECKED = "checked for gaps"
_AT_ONCE = 4  # catch-ups of one installation
# If the check for gaps still fails after this many attempts of a thread's job, the job goes on without pings.
_ATTEMPTS_TO_CHECK = 2


async def unread_preferences(services: Services, repository: StoredRepository, jobs: list[Job]) -> str:
    """The reason why some of the account's preferences may be unread, or "" if all have been read.

    Raises Later while a catch-up is recent enough to be worth waiting for.
    """
    try:
        async with services.listening.lock:
            if not services.listening.is_sure(services.clock.now()):
                last = services.listening.checked_at
                await _check(services, back_to=last and last - OVERLAP)
    except Exception:
        if all(job.attempts < _ATTEMPTS_TO_CHECK for job in jobs):
            raise
        return STILL_READING
    keys = [*(_key(repository.installation_id, each) for each in range(_AT_ONCE)), _key_when_installed(repository)]
    if not (began_at := await services.database.read(inbox.unfinished_since, keys)):
        return ""
    if began_at <= (now := services.clock.now()) < began_at + WAIT_FOR_A_CATCH_UP:
        raise Later(now + timedelta(seconds=1), "what was said while Usher was not listening")
    return STILL_READING


async def check_for_gaps(services: Services) -> list[Attempt]:
    """Starts a catch-up wherever something may have been missed. Returns the deliveries that have failed."""
    async with services.listening.lock:
        return await _check(services)


async def _check(services: Services, back_to: datetime | None = None) -> list[Attempt]:
    now = services.clock.now()
    failures = await failed_deliveries(services, back_to)
    await services.database.write(_start_catch_ups, services, failures, now)
    services.listening.checked_at = now
    return failures


def _start_catch_ups(connection: Connection, services: Services, failures: list[Attempt], now: datetime) -> None:
    last = inbox.last_done(connection, _CHECKED) or inbox.last_done(connection, UPKEEP) or now
    inbox.mark(connection, f"{_CHECKED}:{now:%Y%m%d%H%M}", now, key=_CHECKED)
    new = [each for each in failures if each.status != "OK" and each.delivered_at >= last - DELIVERY_LAG]
    if now - last > LONG_OUTAGE + (services.listening.checks_every or timedelta()) or len(new) >= MOST_FAILURES_READ:
        for repository in repositories.every(connection):
            start_catch_up(connection, services, repository, last - DELIVERY_LAG)
        return
    comments = [each for each in new if each.event in dict(COMMENT_EVENTS)]
    arrived = inbox.known(connection, [each.guid for each in comments])
    missed: dict[int | None, list[Attempt]] = {}
    for each in comments:
        if each.guid not in arrived:
            missed.setdefault(each.repository_id, []).append(each)
    for repository_id, own in missed.items():
        if repository_id and (found := repositories.by_id(connection, repository_id)):
            since = min(each.delivered_at for each in own) - DELIVERY_LAG
            start_catch_up(connection, services, found, since, ONLY_PREFERENCES, max(each.id for each in own))


def start_catch_up(
    connection: Connection,
    services: Services,
    repository: StoredRepository,
    since: datetime,
    purpose: str | None = None,
    last_failure: int = 0,
) -> None:
    """Enqueues a catch-up for the repository. It is stored once, however many rounds and processes ask for it."""
    if repository.id < 0 or repository.suspended:
        return
    payload = sweep_payload(repository.id, repository.full_name, 0, since)
    payload.action = purpose
    # Taking over from the Action concerns one repository alone, so it gets its own key and holds up no other.
    is_installed = purpose == INSTALLED
    key = (
        _key_when_installed(repository) if is_installed else _key(repository.installation_id, repository.id % _AT_ONCE)
    )
    guid = f"{SWEEP}:{repository.id}:{repository.epoch}:{purpose}:{since.timestamp()}:{last_failure}"
    services.runner.enqueue(connection, services.job(guid, key, SWEEP, payload, repository.installation_id))


def _key(installation_id: int, share: int) -> str:
    return f"{SWEEP}:installation:{installation_id}:{share}"


def _key_when_installed(repository: StoredRepository) -> str:
    return f"{SWEEP}:{repository.id}"
