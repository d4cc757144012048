"""Asking GitHub to repeat failed deliveries, which it never does by itself: slowly, and a limited number of times."""

from collections import defaultdict
from datetime import datetime, timedelta

import msgspec
import structlog
from gidgethub import BadRequest

from bot.github.client import is_final
from bot.github.transport import Unavailable
from bot.jobs.services import Services
from bot.store import inbox

MOST_FAILURES_READ = 10_000
MOST_IN_A_ROUND = 500
SECONDS_APART = 0.5  # GitHub allows 900 points a minute, and each request costs five
MOST_TRIES = 10  # per delivery, including the first; they span about 17 hours
_SIGN_OF_AN_OUTAGE = 5  # requests that fail in a row
# This is the pause before a delivery is asked for a second time. Later pauses roughly double.
_FIRST_PAUSE = timedelta(minutes=2)

log = structlog.get_logger()


class Attempt(msgspec.Struct):
    id: int
    guid: str
    status: str
    delivered_at: datetime
    event: str = ""
    repository_id: int | None = None


async def failed_deliveries(services: Services, back_to: datetime | None = None) -> list[Attempt]:
    """Lists failed deliveries, newest first. An older server ignores the filter, and lists the successes too."""
    found: list[Attempt] = []
    async for item in services.github.getiter("/app/hook/deliveries?status=failure&per_page=100"):
        attempt = msgspec.convert(item, Attempt)
        if len(found) == MOST_FAILURES_READ or (back_to and attempt.delivered_at < back_to):
            break
        found.append(attempt)
    return found


async def request_redeliveries(services: Services, failures: list[Attempt]) -> None:
    """Asks GitHub to send failed deliveries again.

    One failed request does not stop the others, but it fails this round of upkeep, which is then soon retried.
    """
    wanted = (await _worth_asking_for(services, failures))[:MOST_IN_A_ROUND]
    failed = failed_in_a_row = 0
    for mark, failure in wanted:
        try:
            await _ask_for(services, failure)
        except Unavailable:
            failed, failed_in_a_row = failed + 1, failed_in_a_row + 1
            if failed_in_a_row == _SIGN_OF_AN_OUTAGE:
                raise
        else:
            failed_in_a_row = 0
            await services.database.write(inbox.mark, mark, services.clock.now())
    if wanted:
        log.info("asked for failed deliveries again", count=len(wanted) - failed)
    if failed:
        raise Unavailable(f"GitHub failed {failed} requests to deliver again")


async def _ask_for(services: Services, failure: Attempt) -> None:
    if services.environment.usher_pace_writes:
        await services.github.sleep(SECONDS_APART)
    try:
        await services.github.send("POST", f"/app/hook/deliveries/{failure.id}/attempts")
    except BadRequest as error:
        if not is_final(error):
            raise
        log.warning("GitHub would not redeliver", guid=failure.guid, cause=str(error))


async def _worth_asking_for(services: Services, failures: list[Attempt]) -> list[tuple[str, Attempt]]:
    """Each missing delivery's newest failure, oldest first, with the mark to leave once it has been asked for.

    The mark is needed because an event that no handler wants is never stored, even when it does arrive. The last try
    leaves a mark on the whole delivery, because GitHub's list, by which tries are counted, forgets the early ones.
    """
    attempts: dict[str, list[Attempt]] = defaultdict(list)
    for attempt in failures:
        attempts[attempt.guid].append(attempt)
    now, due = services.clock.now(), []
    for guid, tries in attempts.items():
        newest, final_mark = max(tries, key=lambda attempt: attempt.id), f"redelivered:{guid}"
        pause = _FIRST_PAUSE * (2 ** (min(len(tries), MOST_TRIES) - 1) - 1)
        if all(attempt.status != "OK" for attempt in tries) and (not pause or now - newest.delivered_at >= pause):
            mark = final_mark if len(tries) >= MOST_TRIES - 1 else f"redelivered:{newest.id}"
            due.append((mark, newest, {guid, mark, final_mark}))
    known = await services.database.read_much(inbox.known, [sign for *_, signs in due for sign in signs])
    return [(mark, failure) for mark, failure, signs in reversed(due) if not signs & known]
