"""The queue for the dashboard. A long read goes on in the background, while the page shows what is held."""

import asyncio
from typing import NamedTuple

from bot.errors import without_credentials
from bot.jobs.services import Services
from bot.jobs.settings import GITHUB_FAILURES, facts_of
from bot.records.queue import Queue
from bot.store.repositories import StoredRepository

SECONDS_A_PAGE_WAITS = 5


class Live(NamedTuple):
    queue: Queue | None
    is_reading: bool = False
    problem: str = ""


class Queues:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._reading: dict[int, asyncio.Task[Live]] = {}

    async def of(self, repository: StoredRepository) -> Live:
        if not repository.installed_at:
            return Live(None, problem="The App is not installed here, so it cannot read the open pull requests.")
        task = self._reading.get(repository.id)
        if not task or task.done():
            task = self._reading[repository.id] = asyncio.create_task(self._read(repository))
        await asyncio.wait([task], timeout=SECONDS_A_PAGE_WAITS)
        if not task.done():
            return Live(self._services.caches.queues.get(repository.id), is_reading=True)
        self._reading.pop(repository.id, None)
        return task.result()

    async def close(self) -> None:
        for task in self._reading.values():
            task.cancel()
        await asyncio.gather(*self._reading.values(), return_exceptions=True)

    async def _read(self, repository: StoredRepository) -> Live:
        try:
            return Live(await (await facts_of(self._services, repository)).queue())
        except GITHUB_FAILURES as error:
            problem = f"The open pull requests could not be read: {without_credentials(str(error) or 'no access')}."
            return Live(self._services.caches.queues.get(repository.id), problem=problem)
