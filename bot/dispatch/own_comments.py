"""Finding Usher's own comments on a thread, and whether the writes that got no reply have landed."""

import zlib
from datetime import datetime, timedelta

from bot.dispatch import sticky
from bot.dispatch.effects import merged
from bot.dispatch.facts import Context
from bot.dispatch.review import ReviewState
from bot.errors import Later
from bot.github.nodes import Account, Comment, ThreadNode
from bot.records.memory import Attempt, Decision, OwnComment, StoredThread

TIME_TO_LAND = timedelta(seconds=30)  # twice the time that a request is given
REQUESTS = "(requests)"  # the key of an attempt to request reviews

OwnComments = dict[str, list[Comment]]  # by hidden key; more than one means duplicates


async def find_own_comments(context: Context, node: ThreadNode, stored: StoredThread) -> OwnComments:
    """Usher's comments, whose ids it notes. Earlier pages are read only while one could be hiding there."""
    memory, usher = stored.memory, Account(login=await context.credentials.app_name(), type="Bot")

    def is_own(comment: Comment) -> bool:
        return comment.viewer_did_author or comment.author == usher  # GitHub does not promise the first to an App

    if memory.attempts or (not stored.version and node.created_at >= context.storage.known.installed_at):
        await context.remote.add_earlier_comments(node, is_own)
    found: OwnComments = {}
    for comment in filter(is_own, node.comments):
        if key := sticky.key_of(comment.body):
            post = memory.posts.setdefault(key, OwnComment())
            post.comment_id = post.comment_id or comment.id
            found.setdefault(key, []).append(comment)
    post = memory.posts.get(sticky.STICKY, OwnComment())
    is_missing = post.comment_id and not post.deleted and not sticky_among(found, stored)
    if is_missing and (body := await context.remote.comment_body(post.comment_id)) is not None:
        comment = Comment(id=post.comment_id, author=usher, body=body, created_at=node.created_at)
        found.setdefault(sticky.STICKY, []).append(comment)
    return found


def sticky_among(found: OwnComments, stored: StoredThread) -> Comment | None:
    known = stored.memory.posts.get(sticky.STICKY, OwnComment()).comment_id
    return next((comment for comment in found.get(sticky.STICKY, ()) if comment.id == known), None)


def settle_attempts(stored: StoredThread, node: ThreadNode, sections: dict[str, str], now: datetime) -> None:
    """Remembers each attempt that has landed, and gives up the others. Raises Later while one may yet land."""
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
        elif now < attempt.at + TIME_TO_LAND:
            raise Later(attempt.at + TIME_TO_LAND, "a write may yet land")
        elif key != REQUESTS:
            memory.posts.setdefault(key, OwnComment()).may_land_late = True
        del memory.attempts[key]


def remember(stored: StoredThread, decision: Decision) -> None:
    memory = stored.memory
    memory.notes |= decision.notes
    memory.states = merged(memory.states, decision.states)
    memory.requests += decision.requests
    memory.reactions += decision.reactions
    memory.inline_reactions += decision.inline_reactions
    stored.asks += decision.asks


def checksum(section: str) -> int:
    return zlib.crc32(section.strip().encode())
