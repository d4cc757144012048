"""Opt-outs, absences, limits and subscriptions, kept as sealed comments on a closed issue.

Each comment holds all that one person has said. A change adds a comment, and only then deletes those that it has taken
in. So two runs at once leave two comments, which are read together, and lose nothing.
"""

from collections.abc import Iterable
from contextlib import suppress

from gidgethub import BadRequest

from bot.action.posting import rewrite_and_list
from bot.action.remote import TokenRemote
from bot.dispatch import seals
from bot.dispatch.markup import plain
from bot.dispatch.storage import TOO_MANY_TOPICS, NotKept
from bot.github.client import QueryRefused, is_final
from bot.github.queries import PREFERENCES_LABEL
from bot.records.preferences import MOST_TOPICS, Preference, is_overruled, is_subscription

MOST_PEOPLE = 1500
MOST_SUBSCRIBERS = 500  # so that strangers' subscriptions always leave room for an opt-out
NO_HOME = (
    "I have nowhere to keep that, so it has not taken effect. A maintainer can fix this: the repository needs issues "
    "switched on, and Usher's workflow needs the permission `issues: write`."
)
_ISSUE = {
    "title": "Usher keeps opt-outs, absences and subscriptions here",
    "body": "Each comment below holds what one person has told Usher. Please leave this issue, its label and its "
    "comments as they are: without them, people who have opted out would be pinged again.",
    "labels": [PREFERENCES_LABEL],
}


class KeptPreferences:
    def __init__(self, remote: TokenRemote) -> None:
        self._remote = remote
        self._new_home = 0
        self.by_comment: dict[int, list[Preference]] = {}

    @property
    def all(self) -> list[Preference]:
        """Oldest first."""
        return _last_words(each for said in self.by_comment.values() for each in said)

    async def save(self, said: list[Preference]) -> bool:
        """Returns whether anything changed. Raises NotKept."""
        own = {key: each for key, each in self.by_comment.items() if each[0].person_id == said[0].person_id}
        before = _last_words(each for group in own.values() for each in group)
        if (after := _last_words([*before, *said])) == before:
            return False
        if sum(map(is_subscription, after)) > MOST_TOPICS:
            raise NotKept(TOO_MANY_TOPICS)
        if not own and len(self.by_comment) >= (MOST_SUBSCRIBERS if is_subscription(said[0]) else MOST_PEOPLE):
            raise NotKept("I can keep no more people's preferences here, so that has not taken effect.")
        try:
            self.by_comment[await self._add(after)] = after
        except (BadRequest, QueryRefused) as error:
            if isinstance(error, BadRequest) and not is_final(error):
                raise
            raise NotKept(NO_HOME) from None
        for comment_id in own:
            with suppress(BadRequest):  # another run was first
                await self._remote.client.send("DELETE", f"{self._remote.path}/issues/comments/{comment_id}")
            del self.by_comment[comment_id]
        return True

    async def _add(self, said: list[Preference]) -> int:
        client, number, text = self._remote.client, await self._home(), f"The preferences of {plain(said[-1].login)}."
        body = {"body": seals.sealed(text, seals.Seal(number))}
        posted = await client.send("POST", f"{self._remote.path}/issues/{number}/comments", body)
        seal = seals.Seal(number, posted["id"], seals.encode(said))
        await rewrite_and_list(client, posted["node_id"], seals.sealed(text, seal), is_pull=False)
        return seal.comment_id

    async def _home(self) -> int:
        usable = [issue.number for issue in self._remote.project.kept or () if not issue.locked]
        if not (usable or self._new_home):
            made = await self._remote.client.send("POST", f"{self._remote.path}/issues", _ISSUE)
            await self._remote.client.send("PATCH", f"{self._remote.path}/issues/{made['number']}", {"state": "closed"})
            if not made["labels"]:  # GitHub drops them in silence for a token that may not set them
                raise NotKept(NO_HOME)
            self._new_home = made["number"]
        return usable[0] if usable else self._new_home


def _last_words(said: Iterable[Preference]) -> list[Preference]:
    """The latest of each person's preferences of each name, oldest first."""
    latest = {(each.person_id, each.name): each for each in sorted(said, key=lambda each: each.said_at)}
    by_person: dict[int, list[Preference]] = {}
    for each in latest.values():
        by_person.setdefault(each.person_id, []).append(each)
    kept = (each for own in by_person.values() for each in own if not is_overruled(each, own))
    return sorted(kept, key=lambda each: (each.said_at, each.name))
