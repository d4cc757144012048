"""The App's server, with the offline GitHub as its transport, and GitHub's deliveries to it."""

import json
import tempfile
from contextlib import AsyncExitStack
from datetime import timedelta
from functools import cache
from pathlib import Path
from unittest.mock import patch

from msgspec.structs import replace

from bot.jobs import upkeep
from bot.jobs.intake import accept
from bot.jobs.services import open_services
from bot.jobs.settings import facts_of
from bot.jobs.worker import start_working
from bot.offline.github.model import DeliveryAttempt
from bot.store import repositories
from bot.store.database import open_database
from handlers import FEATURES
from tests.simulation.mishaps import Interruption
from tests.simulation.record import APP, Caller
from tests.simulation.witness import is_write
from tests.world import app_environment

DELIVERIES_KEPT_FOR = timedelta(days=3)
# A round every five minutes, over weeks, would take most of a story's time.
BETWEEN_ROUNDS_OF_UPKEEP = timedelta(hours=12)


@cache
def _empty_database():
    """Copying it is quicker than migrating for each story."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "empty.db"
        database = open_database(f"sqlite:///{path}")
        database.migrate()
        database.engine.dispose()
        return path.read_bytes()


class Server:
    def __init__(self, scene):
        self._scene = scene
        path = scene.folder / f"usher-{scene.github.new_id()}.db"
        path.write_bytes(_empty_database())
        self._environment = replace(app_environment(), database_url=f"sqlite:///{path}", gh_api_url="http://127.0.0.1")
        self._running = AsyncExitStack()
        self._services = None
        self._interruption = None
        self.outages = 0  # while there is one, the server stays stopped

    async def start(self):
        if self._services or self.outages:
            return
        self._running.enter_context(patch.object(upkeep, "SECONDS_BETWEEN", BETWEEN_ROUNDS_OF_UPKEEP.total_seconds()))
        services = open_services(
            self._environment, FEATURES, self._request, lambda: "a JWT", clock=self._scene.clock, is_scratch=True
        )
        self._services = await self._running.enter_async_context(services)
        await start_working(self._services)
        await upkeep.start_upkeep(self._services)
        await self.settle()

    async def stop(self):
        await self._running.aclose()
        self._services = None

    async def deliver(self, delivery, interruption=None):
        is_overlapping = self._interruption is not None
        await self._send(delivery)
        # A delivery that comes while the server is at work is settled along with that work.
        if not self._services or is_overlapping:
            return
        self._interruption = interruption
        await self.settle()
        self._interruption = None
        if interruption and interruption.has_cut_off:
            await self.stop()
            self._scene.tick()
            await self.start()

    async def miss(self, delivery):
        """The delivery fails on its way, so the server learns of it only from GitHub's list."""
        self._scene.github.attempts.append(DeliveryAttempt(delivery, self._scene.now, False))
        self._scene.plan(timedelta(minutes=5), self._keep_up)

    async def _keep_up(self):
        """The round of upkeep that would be due by now, if they were not so far apart here."""
        if self._services:
            await upkeep.start_upkeep(self._services)
            await self.settle()

    async def queue(self):
        repository = await self._services.database.read(repositories.by_id, self._scene.repository.id)
        return await (await facts_of(self._services, repository)).queue()

    def next_timer(self):
        return self._services.runner.next_timer() if self._services else None

    async def settle(self):
        """Does all that is due, and sends the deliveries that the server asks for again."""
        to_redeliver = self._scene.github.to_redeliver
        await self._services.runner.settle()
        while to_redeliver:
            await self._send(to_redeliver.pop(0))
            await self._services.runner.settle()

    async def _send(self, delivery):
        is_up = self._services is not None
        self._scene.github.attempts.append(DeliveryAttempt(delivery, self._scene.now, is_up))
        if is_up:
            await accept(self._services, delivery.event, delivery.guid, json.dumps(delivery.payload).encode())

    def _forget_old_deliveries(self):
        """An attempt's id is its place in the list, so an old failure is hidden by calling it a success."""
        attempts = self._scene.github.attempts
        oldest = self._scene.now - DELIVERIES_KEPT_FOR
        attempts[:] = [each._replace(succeeded=True) if each.at < oldest else each for each in attempts]

    async def _request(self, method, url, headers, body):
        scene = self._scene
        if "/hook/deliveries" in url:
            self._forget_old_deliveries()
        interruption = self._interruption or Interruption()
        await interruption.before_request(may_overlap=not is_write(method, url, body))
        caller = Caller(APP, scene.github.bot.login, scene.now)
        return await scene.witness.request(caller, method, url, headers, body)
