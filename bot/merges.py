"""Collecting a repository's merges where there is no database: in the Action and in the commands."""

from collections.abc import Callable
from datetime import timedelta

import msgspec
from msgspec.structs import replace

from bot.github.merged import read_page, with_smaller_pages
from bot.github.paging import MOST_FAILURES_IN_A_ROW
from bot.github.remote import Remote
from bot.github.transport import Unavailable
from bot.history.change import Change, merge_order
from bot.records.progress import Progress
from bot.reviewers.history import History
from bot.reviewers.stored_history import load_history, store_history

# GitHub can take half a second for each merge, and gives up after ten. So when time is short, pages start small,
# and grow while they are quick.
FIRST_PAGE, QUICK_PAGE = 15, timedelta(seconds=3)


class KeptMerges(msgspec.Struct, kw_only=True):
    """What is kept between runs."""

    progress: Progress = msgspec.field(default_factory=Progress)
    changes: bytes = b""  # the merges, as MessagePack
    learned: bytes = b""  # the stored form of their History, which saves learning them again


class Merges:
    """A repository's newest merges, up to `most`. What is read and learned goes into `kept`."""

    def __init__(self, kept: KeptMerges, most: int) -> None:
        self.kept = kept
        self._most = most
        self._history: History | None = None

    @property
    def has_all(self) -> bool:
        """Whether a pass through the merges has ever been completed."""
        return bool(self.kept.progress.caught_up_to)

    @property
    def is_behind(self) -> bool:
        """Whether a pass through the merges is still under way."""
        return bool(self.kept.progress.started_at)

    def changes(self) -> list[Change]:
        """Returns the stored merges, oldest first."""
        return msgspec.msgpack.decode(self.kept.changes, type=list[Change]) if self.kept.changes else []

    def history(self) -> History:
        self._history = self._history or load_history(self.kept.learned)
        if not self._history:
            self._history = History.of_merges([(change, True) for change in self.changes()])
            self.kept.learned = store_history(self._history)
        return self._history

    async def read_on(
        self,
        remote: Remote,
        time: timedelta | None = None,
        enough: int | None = None,
        on_page: Callable[[int], None] = lambda count: None,
    ) -> None:
        """Goes on from where reading last stopped, until the pass ends, the time is up or `enough` have been read.

        What it has read is kept even if it then fails. `on_page` is given the number read in this call.
        """
        kept, clock, merged, failures = self.kept, remote.client.clock, list[Change](), 0
        deadline = clock.now() + time if time else None
        if time and not self.is_behind:
            kept.progress = replace(kept.progress, page_size=FIRST_PAGE)
        try:
            while True:
                began_at = clock.now()
                try:
                    page, kept.progress = await read_page(remote, kept.progress, self._most, began_at)
                except Unavailable:
                    kept.progress = with_smaller_pages(kept.progress)
                    failures += 1
                    if failures >= MOST_FAILURES_IN_A_ROW:
                        raise
                    continue
                merged += page
                on_page(len(merged))
                has_enough = enough is not None and kept.progress.read >= enough
                if not self.is_behind or has_enough or (deadline and clock.now() >= deadline):
                    return
                if time and not failures and clock.now() < began_at + QUICK_PAGE:
                    kept.progress.page_size = min(2 * kept.progress.page_size, Progress().page_size)
                # Without a time limit only failures in a row count, since a long read may meet many and still progress.
                failures = failures if time else 0
        finally:
            self._take_in(merged)

    def _take_in(self, merged: list[Change]) -> None:
        known = {change.number: change for change in self.changes()} if merged else {}
        if new := {change.number: change for change in merged if change != known.get(change.number)}:
            changes = sorted((known | new).values(), key=merge_order)[-self._most :]
            self.kept.changes = msgspec.msgpack.encode(changes)
            self.kept.learned = b""
            self._history = None
