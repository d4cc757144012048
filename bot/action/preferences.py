"""Keeping opt-outs, absences, limits and subscriptions as sealed comments on a closed issue: the preferences issue.

A change first adds a comment with all of the person's preferences, and only then deletes the comments that it replaces.
So two runs at once leave two comments, which are read together, and nothing is lost.
"""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from gidgethub import BadRequest

from bot.action.cache import Cache
from bot.action.posting import rewrite_and_list
from bot.dispatch.markup import plain
from bot.github.client import QueryRefused, is_final
from bot.github.nodes import Account, Page, PreferencesIssue
from bot.github.queries import PREFERENCES_LABEL
from bot.github.remote import Remote
from bot.records.preferences import MOST_TOPICS, Preference, is_subscription
from bot.sealed import seals
from bot.sealed.preferences import last_words, read_preferences_issue
from bot.sealed.trust import Trust
from bot.writing.storage import TOO_MANY_TOPICS, NotKept

MOST_PEOPLE = 1500
# This is lower than MOST_PEOPLE, so that strangers' subscriptions always leave room for an opt-out.
MOST_SUBSCRIBERS = 500
# This many preferences keep a comment well within GitHub's limit on length.
MOST_IN_A_COMMENT = 400
NOWHERE_TO_KEEP = (
    "I have nowhere to keep that, so it has not taken effect. A maintainer can fix this: the repository needs issues "
    "switched on, and Usher's workflow needs the permission `issues: write`."
)
_ISSUE = {
    "title": "Usher keeps opt-outs, absences and subscriptions here",
    "body": "The comments below hold what people have told Usher. Please leave this issue, its label and its "
    "comments as they are: without them, people who have opted out may be pinged again.",
    "labels": [PREFERENCES_LABEL],
}


