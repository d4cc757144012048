"""Repairing the inbox after the clock has been ahead. Jobs timed by that clock would wait for as long as the jump."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace
from sqlalchemy import Connection

from bot.clock import MOST_SKEW
from bot.dispatch.feature import TIMER
from bot.jobs.gaps import UPKEEP
from bot.jobs.services import Services
from bot.store import inbox
from bot.store.inbox import Job

_LONGEST_BACKOFF, _LONGEST_WAIT = timedelta(minutes=15), timedelta(hours=1)  # for a retry, and for a rate limit


def undo_a_jump(connection: Connection, services: Services, now: datetime) -> None:
    # The GUIDs of Usher's own jobs include their times. A job that was finished under the wrong clock would make the
    # real job for that time look like a duplicate.
    inbox.forget_own_jobs_after(connection, now + MOST_SKEW)
    for job in inbox.waiting_after(connection, now + MOST_SKEW):
        is_from_the_future = job.received_at > now + MOST_SKEW
        is_put_off_too_long = job.run_at > now + MOST_SKEW + (_LONGEST_BACKOFF if job.attempts else _LONGEST_WAIT)
        if job.event == TIMER:
            _correct_timer(connection, services, job, now, is_from_the_future)
        elif (job.event != UPKEEP or job.attempts) and (is_from_the_future or is_put_off_too_long):
            services.runner.put_back(connection, replace(job, run_at=now))


def _correct_timer(
    connection: Connection, services: Services, job: Job, now: datetime, is_from_the_future: bool
) -> None:
    """Reschedules a timer that the jump has delayed, and adds one for now if the timer was set under the wrong clock.

    No timer is moved to before the time that it was set for, because its thread relies on being woken then.
    """
    set_for = datetime.fromtimestamp(float(job.guid.rpartition(":")[2]), UTC)
    if job.run_at > max(set_for, now + _LONGEST_BACKOFF) + MOST_SKEW:
        # The timer fired early under the wrong clock and failed, so its retry is too far ahead.
        services.runner.put_back(connection, replace(job, run_at=max(set_for, now), attempts=0))
    if is_from_the_future:
        again = replace(job, guid=f"{job.key}:{now.timestamp()}", received_at=now, run_at=now, attempts=0)
        services.runner.enqueue(connection, again)
