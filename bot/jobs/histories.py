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
from bot.store.repositories import StoredRepository
from bot.store.spill import Spill

T = TypeVar("T")

MOST_BYTES = 60_000_000
_BYTES_A_PERSON = 300


class History:
    def __init__(self, repository: StoredRepository, rows: list[tuple[Change, bool]]) -> None:
        self.epoch, self.revision = repository.epoch, repository.revision
        self.ids: dict[str, int] = {}  # by name in lower case
        self.names: dict[int, str] = {}
        self.authors: set[int] = set()
        self.reviews: Counter[int] = Counter()  # only those made here on GitHub: a fork's log holds strangers' too
        renamed = under_latest_logins([change for change, _ in rows])
        for change, (_, from_github) in zip(renamed, rows, strict=True):
            self._note_people(change, from_github)
        self.experience = Experience(renamed)

    @property
    def nbytes(self) -> int:
        return self.experience.nbytes + _BYTES_A_PERSON * len(self.ids)

    def extend(self, repository: StoredRepository, rows: list[tuple[Change, bool]]) -> bool:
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
        if change.author in change.ids:
            self.authors.add(change.ids[change.author])
        if from_github:
            self.reviews.update(change.ids[name] for name in reviewers_of(change) if name in change.ids)


class _Shelf(LRUCache[int, History]):
    """What is pushed out goes to disk, from where it comes back a hundred times sooner than it could be rebuilt."""

    def __init__(self) -> None:
        super().__init__(MOST_BYTES, lambda history: min(history.nbytes, MOST_BYTES))
        self.spill = Spill()

    def popitem(self) -> tuple[int, History]:
        repository_id, history = super().popitem()
        self.spill.put(repository_id, history)
        return repository_id, history

    def take(self, repository_id: int) -> History | None:
        return self.pop(repository_id, None) or self.spill.take(repository_id)


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._shelf = _Shelf()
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

    async def of(self, repository: StoredRepository) -> History:
        """At least as new as this row, which is how one process sees what another has learned."""
        async with self._locks.setdefault(repository.id, asyncio.Lock()):
            known = self._shelf.take(repository.id)
            if not (known and await self._bring_up_to_date(known, repository)):
                async with self._building:
                    known = await self._database.read_much(_build, repository)
            self._shelf[repository.id] = known
            return known

    def close(self) -> None:
        self._thinker.shutdown(wait=False)
        self._shelf.spill.close()

    async def _bring_up_to_date(self, history: History, repository: StoredRepository) -> bool:
        if history.epoch >= repository.epoch and history.revision >= repository.revision:
            return True
        if history.epoch != repository.epoch:
            return False
        rows = await self._database.read_much(changes.revised, repository.id, history.revision, repository.revision)
        return await self.think(lambda: history.extend(repository, rows), is_quick=len(rows) <= 2)


def _build(connection: Connection, repository: StoredRepository) -> History:
    return History(repository, changes.revised(connection, repository.id, -1, repository.revision))
