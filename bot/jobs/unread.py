"""Finding what has been said in a repository since some time, for when deliveries or runs may have been missed."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from bot.config.loading import Config
from bot.dispatch.calls import preferences_in
from bot.dispatch.feature import Event, Feature
from bot.dispatch.missed_events import comment_events, may_need_an_answer
from bot.github.nodes import Comment, Listed, Overview, Page, ThreadNode
from bot.github.remote import Remote, ThreadKind
from bot.records.preferences import Preference
from bot.text import sticky
from bot.text.invocations import is_bare_stop
from bot.text.mentions import handles_in

# Each search overlaps the previous one by this much, since GitHub's clock is not ours and its lists can lag.
OVERLAP = timedelta(minutes=5)
STILL_READING = "I am still reading the comments that came while I was not running, and one may be an opt-out"
_KINDS: tuple[ThreadKind, ...] = ("pulls", "issues")


class Search(msgspec.Struct, kw_only=True):
    """How far a search for the threads that have changed has come. It can be stored, and continued later."""

    since: datetime
    started_at: datetime  # of the pass that is under way
    cursors: dict[ThreadKind, str | None] = msgspec.field(default_factory=lambda: dict.fromkeys(_KINDS))
    to_read_again: list[ThreadKind] = []  # the kinds that took several pages
    first_pass_at: datetime | None = None  # set during the second pass

    @property
    def is_done(self) -> bool:
        return not self.cursors and not self.to_read_again


async def changed_threads(
    remote: Remote, search: Search, overview: Overview, may_go_on: Callable[[], bool] = lambda: True
) -> AsyncIterator[list[Listed]]:
    """Pages of pull requests and issues, the last updated first, until one reaches back to `search.since`.

    The first pages come from the overview if it has them. A thread that changes while later pages are read moves to
    the front, where it would be missed. So a second pass then reads all that have changed since the first began.
    The previous search has read the overlap, so pages that hold only the overlap need no second pass.
    """
    first_pages = {"pulls": overview.active_pulls, "issues": overview.active_issues}
    # If GitHub refused to list the preferences issues, the token may not read issues at all.
    if not overview.homes:
        search.cursors.pop("issues", None)
    while not search.is_done:
        if not search.cursors:
            search.first_pass_at, search.started_at = search.started_at, remote.client.clock.now()
            search.cursors, search.to_read_again = dict.fromkeys(search.to_read_again), []
            first_pages = {}
        kind, cursor = next(iter(search.cursors.items()))
        if first := first_pages.pop(kind, None) if cursor is None else None:
            yield list(first.page)
            _move_past(first.page, kind, search)
        elif may_go_on():
            async with aclosing(remote.active(kind, cursor)) as pages:
                async for page in pages:
                    yield list(page)
                    _move_past(page, kind, search)
                    if kind not in search.cursors or not may_go_on():
                        break
        else:
            return


def _move_past(page: Page[Listed], kind: ThreadKind, search: Search) -> None:
    back_to = search.first_pass_at or search.since
    if page.page_info.more and all(each.updated_at >= back_to for each in page):
        search.cursors[kind] = page.page_info.cursor
        is_only_overlap_left = any(each.updated_at < search.since + OVERLAP for each in page)
        if not (search.first_pass_at or is_only_overlap_left or kind in search.to_read_again):
            search.to_read_again.append(kind)
    else:
        del search.cursors[kind]


class Said(NamedTuple):
    """What has been said on one thread."""

    preferences: list[list[Preference]]  # by command
    unanswered_since: datetime | None  # the earliest comment that may still need an answer


class Reader:
    """Reads the commands on threads, without answering them."""

    def __init__(
        self, remote: Remote, repository_id: int, features: tuple[Feature, ...], config: Config, app_name: str
    ):
        self._remote = remote
        self._repository_id = repository_id
        self._features = features
        self._config = config
        self._app_name = app_name

    async def said_on(self, listed: Listed, since: datetime, *, with_older: bool = False) -> Said:
        """Reads the commands on a thread since that time.

        `with_older` adds the preferences in older comments that have been fetched anyway.
        """
        if listed.updated_at < since and not with_older:
            return Said([], None)
        thread: Listed | ThreadNode = listed
        comments = listed.latest
        if _lacks_reviews(listed, since):
            thread = (await self._remote.snapshot(listed.number)).thread
            comments = thread.comments
        await self._remote.add_earlier_comments(
            listed.number, comments, self._is_wanted, is_early_enough=lambda comment: comment.created_at < since
        )
        reacted = {each.id: each for each in (*comments, *thread.inline_comments) if each.is_answered}
        preferences, unanswered = [], []
        for event in comment_events(thread, comments, self._repository_id, self._app_name):
            assert event.said
            comment = None if event.payload.review else reacted.get(event.said.id)
            if event.said.created_at >= since or with_older:
                preferences += await self._preferences_in(event, listed.number, comments, comment)
            if event.said.created_at >= since and not comment:
                unanswered.append(event.said.created_at)
        return Said(preferences, min(unanswered, default=None))

    async def _preferences_in(
        self, event: Event, number: int, comments: Page[Comment], answered: Comment | None
    ) -> list[list[Preference]]:
        """The preferences that each command in a comment sets, unless Usher has refused the command.

        An answered command is read too, since its reaction may come from the App or from the person whose token we use.
        """
        assert event.said and event.said.user
        text, was_named = event.said.body or "", False
        is_refused = answered and any(
            e.content == "CONFUSED" and e.viewer_has_reacted for e in answered.answer_reactions
        )
        # A comment of several lines is still read, since only some of its commands may have been refused.
        if is_refused and "\n" not in text.strip():
            return []
        if is_bare_stop(text):
            await self._remote.add_earlier_comments(number, comments, self._is_wanted)
            own = (each.body for each in comments if sticky.key_of(each.body))
            was_named = any(event.said.user.login in handles_in(body) for body in own)
        return await preferences_in(event.payload, self._features, self._config, self._app_name, was_named)

    def _is_wanted(self, comment: Comment) -> bool:
        return may_need_an_answer(comment.body, self._app_name) or bool(sticky.key_of(comment.body))


def _lacks_reviews(listed: Listed, since: datetime) -> bool:
    """Whether the list has left out a review, or a comment in one, from since that time."""
    reviews = listed.reviews or Page()
    recent = [each for each in reviews if not each.submitted_at or each.submitted_at >= since]
    are_cut = reviews.page_info.more and len(recent) == len(list(reviews))
    return are_cut or any(each.comments and each.comments.page_info.more for each in recent)
