"""Finding Usher's own comments on a thread, and whether the writes that got no reply have landed."""

import zlib
from datetime import datetime, timedelta

from bot.dispatch import sticky
from bot.dispatch.carried import carried_in, is_the_apps
from bot.dispatch.effects import merged
from bot.dispatch.repository import Context
from bot.dispatch.review import ReviewState
from bot.dispatch.seals import is_unsealed, seal_of
from bot.errors import Later
from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.token import WORKFLOWS_LOGIN
from bot.records.memory import Attempt, Decision, OwnComment, StoredThread, copy_of

TIME_TO_LAND = timedelta(seconds=30)  # twice the time that a request is given
REQUESTS = "(requests)"  # the key of an attempt to request reviews

OwnComments = dict[str, list[Comment]]  # by hidden key; more than one means duplicates


class LeftToTheApp(Exception):
    """The App serves this thread, so the Action does nothing on it."""


async def find_own_comments(
    context: Context, node: ThreadNode, saved: StoredThread
) -> tuple[OwnComments, StoredThread]:
    """Usher's comments, and the thread's state with their ids noted. With no saved state, it is the one they carry."""
    usher, number = Account(login=await context.credentials.app_name() or WORKFLOWS_LOGIN, type="Bot"), node.number
    has_own_login = context.credentials.has_own_login

    def is_own(comment: Comment) -> bool:
        # GitHub does not promise `viewer_did_author` to an App.
        return (has_own_login and (comment.viewer_did_author or comment.author == usher)) or bool(
            seal_of(comment, number)
        )

    is_new = not saved.version and (node.created_at >= context.storage.known.installed_at or not has_own_login)
    if saved.memory.attempts or is_new:
        await context.remote.add_earlier_comments(node, lambda each: is_own(each) or is_the_apps(each, number))
    if not has_own_login and any(is_the_apps(comment, number) for comment in node.comments):
        raise LeftToTheApp
    has_comment = any(is_own(each) and sticky.key_of(each.body) == sticky.STICKY for each in node.comments)
    stored = copy_of(saved) if saved.version else _carried_state(node, usher, has_comment, has_own_login)
    memory, found = stored.memory, OwnComments()
    for comment in node.comments:
        if is_own(comment) and (key := sticky.key_of(comment.body)):
            post = memory.posts.setdefault(key, OwnComment())
            post.comment_id = post.comment_id or comment.id
            found.setdefault(key, []).append(comment)
        if is_own(comment) or is_unsealed(comment, number):
            comment.author = usher  # with a person's token, these would pass for that person's words
    post = memory.posts.get(sticky.STICKY, OwnComment())
    is_missing = post.comment_id and not post.deleted and not sticky_among(found, stored)
    if is_missing and (body := await context.remote.comment_body(post.comment_id)) is not None:
        comment = Comment(id=post.comment_id, author=usher, body=body, created_at=node.created_at)
        found.setdefault(sticky.STICKY, []).append(comment)
    return found, stored


def _carried_state(node: ThreadNode, usher: Account, has_comment: bool, is_for_the_app: bool) -> StoredThread:
    carried = carried_in(node.comments, node.number)
    stored = carried[1].thread if carried else StoredThread()
    if is_for_the_app:
        stored.version, stored.memory.alarm = 0, None  # its database has neither the row nor the timer
    # The state goes with its comment, or with a seal that is edited out. Only the traces of that still tell of it.
    deleted = (each.deleted_comment_author for each in node.deletions if each.actor and each.actor.is_person)
    edited = (each.author for each in node.comments if each.editor and each.editor.is_person)
    is_tampered = any(who and who.login in (usher.login, WORKFLOWS_LOGIN) for who in (*deleted, *edited))
    if is_tampered and not has_comment:
        stored.memory.posts[sticky.STICKY] = OwnComment(deleted=True)
    return stored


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
