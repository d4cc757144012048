"""Each repository's history, kept in bounded memory and in step with the database."""

import asyncio
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache
from sqlalchemy import Connection

from bot.reviewers.history import History
from bot.store import changes
from bot.store.database import Database
from bot.store.repositories import StoredRepository

MOST_BYTES = 60_000_000
_MOST_ADDED = 100  # changes, on the event loop; past that it is rebuilt in a thread


class _Built(NamedTuple):
    epoch: int
    revision: int
    history: History


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._built: LRUCache[int, _Built] = LRUCache(MOST_BYTES, lambda built: min(built.history.nbytes, MOST_BYTES))
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._building = asyncio.Lock()  # one at a time, to bound memory and leave connections for intake

    async def of(self, repository: StoredRepository) -> History:
        """A history at least as new as this row, which is how one process sees what another has learned."""
        async with self._locks.setdefault(repository.id, asyncio.Lock()):
            built = self._built.get(repository.id)
            if built and built.epoch >= repository.epoch and built.revision >= repository.revision:
                return built.history
            self._built.pop(repository.id, None)
            if not (built and await self._extend(built, repository)):
                async with self._building:
                    built = _Built(0, 0, await self._database.read_much(_build, repository))
            self._built[repository.id] = _Built(repository.epoch, repository.revision, built.history)
            return built.history

    async def _extend(self, built: _Built, repository: StoredRepository) -> bool:
        if built.epoch != repository.epoch:
            return False
        rows = await self._database.read_much(changes.revised, repository.id, built.revision, repository.revision)
        return len(rows) <= _MOST_ADDED and built.history.extend(rows)


def _build(connection: Connection, repository: StoredRepository) -> History:
    return History(changes.revised(connection, repository.id, -1, repository.revision))
