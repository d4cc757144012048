"""GET /metrics: this process's counters, and the inbox as every process sees it."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily

from bot.jobs.services import Services
from bot.store import overview
from bot.store.database import DatabaseDown


class _Inbox(NamedTuple):
    backlog: overview.Backlog | None
    now: datetime

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("usher_database_up", "Whether the database answered", int(self.backlog is not None))
        if backlog := self.backlog:
            jobs = GaugeMetricFamily("usher_inbox_jobs", "Jobs that are not done, by state", labels=["state"])
            for state in ("due", "scheduled", "parked"):
                jobs.add_metric([state], getattr(backlog, state))
            yield jobs
            yield GaugeMetricFamily("usher_inbox_failing_jobs", "Jobs to be tried again after failing", backlog.failing)
            waited = (self.now - (backlog.oldest_due or self.now)).total_seconds()
            yield GaugeMetricFamily("usher_inbox_oldest_due_seconds", "How long the oldest due job has waited", waited)


async def expose(services: Services) -> web.Response:
    now = services.clock.now()
    try:
        backlog = await services.database.read_much(overview.backlog, now)
    # The counters are still served, since they matter most while the database is down.
    except DatabaseDown:
        backlog = None
    body = generate_latest() + generate_latest(_Inbox(backlog, now))
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4, "Cache-Control": "no-store"})
