"""Keeping each repository's history up to date with its merges. All are stored, and the busiest are also in memory."""

import asyncio
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

from bot.reviewers.history import History
from bot.store import changes, histories
from bot.store.database import Database
from bot.store.histories import HistoryAt
from bot.store.repositories import StoredRepository

MOST_BYTES = 20_000_000
# Adding more changes than this would hold up the event loop, so the whole history is learned again in a thread.
_MOST_ADDED = 100
# A history is stored only after this many revisions. Storing half a megabyte after every merge would cost more than it
# saves.
_STORED_EVERY = 20


class _Held(NamedTuple):
    learned: HistoryAt
    stored_revision: int


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: LRUCache[int, _Held] = LRUCache(MOST_BYTES, _size_of)
        self._repository_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        # One history is learned at a time, to bound memory. Each account has one place in the line for that, so an
        # account with many new repositories does not hold up the others.
        self._account_locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def of(self, repository: StoredRepository) -> History:
        """The history, at least as new as the repository's row, so that it has the merges other processes stored."""
        async with self._repository_locks.setdefault(repository.id, asyncio.Lock()):
            held = self._held.pop(repository.id, None)
            if not held or held.learned.epoch < repository.epoch:
                stored = await self._database.read(histories.load, repository)
                held = stored and _Held(stored, stored.revision)
            learned = held and await self._with_new_merges(held.learned, repository)
            if held and learned and learned.revision < held.stored_revision + _STORED_EVERY:
                self._held[repository.id] = held._replace(learned=learned)
                return learned.history
            learned = learned or await self._learn(repository)
            await self._database.write(histories.save, repository.id, learned)
            self._held[repository.id] = _Held(learned, learned.revision)
            return learned.history

    async def _with_new_merges(self, learned: HistoryAt, repository: StoredRepository) -> HistoryAt | None:
        """Returns the history with the latest merges added, or None if it has to be learned again from the start."""
        if learned.revision >= repository.revision:
            return learned
        rows = await self._database.read_much(changes.revised, repository.id, learned.revision, repository.revision)
        if len(rows) <= _MOST_ADDED and learned.history.extend(rows):
            return learned._replace(revision=repository.revision)
        return None

    async def _learn(self, repository: StoredRepository) -> HistoryAt:
        async with self._account_locks.setdefault(repository.account_id, asyncio.Lock()):
            return await self._database.read_one_at_a_time(histories.learn, repository)


def _size_of(held: _Held) -> int:
    return min(held.learned.history.nbytes, MOST_BYTES)
