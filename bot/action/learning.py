"""The repository's history in the Action: the cached one, and what has been merged since."""

from datetime import timedelta

import msgspec

from bot.action.cache import Cache
from bot.clock import Clock
from bot.github.merged import read_merges
from bot.github.remote import Remote
from bot.history.change import Change
from bot.reviewers.history import History

MOST_CHANGES = 2000
FRESH_FOR = timedelta(hours=3)  # sweeps keep it fresher, so an event's run need not ask


class Learner:
    def __init__(self, remote: Remote, cache: Cache, clock: Clock) -> None:
        self._remote, self._cache, self._clock = remote, cache, clock
        self._history: History | None = None

    async def history(self) -> History:
        caught_up_to = self._cache.progress.caught_up_to
        if not caught_up_to or self._clock.now() - caught_up_to > FRESH_FOR:
            await self.catch_up()
        self._history = self._history or self._cache.history() or self._learn(self._changes())
        return self._history

    async def catch_up(self) -> None:
        pages = [each async for each in read_merges(self._remote, self._cache.progress, MOST_CHANGES, self._clock)]
        merged = [change for page, _ in pages for change in page]
        known = {change.number: change for change in self._changes()} if merged else {}
        if new := {change.number: change for change in merged if change.number not in known}:
            changes = sorted((known | new).values(), key=lambda change: change.merged_at)[-MOST_CHANGES:]
            self._cache.changes, self._history = msgspec.msgpack.encode(changes), self._learn(changes)
        self._cache.progress = pages[-1][1]

    def _changes(self) -> list[Change]:
        return msgspec.msgpack.decode(self._cache.changes, type=list[Change]) if self._cache.changes else []

    def _learn(self, changes: list[Change]) -> History:
        self._cache.keep(history := History([(change, True) for change in changes]))
        return history
