"""Answers from GitHub that stay good for a while. Callers that want an answer during its fetch share that fetch."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache

from bot.clock import Clock
from bot.github.nodes import Profile
from bot.records.queue import Queue

T = TypeVar("T")

# A new Busy status, collaborator or entry in the team issue goes unseen for at most this many seconds.
FRESH_FOR = 300
_TEXT_BYTES = 12_000_000
_QUEUE_ENTRIES = 30_000


class Caches:
    """The caches of one process. Every key starts with an installation's or a repository's id."""

    def __init__(self, clock: Clock) -> None:
        def seconds() -> float:
            return clock.now().timestamp()

        self.profiles: TTLCache[tuple[int, int], Profile | None] = TTLCache(20_000, FRESH_FOR, seconds)
        self.texts: LRUCache[tuple[int, str, str], str | None] = LRUCache(_TEXT_BYTES, lambda t: len(t or "") + 400)
        self._answers: TTLCache[Hashable, asyncio.Future[Any]] = TTLCache(4000, FRESH_FOR, seconds)
        self.queues: LRUCache[int, Queue] = LRUCache(_QUEUE_ENTRIES, lambda queue: len(queue.entries) + 1)
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    def lock_on(self, repository_id: int) -> asyncio.Lock:
        return self._locks.setdefault(repository_id, asyncio.Lock())

    async def recent(self, key: Hashable, fetch: Callable[[], Awaitable[T]]) -> T:
        answer: asyncio.Future[T] | None = self._answers.get(key)
        if answer is None or (answer.done() and (answer.cancelled() or answer.exception())):
            answer = self._answers[key] = asyncio.ensure_future(fetch())
        return answer.result() if answer.done() else await asyncio.shield(answer)
