"""Recovery, at start and every few minutes. GitHub never repeats a failed delivery unless it is asked to."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import msgspec
import structlog
from gidgethub import BadRequest
from sqlalchemy import Connection

from bot.dispatch.importing import start_import
from bot.dispatch.services import Services
from bot.github.payloads import Payload
from bot.store import inbox, repositories
from bot.store.inbox import Job

UPKEEP = "upkeep"
SECONDS_BETWEEN = 300
CATCH_UP_AFTER = timedelta(hours=6)
MOST_FAILURES_READ = 10_000
MOST_REDELIVERIES = 500  # in one round; GitHub allows 900 points a minute, and each costs five
_FIRST_PAUSE = timedelta(minutes=2)  # before asking for a delivery a second time; it doubles

log = structlog.get_logger()


class _Attempt(msgspec.Struct):
    id: int
    guid: str
    status: str
    delivered_at: datetime


async def start_upkeep(services: Services) -> None:
    await _plan(services, services.clock.now())


async def keep_up(services: Services, job: Job) -> None:
    now = services.clock.now()
    # On a grid, so that every process plans the same next round and it is stored once.
    await _plan(services, datetime.fromtimestamp((now.timestamp() // SECONDS_BETWEEN + 1) * SECONDS_BETWEEN, UTC))
    if now - job.run_at > timedelta(seconds=2 * SECONDS_BETWEEN) or job.attempts > 3:
        return  # a newer round will do it
    await services.database.write(_tidy_and_catch_up, services, now)
    if not services.dry_run:
        await _have_failures_sent_again(services, now)


async def _plan(services: Services, at: datetime) -> None:
    job = services.job(f"{UPKEEP}:{at.timestamp()}", UPKEEP, UPKEEP, Payload(), 0, at)
    await services.database.write(services.runner.enqueue, job)


def _tidy_and_catch_up(connection: Connection, services: Services, now: datetime) -> None:
    inbox.prune(connection, now)
    busy = inbox.keys_waiting(connection, "import:")
    for repository in repositories.every(connection):
        last = repository.progress.caught_up_to
        is_due = repository.id > 0 and not repository.suspended and (not last or now - last > CATCH_UP_AFTER)
        if is_due and f"import:{repository.id}" not in busy and "reach" not in repository.notices:
            start_import(connection, services, repository)


async def _have_failures_sent_again(services: Services, now: datetime) -> None:
    attempts: dict[str, list[_Attempt]] = defaultdict(list)
    for attempt in await services.github.pages(_Attempt, "/app/hook/deliveries?status=failure", MOST_FAILURES_READ):
        attempts[attempt.guid].append(attempt)
    # The newest failure of each. An older server ignores the filter, and lists the successes too.
    due = {
        f"redelivered:{newest.id}": newest
        for tries in attempts.values()
        if all(attempt.status != "OK" for attempt in tries)
        and (newest := max(tries, key=lambda attempt: attempt.id))
        and now - newest.delivered_at >= _FIRST_PAUSE * (2 ** min(len(tries) - 1, 10) - 1)
    }
    known = await services.database.read(inbox.known, [*due, *attempts]) if due else set()
    wanted = [(mark, failure) for mark, failure in due.items() if mark not in known and failure.guid not in known]
    for mark, failure in wanted[::-1][:MOST_REDELIVERIES]:
        try:
            await services.github.send("POST", f"/app/hook/deliveries/{failure.id}/attempts")
        except BadRequest as error:
            log.warning("GitHub would not redeliver", guid=failure.guid, cause=str(error))
        # An event that no handler wants is never stored, so without the mark it would be asked for for ever.
        await services.database.write(inbox.mark, mark, now)
    if wanted:
        log.info("asked for failed deliveries again", count=min(len(wanted), MOST_REDELIVERIES))
