"""Quotas across threads. Each use is stored in the seal of the thread where it happened, and counted from there."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.action.cache import QuotaUses
from bot.action.catching_up import CatchUp
from bot.action.remote import TokenRemote
from bot.dispatch.commands import ANSWERS_TO_AN_OUTSIDER
from bot.github.nodes import Listed
from bot.jobs.unread import OVERLAP
from bot.records.limits import Quota
from bot.records.memory import OwnComment
from bot.sealed.seals import claimed_seal
from bot.sealed.threads import MARK
from bot.text.sticky import STICKY

# No quota has a longer period, so the cache holds only the uses of this long.
LONGEST_PERIOD = timedelta(days=1)


class Quotas:
    def __init__(self, remote: TokenRemote, catch_up: CatchUp, cached: QuotaUses | None) -> None:
        self._remote = remote
        self._catch_up = catch_up
        self._clock = remote.client.clock
        self._counted = cached or QuotaUses(since=self._clock.now(), until=self._clock.now())
        self._is_up_to_date = False
        # This run's uses, by thread. Other runs see them only once they are written to a seal.
        self._new: dict[int, dict[str, datetime]] = {}

    def on(self, number: int) -> dict[str, datetime]:
        """The uses on a thread that still count, with the time at which each ends."""
        return {key: end for key, end in self._all_on(number).items() if end > self._clock.now()}

    def note(self, number: int, uses: dict[str, datetime]) -> None:
        """Adds the uses that GitHub shows on a thread."""
        if uses:
            self._counted.by_thread[number] = self._counted.by_thread.get(number, {}) | uses

    def count_again(self) -> None:
        """Makes the next use read GitHub anew, since another run may have added some."""
        self._is_up_to_date = False

    async def use(
        self, limits: Sequence[Quota], person_id: int, number: int, subject: str, asked_at: datetime | None
    ) -> bool:
        """Counts one use of each quota and returns True, or counts none and returns False if any is used up.

        A refusal is not stored, so a later run may meet the same command again. The quota must therefore have had room
        at `asked_at` as well as now.
        """
        now = self._clock.now()
        asked_at = min(asked_at or now, now)
        await self._count_since(asked_at - max(quota.period for quota in limits))
        keys = {f"{quota.name}:{person_id}:{subject}": quota for quota in limits}
        new = {key: quota for key, quota in keys.items() if key not in self.on(number)}
        if any(self._is_used_up(quota, person_id, number, at) for quota in new.values() for at in (asked_at, now)):
            return False
        self._new.setdefault(number, {}).update({key: now + quota.period for key, quota in new.items()})
        return True

    async def for_the_cache(self) -> QuotaUses:
        """Returns the recent uses for the cache, so that the next run reads only the threads that have changed."""
        await self._count_since(since := self._clock.now() - LONGEST_PERIOD)
        by_thread = {number: uses for number, uses in self._counted.by_thread.items() if max(uses.values()) > since}
        lost = {number: opened_at for number, opened_at in self._counted.lost.items() if opened_at > since}
        return QuotaUses(since, self._counted.until, by_thread, lost)

    def _all_on(self, number: int) -> dict[str, datetime]:
        return self._counted.by_thread.get(number, {}) | self._new.get(number, {})

    def _is_used_up(self, quota: Quota, person_id: int, number: int, at: datetime) -> bool:
        whose, threads = f"{quota.name}:{person_id}:", {*self._counted.by_thread, *self._new}
        ends = [end for thread in threads for key, end in self._all_on(thread).items() if key.startswith(whose)]
        # A lost seal may have held anyone's use, so each such thread counts as one use for everyone.
        ends += [opened_at + quota.period for other, opened_at in self._counted.lost.items() if other != number]
        return sum(at < end < at + 2 * quota.period for end in ends) >= quota.most

    async def _count_since(self, since: datetime) -> None:
        """Counts the uses since a time. Each use comes with a write, so only threads updated since then are read."""
        counted, read_at = self._counted, self._remote.overview_read_at
        if since >= counted.since and self._is_up_to_date:
            return
        unread_since = since if since < counted.since else max(since, counted.until - OVERLAP)
        async for thread in self._remote.changed_since(unread_since):
            await self._count_on(thread)
        has_a_gap = unread_since > counted.until
        counted.since = since if has_a_gap else min(since, counted.since)
        counted.until, self._is_up_to_date = read_at, True

    async def _count_on(self, thread: Listed) -> None:
        found = await self._catch_up.found_on(thread)
        is_marked = any(each.content == MARK and each.viewer_has_reacted for each in thread.reaction_groups or ())
        # The mark shows that Usher has commented, so its comment may be among those that the list left out.
        if is_marked and not found:
            await self._remote.add_earlier_comments(
                thread.number, thread.latest, lambda comment: bool(claimed_seal(comment, thread.number))
            )
            found = await self._catch_up.found_on(thread)
        if is_marked and (not found or found.state.thread.memory.posts.get(STICKY, OwnComment()).deleted):
            self._counted.lost[thread.number] = thread.created_at
        self.note(thread.number, found.state.quota_uses if found else {})
        # An answer that is only a reaction may be on a thread with no seal.
        answers = ANSWERS_TO_AN_OUTSIDER
        for comment in thread.latest:
            times = [
                each.created_at for each in comment.answer_reactions if each.viewer_has_reacted and each.created_at
            ]
            if times and comment.author:
                self.note(
                    thread.number, {f"{answers.name}:{comment.author.id}:{comment.id}": times[0] + answers.period}
                )
