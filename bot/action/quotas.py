"""The limits across threads, counted from what GitHub shows. Each use is in the seal of the thread that it was on."""

from datetime import datetime

from bot.action.catching_up import CatchUp
from bot.action.remote import TokenRemote
from bot.dispatch.commands import ANSWERS_TO_AN_OUTSIDER
from bot.github.nodes import Listed
from bot.jobs.unread import Search, changed_threads
from bot.records.limits import Quota
from bot.records.memory import OwnComment
from bot.sealed.seals import claimed_seal
from bot.sealed.threads import MARK
from bot.text.sticky import STICKY


class Quotas:
    def __init__(self, remote: TokenRemote, catch_up: CatchUp) -> None:
        self._remote = remote
        self._catch_up = catch_up
        self._clock = remote.client.clock
        self._uses: dict[int, dict[str, datetime]] = {}  # by thread, and then by quota, person and subject
        self._lost: dict[int, datetime] = {}  # when each thread was opened whose seal is gone
        self._counted_since = self._clock.now()

    def on(self, number: int) -> dict[str, datetime]:
        """The uses on a thread that still count, with the time at which each ends."""
        return {key: end for key, end in self._uses.get(number, {}).items() if end > self._clock.now()}

    def note(self, number: int, uses: dict[str, datetime]) -> None:
        self._uses[number] = uses | self._uses.get(number, {})

    def count_again(self) -> None:
        """Makes the next use read GitHub anew, since another run may have added some."""
        self._counted_since = self._clock.now()

    async def use(self, quota: Quota, person_id: int, number: int, subject: str, asked_at: datetime | None) -> bool:
        """A refusal leaves no trace. So what was asked for earlier is also held to the count of that time."""
        now, whose = self._clock.now(), f"{quota.name}:{person_id}:"
        asked_at = min(asked_at or now, now)
        await self._count_since(asked_at - quota.period)
        if whose + subject in self.on(number):
            return True
        ends = [end for uses in self._uses.values() for key, end in uses.items() if key.startswith(whose)]
        # Anyone may have had a use where the seal is gone, so that counts as one.
        ends += [opened_at + quota.period for other, opened_at in self._lost.items() if other != number]
        if any(sum(at < end < at + 2 * quota.period for end in ends) >= quota.most for at in (asked_at, now)):
            return False
        self.note(number, {whose + subject: now + quota.period})
        return True

    async def _count_since(self, since: datetime) -> None:
        """A use comes with a write, so it is on a thread that has been updated since."""
        if since >= self._counted_since:
            return
        search = Search(since=since, started_at=self._clock.now())
        async for page in changed_threads(self._remote, search, self._remote.latest_overview):
            for thread in page:
                if thread.updated_at >= since:
                    await self._count_on(thread)
        self._counted_since = since

    async def _count_on(self, thread: Listed) -> None:
        found = await self._catch_up.found_on(thread)
        is_marked = any(each.content == MARK and each.viewer_has_reacted for each in thread.reaction_groups or ())
        if is_marked and not found:  # so Usher's comment is among those that the list has left out
            await self._remote.add_earlier_comments(
                thread.number, thread.latest, lambda comment: bool(claimed_seal(comment, thread.number))
            )
            found = await self._catch_up.found_on(thread)
        if is_marked and (not found or found.carried.thread.memory.posts.get(STICKY, OwnComment()).deleted):
            self._lost[thread.number] = thread.created_at
        self.note(thread.number, found.carried.quota_uses if found else {})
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
