"""Backtests for the dashboard, made on demand, one at a time, and kept until the history or the config changes.

They run in another process. A thread would compete with intake for the interpreter, and not give its memory back.
"""

import asyncio
import multiprocessing
import os
from collections.abc import Callable
from typing import NamedTuple

import structlog
from cachetools import LRUCache

from bot.config.policy import Policy
from bot.evaluation.backtest import Backtest, backtest_records
from bot.evaluation.findings import Origin
from bot.store import overview
from bot.store.database import Database
from bot.store.repositories import StoredRepository

MOST_LEARNED = 5000  # changes
LAST_RANKED = 1000
MOST_KEPT = 64  # results, of some kilobytes each
SECONDS_FOR_ONE = 600
SECONDS_A_PAGE_WAITS = 1.5

log = structlog.get_logger()


class Made(NamedTuple):
    epoch: int
    revision: int
    policy: Policy
    result: Backtest | None  # None if it failed


class Backtests:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._made: LRUCache[int, Made] = LRUCache(MOST_KEPT)
        self._making: dict[int, asyncio.Task[None]] = {}
        self._one_at_a_time = asyncio.Lock()

    async def of(self, repository: StoredRepository, policy: Policy) -> Made | None:
        """Returns the repository's backtest, or None while it is being made.

        A result that only lacks the latest merges is returned while a new one is made. A result from another config is
        not, and nor is one from another epoch, which may name someone who has been erased.
        """
        made = self._usable(repository, policy)
        if not (made and made.revision >= repository.revision) and repository.id not in self._making:
            self._making[repository.id] = asyncio.create_task(self._make(repository, policy))
        if not made:
            await asyncio.wait([self._making[repository.id]], timeout=SECONDS_A_PAGE_WAITS)
            made = self._usable(repository, policy)
        if made and not made.result:
            # A failure is shown once, and a reload tries again.
            del self._made[repository.id]
        return made

    async def close(self) -> None:
        for task in self._making.values():
            task.cancel()
        await asyncio.gather(*self._making.values(), return_exceptions=True)

    def _usable(self, repository: StoredRepository, policy: Policy) -> Made | None:
        made = self._made.get(repository.id)
        return made if made and made.epoch == repository.epoch and made.policy == policy else None

    async def _make(self, repository: StoredRepository, policy: Policy) -> None:
        result = None
        try:
            async with self._one_at_a_time, asyncio.timeout(SECONDS_FOR_ONE):
                records = await self._database.read_much(overview.newest_records, repository.id, MOST_LEARNED)
                is_served, command = bool(repository.installed_at), f"`usher backtest --repo {repository.full_name}`"
                origin = Origin(is_from_github=is_served, is_served=is_served, to_rank_all=command)
                result = await _in_a_process(backtest_records, records, policy, LAST_RANKED, origin)
        except Exception as error:
            log.error("a backtest failed", repository=repository.id, error=repr(error))
        finally:
            del self._making[repository.id]
        self._made[repository.id] = Made(repository.epoch, repository.revision, policy, result)


async def _in_a_process(function: Callable[..., Backtest], *arguments: object) -> Backtest:
    # Leaving the `with` block ends the process.
    with multiprocessing.get_context("spawn").Pool(1, os.nice, (19,)) as pool:
        pending = pool.apply_async(function, arguments)
        while not pending.ready():  # noqa: ASYNC110 (a thread that waited for it could not be cancelled)
            await asyncio.sleep(0.05)
        return pending.get()
