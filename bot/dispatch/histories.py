"""What each repository's history taught, kept in bounded memory and in step with the database."""

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache
from sqlalchemy import Connection

from bot.history.accounts import under_latest_logins
from bot.history.change import Change
from bot.ranking.experience import Experience, reviewers_of
from bot.store import changes
from bot.store.database import Database
from bot.store.repositories import Repository

T = TypeVar("T")

MOST_BYTES = 260_000_000  # with the rest of a process, this fits a 512 MB dyno
_BYTES_A_PERSON = 300


class History:
    def __init__(self, repository: Repository, rows: list[tuple[Change, bool]]) -> None:
        self.epoch, self.revision = repository.epoch, repository.revision
        self.ids: dict[str, int] = {}  # by name in lower case
        self.names: dict[int, str] = {}
        self.reviews: Counter[int] = Counter()  # only those made here on GitHub: a fork's log holds strangers' too
        renamed = under_latest_logins([change for change, _ in rows])
        for change, (_, from_github) in zip(renamed, rows, strict=True):
            self._note_people(change, from_github)
        self.experience = Experience(renamed)

    @property
    def nbytes(self) -> int:
        return self.experience.nbytes + _BYTES_A_PERSON * len(self.ids)

    def extend(self, repository: Repository, rows: list[tuple[Change, bool]]) -> bool:
        """False if it must be rebuilt instead: the changes are old ones, or someone's login has changed."""
        newest = self.experience.newest
        if rows and (not newest or rows[0][0].merged_at < newest - timedelta(days=1)):
            return False
        for change, from_github in rows:
            if any(self.names.get(i, n) != n or self.ids.get(n.lower(), i) != i for n, i in change.ids.items()):
                return False
            self._note_people(change, from_github)
            self.experience.add(change)
        self.revision = repository.revision
        return True

    def _note_people(self, change: Change, from_github: bool) -> None:
        for name, account_id in change.ids.items():
            self.ids[name.lower()], self.names[account_id] = account_id, name
        if from_github:
            self.reviews.update(change.ids[name] for name in reviewers_of(change) if name in change.ids)


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache: LRUCache[int, History] = LRUCache(MOST_BYTES, lambda history: min(history.nbytes, MOST_BYTES))
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._building = asyncio.Lock()  # one at a time, to bound memory and leave connections for intake
        self._thinker = ThreadPoolExecutor(1, "ranking")
        self._last_thought: Future[Any] | None = None

    async def think(self, work: Callable[[], T], *, is_quick: bool = False) -> T:
        """All use of an Experience takes turns here, so that none meets a change, and long work is done in a thread.

        Quick work, of a millisecond or two, is over sooner than a thread would hand the interpreter back to intake.
        """
        if is_quick and (not self._last_thought or self._last_thought.done()):
            return work()
        self._last_thought = thought = self._thinker.submit(work)
        return await asyncio.wrap_future(thought)

    async def of(self, repository: Repository) -> History:
        """At least as new as this row, which is how one process sees what another has learned."""
        async with self._locks.setdefault(repository.id, asyncio.Lock()):
            known = self._cache.get(repository.id)
            if known and known.epoch >= repository.epoch and known.revision >= repository.revision:
                return known
            self._cache.pop(repository.id, None)
            if not (known and known.epoch == repository.epoch and await self._extend(known, repository)):
                async with self._building:
                    known = await self._database.read_much(_build, repository)
            self._cache[repository.id] = known
            return known

    def close(self) -> None:
        self._thinker.shutdown(wait=False)

    async def _extend(self, history: History, repository: Repository) -> bool:
        rows = await self._database.read_much(changes.revised, repository.id, history.revision, repository.revision)
        return await self.think(lambda: history.extend(repository, rows), is_quick=len(rows) <= 2)


def _build(connection: Connection, repository: Repository) -> History:
    return History(repository, changes.revised(connection, repository.id, -1, repository.revision))
