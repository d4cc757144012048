"""What the dashboard reads from GitHub. A long read goes on in the background, while the page shows what is held."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Generic, TypeVar

import structlog
from cachetools import LRUCache

from bot.errors import without_credentials
from bot.jobs.services import Services
from bot.jobs.settings import GITHUB_FAILURES
from bot.store.repositories import StoredRepository

T = TypeVar("T")

SECONDS_A_PAGE_WAITS = 3
# A result is reused for this long, so that paging and reloading ask GitHub nothing.
FRESH_FOR = timedelta(seconds=30)
AT_ONCE = 4  # reads
# A page about many repositories leaves this share of an installation's rate limit unused.
KEPT_FOR_PULL_REQUESTS = 0.5
NOT_INSTALLED = "The App is not installed here, so it cannot read the pull requests."

log = structlog.get_logger()


@dataclass
class Live(Generic[T]):
    found: T | None = None  # by the last read that succeeded
    problem: str = ""  # of the last read
    ended_at: datetime | None = None  # of the last read
    task: asyncio.Task[None] | None = None

    @property
    def is_reading(self) -> bool:
        return self.task is not None


class Readings(Generic[T]):
    """Reads something from GitHub for each repository in the background, and holds the results of `most` repositories.

    `read` is given a repository and what was last found for it.
    """

    def __init__(
        self, services: Services, read: Callable[[StoredRepository, T | None], Awaitable[T]], most: int
    ) -> None:
        self._services = services
        self._read = read
        self._held: LRUCache[int, Live[T]] = LRUCache(most)
        self._tasks: set[asyncio.Task[None]] = set()
        self._places = asyncio.Semaphore(AT_ONCE)

    async def of(self, repository: StoredRepository) -> Live[T]:
        return (await self.of_each([repository], FRESH_FOR))[0]

    async def of_each(self, repositories: list[StoredRepository], fresh_for: timedelta) -> list[Live[T]]:
        """Starts a read for each repository with no fresh result, waits briefly, and returns what is held for each."""
        every, now = [], self._services.clock.now()
        for repository in repositories:
            every.append(live := self._held.setdefault(repository.id, Live()))
            is_fresh = live.ended_at and live.ended_at <= now < live.ended_at + (
                FRESH_FOR if live.problem else fresh_for
            )
            if not repository.installed_at:
                live.problem = NOT_INSTALLED
            elif not (live.task or is_fresh):
                live.task = asyncio.create_task(self._renew(live, repository, is_one_of_many=len(repositories) > 1))
                self._tasks.add(live.task)
                live.task.add_done_callback(self._tasks.discard)
        if tasks := [live.task for live in every if live.task]:
            await asyncio.wait(tasks, timeout=SECONDS_A_PAGE_WAITS)
        # Pages get copies. If a read ended while a page was being made, the page would have neither rows nor a reload.
        return [replace(live) for live in every]

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _renew(self, live: Live[T], repository: StoredRepository, *, is_one_of_many: bool) -> None:
        try:
            async with self._places if is_one_of_many else nullcontext():
                if is_one_of_many and self._is_low_on_requests(repository):
                    live.problem = "It was not read, to leave GitHub's rate limit to the pull requests."
                    return
                live.found, live.problem = await self._read(repository, live.found), ""
        except GITHUB_FAILURES as error:
            live.problem = f"The pull requests could not be read: {without_credentials(str(error) or 'no access')}."
        except Exception:
            log.exception("a page's read failed", repository=repository.id)
            live.problem = "Reading failed. The server's log says why."
        finally:
            live.task, live.ended_at = None, self._services.clock.now()

    def _is_low_on_requests(self, repository: StoredRepository) -> bool:
        limit = self._services.github.installation(repository.installation_id).rate_limits.get("graphql")
        is_current = limit and limit.resets_at > self._services.clock.now()
        return bool(limit and is_current and limit.remaining < KEPT_FOR_PULL_REQUESTS * limit.limit)
