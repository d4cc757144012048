"""After an outage longer than GitHub keeps deliveries, the server sweeps each repository for what it has missed."""

from datetime import datetime, timedelta

from sqlalchemy import Connection

from bot.dispatch.missed_events import SWEEP
from bot.github.payloads import decode_payload
from bot.github.remote import Remote
from bot.jobs.services import Services, thread_key
from bot.jobs.sweep import spoken_to, sweep_payload, updated_since
from bot.store import repositories
from bot.store.inbox import Job

MOST_COMMENTS = 5000  # the newest
LONG_OUTAGE = timedelta(days=2)  # GitHub keeps deliveries for three


def start_sweeps(connection: Connection, services: Services, since: datetime) -> None:
    """At most one a day for each repository, however many rounds and processes notice the outage."""
    for each in repositories.every(connection):
        if each.id > 0 and not each.suspended:
            key, payload = f"{SWEEP}:{each.id}", sweep_payload(each.id, each.full_name, 0, max(since, each.since))
            job = services.job(f"{key}:{services.clock.now():%Y%m%d}", key, SWEEP, payload, each.installation_id)
            services.runner.enqueue(connection, job)


async def sweep(services: Services, job: Job) -> None:
    """Adds a job for each thread. Those with commands go first, so that an opt-out counts before anyone is asked."""
    payload = decode_payload(job.payload)
    assert payload.repository and payload.thread and payload.thread.updated_at
    where, since, now = payload.repository, payload.thread.updated_at, services.clock.now()
    remote = Remote(services.github.installation(job.installation_id), where.full_name, where.id)
    first = await spoken_to(remote, since, await services.github.slug(), MOST_COMMENTS)
    pulls = await updated_since(remote, since, "OPEN", "CLOSED", "MERGED")
    starts = {pull.number: now + timedelta(minutes=1) for pull in reversed(pulls)} | dict.fromkeys(first, now)

    def add(connection: Connection) -> None:
        for number, at in starts.items():
            key, each = thread_key(where.id, number), sweep_payload(where.id, where.full_name, number, since)
            services.runner.enqueue(
                connection, services.job(f"{job.guid}:{number}", key, SWEEP, each, job.installation_id, at)
            )

    await services.database.write(add)