class KeptPreferences:
    def __init__(self, remote: Remote, trust: Trust, cache: Cache) -> None:
        self._remote = remote
        self._trust = trust
        self._cache = cache
        self._by_comment: dict[int, list[Preference]] = {}
        self._writable: list[PreferencesIssue] = []
        self._can_make_an_issue = True
        self.issue_numbers: list[int] = []
        self.all: list[Preference] = []  # oldest first

    @property
    def people(self) -> int:
        return len({each.person_id for each in self.all})

    async def read(self, issues: list[PreferencesIssue], viewer: Account | None, *, whole: bool) -> None:
        """Reads the preferences issues. Unless `whole` is set, the cache's copy stands in for older comments."""
        read_until = {} if whole else self._cache.homes_read_until
        for issue in issues:
            newest = max((each.id for each in issue.comments), default=0)
            self._by_comment |= await read_preferences_issue(
                self._remote, issue, self._trust, read_until.get(issue.number, 0)
            )
            if not issue.comments.page_info.more:
                self._cache.homes_read_until[issue.number] = newest
        is_cut = any(issue.comments.page_info.more for issue in issues)
        self._take_in([*(self._cache.preferences if is_cut else ()), *_flat(self._by_comment.values())])
        self.issue_numbers = sorted({*self.issue_numbers, *(issue.number for issue in issues)})
        # With a person's token, write only to an issue that this person opened. Elsewhere their comments would no
        # longer be trusted if they lost their write access.
        own = [issue for issue in issues if viewer and (viewer.login.endswith("[bot]") or issue.author == viewer)]
        self._writable = sorted(own, key=lambda issue: (issue.locked, -issue.number)) or self._writable

    async def lacking(self, former_numbers: Iterable[int]) -> list[Preference]:
        """Returns the preferences that survive only in the cache's copy, or on an issue that has lost its label."""
        copies = list(self._cache.preferences)
        for number in set(former_numbers) - set(self.issue_numbers):
            async for page in self._remote.comment_pages(number):
                unlabelled = PreferencesIssue(number, comments=Page(page.nodes))
                copies += _flat((await read_preferences_issue(self._remote, unlabelled, self._trust)).values())
        return self._new_among(copies)

    def check(self, said: list[Preference]) -> None:
        """Raises NotKept if saving one command's preferences would exceed the limit on topics or on people."""
        own = [each for each in self.all if each.person_id == said[0].person_id]
        if sum(map(is_subscription, last_words([*own, *said]))) > MOST_TOPICS:
            raise NotKept(TOO_MANY_TOPICS)
        if not own and self.people >= (MOST_SUBSCRIBERS if is_subscription(said[0]) else MOST_PEOPLE):
            raise NotKept("I can keep no more people's preferences here, so that has not taken effect.")

    async def save(self, said: list[Preference]) -> list[Preference]:
        """Saves the preferences that are not stored yet, and returns them. Raises NotKept."""
        if not (new := self._new_among(said)):
            return []
        people = {each.person_id for each in new}
        theirs = last_words(each for each in (*self.all, *new) if each.person_id in people)
        taken_in = [key for key, held in self._by_comment.items() if all(each.person_id in people for each in held)]
        try:
            async with self._writable_issue() as number:
                for start in range(0, len(theirs), MOST_IN_A_COMMENT):
                    await self._add(number, theirs[start : start + MOST_IN_A_COMMENT])
                for comment_id in taken_in:
                    del self._by_comment[comment_id]
                    # Another run may have deleted the comment first, or the comment may be on a locked issue.
                    with suppress(BadRequest):
                        await self._send("DELETE", f"issues/comments/{comment_id}")
        except (BadRequest, QueryRefused) as error:
            if isinstance(error, BadRequest) and not is_final(error):
                raise
            if not self._writable:
                self._can_make_an_issue = False
                raise NotKept(NOWHERE_TO_KEEP) from None
            # This issue may be full, so try the next issue, and make a new issue when none is left.
            del self._writable[0]
            self._can_make_an_issue &= "more than 2500 comments" in str(error) or "locked" in str(error)
            await self.save(said)
        return new

    def _new_among(self, said: list[Preference]) -> list[Preference]:
        kept = {(each.person_id, each.name): (each.value, each.said_at) for each in self.all}
        merged = last_words([*self.all, *said]) if said else []
        return [each for each in merged if kept.get((each.person_id, each.name)) != (each.value, each.said_at)]

    def _take_in(self, said: Iterable[Preference]) -> None:
        self.all = last_words([*self.all, *said])

    async def _add(self, number: int, said: list[Preference]) -> None:
        is_of_one = len({each.person_id for each in said}) == 1
        text = f"The preferences of {plain(said[-1].login) if is_of_one else 'several people'}."
        body = {"body": seals.sealed(text, seals.Seal(number))}
        posted = await self._remote.client.send("POST", f"{self._remote.path}/issues/{number}/comments", body)
        seal = seals.Seal(number, posted["id"], seals.encode(said))
        await rewrite_and_list(self._remote.client, posted["node_id"], seals.sealed(text, seal), is_pull=False)
        self._by_comment[seal.comment_id] = said
        self._take_in(said)

    @asynccontextmanager
    async def _writable_issue(self) -> AsyncIterator[int]:
        """Yields the number of a preferences issue that takes comments. A locked issue is unlocked for the duration."""
        if not self._writable:
            self._writable = [await self._make_issue()]
        issue = self._writable[0]
        # An open issue that already has comments was reopened on purpose, so it stays open.
        if not (issue.closed or list(issue.comments)):
            await self._close(issue)
        if issue.locked:
            await self._send("DELETE", f"issues/{issue.number}/lock")
        yield issue.number
        if issue.locked:
            await self._send("PUT", f"issues/{issue.number}/lock")

    async def _make_issue(self) -> PreferencesIssue:
        if not self._can_make_an_issue:
            raise NotKept(NOWHERE_TO_KEEP)
        made = await self._remote.client.send("POST", f"{self._remote.path}/issues", _ISSUE)
        # A run makes at most one issue.
        self._can_make_an_issue = False
        issue = PreferencesIssue(made["number"])
        # GitHub silently drops the labels if the token may not set them.
        if not made["labels"]:
            await self._close(issue)
            raise NotKept(NOWHERE_TO_KEEP)
        self.issue_numbers.append(issue.number)
        return issue

    async def _close(self, issue: PreferencesIssue) -> None:
        await self._send("PATCH", f"issues/{issue.number}", {"state": "closed"})
        issue.closed = True

    async def _send(self, method: str, path: str, body: object = None) -> None:
        await self._remote.client.send(method, f"{self._remote.path}/{path}", body)


def _flat(groups: Iterable[list[Preference]]) -> list[Preference]:
    return [each for group in groups for each in group]
