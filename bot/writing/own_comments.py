"""Usher's own comments on a thread, and whether the writes that got no reply have landed."""

import zlib
from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.clock import MOST_SKEW
from bot.errors import Later
from bot.github.nodes import Comment, ThreadNode
from bot.records.memory import REQUESTS, Attempt, Memory, OwnComment, StoredThread, remember
from bot.review.state import ReviewState
from bot.text import sticky

TIME_TO_LAND = timedelta(seconds=30)  # twice the time that a request is given

OwnComments = dict[str, list[Comment]]  # by hidden key; more than one means duplicates


def note_own_comments(comments: Iterable[Comment], memory: Memory) -> OwnComments:
    """Sorts Usher's comments by their keys, and notes the id of each one that the memory lacks."""
    found = OwnComments()
    for comment in comments:
        if key := sticky.key_of(comment.body):
            post = memory.posts.setdefault(key, OwnComment())
            post.comment_id = post.comment_id or comment.id
            found.setdefault(key, []).append(comment)
    return found


def sticky_among(found: OwnComments, stored: StoredThread) -> Comment | None:
    known = stored.memory.posts.get(sticky.STICKY, OwnComment()).comment_id
    return next((comment for comment in found.get(sticky.STICKY, ()) if comment.id == known), None)


def settle_attempts(stored: StoredThread, node: ThreadNode, sections: dict[str, str], now: datetime) -> None:
    """Remembers the decision of each attempt that has landed, and gives up the other attempts.

    Raises Later if an attempt is so recent that it may yet land.
    """
    memory = stored.memory

    def has_landed(key: str, attempt: Attempt) -> bool:
        if key == REQUESTS:
            return any(login.lower() in ReviewState(node, [], now).ever_requested for login in attempt.requests)
        post = memory.posts.get(key, OwnComment())
        if attempt.sections and sections:
            return any(checksum(sections.get(name, "")) == wanted for name, wanted in attempt.sections.items())
        return post.deleted or (bool(post.comment_id) and not attempt.sections)

    for key, attempt in list(memory.attempts.items()):
        if has_landed(key, attempt):
            remember(stored, attempt.decision)
        elif attempt.at - MOST_SKEW < now < attempt.at + TIME_TO_LAND:
            raise Later(attempt.at + TIME_TO_LAND, "a write may yet land")
        elif key != REQUESTS:
            memory.posts.setdefault(key, OwnComment()).may_land_late = True
        del memory.attempts[key]


def checksum(section: str) -> int:
    return zlib.crc32(section.strip().encode())
