"""Reading what the Action keeps on GitHub: a thread's state in Usher's comment, and preferences in an issue.

The App reads both too, so that a repository can move to it and lose nothing.
"""

from collections.abc import Iterable
from datetime import datetime

import msgspec

from bot.dispatch import seals, sticky
from bot.dispatch.repository import Context
from bot.github.nodes import Comment, Listed, RepositoryNode
from bot.github.token import WORKFLOWS_LOGIN
from bot.records.memory import StoredThread
from bot.records.preferences import Preference


class Carried(msgspec.Struct):
    """Changing a field's name or meaning takes a new version of the seal."""

    thread: StoredThread
    looked_at: datetime  # when the thread was read, by the run that wrote this
    installed_at: datetime


def carried_in(comments: Iterable[Comment], number: int) -> tuple[Comment, Carried] | None:
    """The newest state that these comments hold, and the one that holds it."""
    found = [(each, state) for each in comments if (state := seals.decode(seals.seal_of(each, number), Carried))]
    return max(found, key=lambda pair: pair[1].thread.version, default=None)


def is_the_apps(comment: Comment, number: int) -> bool:
    """Whether it is the comment of Usher's App, or one that the App has taken over."""
    if seal := seals.seal_of(comment, number):
        return seal.data == seals.TAKEN_OVER
    is_by_an_app = comment.author and comment.author.type == "Bot" and comment.author.login != WORKFLOWS_LOGIN
    is_sticky = comment.body.startswith(sticky.MARKER) and sticky.key_of(comment.body) == sticky.STICKY
    return bool(is_by_an_app) and is_sticky and not sticky.SEAL.search(comment.body)


async def kept_preferences(context: Context, project: RepositoryNode) -> dict[int, list[Preference]]:
    """By the id of the comment that holds them. Each comment is about one person."""
    found = {}
    for issue in project.kept or ():
        for comment in await _all_comments(context, issue):
            if said := seals.decode(seals.seal_of(comment, issue.number), list[Preference]):
                found[comment.id] = said
    return found


async def _all_comments(context: Context, issue: Listed) -> list[Comment]:
    async def read() -> list[Comment]:
        await context.remote.add_earlier_comments(issue, lambda comment: bool(seals.seal_of(comment, issue.number)))
        return list(issue.comments)

    if not issue.comments.page_info.more:
        return list(issue.comments)
    newest = tuple((each.id, each.last_edited_at) for each in issue.comments)
    return await context.caches.recent((context.storage.known.id, "kept", newest), read)
