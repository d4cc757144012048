"""Putting the inbox right after the clock has been ahead: what was timed by it would wait as long as the jump."""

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
    # The ids of Usher's own jobs hold their times, so one that is done would block the real one when that time comes.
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
    """A thread counts on its timer coming at the time that was set, so none is brought forward past that."""
    set_for = datetime.fromtimestamp(float(job.guid.rpartition(":")[2]), UTC)
    if job.run_at > max(set_for, now + _LONGEST_BACKOFF) + MOST_SKEW:  # it came early, failed, and was put off
        services.runner.put_back(connection, replace(job, run_at=max(set_for, now), attempts=0))
    if is_from_the_future:
        again = replace(job, guid=f"{job.key}:{now.timestamp()}", received_at=now, run_at=now, attempts=0)
        services.runner.enqueue(connection, again)
