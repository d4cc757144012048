"""The repository's history in the Action: the cached one, and as much more as there is time to read."""

from datetime import timedelta

import msgspec
from msgspec.structs import replace

from bot.action.cache import Cache
from bot.errors import Later
from bot.github.merged import read_page, with_smaller_pages
from bot.github.paging import MOST_FAILURES_IN_A_ROW
from bot.github.remote import Remote
from bot.github.transport import Unavailable
from bot.history.change import Change
from bot.records.progress import ENOUGH_HISTORY, Progress
from bot.reviewers.history import History

MOST_CHANGES = 2000
FRESH_FOR = timedelta(hours=6)  # sweeps keep it fresher, so an event's run need not ask
TIME_FOR_A_GREETING = timedelta(seconds=30)
# GitHub can take half a second for each merge, and gives up after ten. So pages start small, and grow while quick.
FIRST_PAGE, QUICK_PAGE = 15, timedelta(seconds=3)


class Learner:
    def __init__(self, remote: Remote, cache: Cache) -> None:
        self._remote = remote
        self._cache = cache
        self._clock = remote.client.clock
        self._history: History | None = None
        self._has_read = False

    @property
    def has_all(self) -> bool:
        """Whether it has once been read to its end."""
        return bool(self._cache.progress.caught_up_to)

    @property
    def is_behind(self) -> bool:
        """Whether a pass through the merges is still under way."""
        return bool(self._cache.progress.started_at)

    @property
    def read(self) -> int:
        """How many merges the pass that is under way has read."""
        return self._cache.progress.read

    async def history(self) -> History:
        """Reads only a few pages, since a pull request is waiting."""
        progress = self._cache.progress
        is_fresh = progress.caught_up_to and self._clock.now() - progress.caught_up_to < FRESH_FOR
        if not (self._has_read or is_fresh or progress.read >= ENOUGH_HISTORY):
            await self.read_on(TIME_FOR_A_GREETING, ENOUGH_HISTORY)
        self._history = self._history or self._cache.history() or self._learn(self._changes())
        return self._history

    async def read_on(self, time: timedelta, enough: int = MOST_CHANGES) -> None:
        """Goes on from where reading last stopped. It fails only if that leaves no history at all."""
        merged: list[Change] = []
        try:
            await self._read_pages(merged, time, enough)
        except (Unavailable, Later):
            if not (merged or self._cache.changes):
                raise
        self._has_read = True
        known = {change.number: change for change in self._changes()} if merged else {}
        if new := {change.number: change for change in merged if change.number not in known}:
            changes = sorted((known | new).values(), key=lambda change: change.merged_at)[-MOST_CHANGES:]
            self._cache.changes, self._history = msgspec.msgpack.encode(changes), self._learn(changes)

    async def _read_pages(self, merged: list[Change], time: timedelta, enough: int) -> None:
        cache, deadline, failures = self._cache, self._clock.now() + time, 0
        if not self.is_behind:
            cache.progress = replace(cache.progress, page_size=FIRST_PAGE)
        while True:
            began_at = self._clock.now()
            try:
                page, cache.progress = await read_page(self._remote, cache.progress, MOST_CHANGES, began_at)
            except Unavailable:
                cache.progress = with_smaller_pages(cache.progress)
                if (failures := failures + 1) == MOST_FAILURES_IN_A_ROW:
                    raise
                continue
            merged += page
            if not self.is_behind or cache.progress.read >= enough or self._clock.now() >= deadline:
                return
            if not failures and self._clock.now() < began_at + QUICK_PAGE:
                cache.progress.page_size = min(2 * cache.progress.page_size, Progress().page_size)

    def _changes(self) -> list[Change]:
        return msgspec.msgpack.decode(self._cache.changes, type=list[Change]) if self._cache.changes else []

    def _learn(self, changes: list[Change]) -> History:
        self._cache.keep(history := History([(change, True) for change in changes]))
        return history
