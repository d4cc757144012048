"""Sealing a comment that was just posted."""

from typing import Any

import msgspec

from bot.github import queries
from bot.github.client import Client
from bot.github.nodes import Comment, Page


class Overtaken(Exception):
    """Another run has posted the same comment first, and does the rest."""


async def rewrite_and_list(
    client: Client, node_id: str, body: str, *, is_pull: bool, thread_to_mark: str = ""
) -> list[Comment]:
    """Edits a comment and returns the thread's latest comments. It also adds Usher's reaction to `thread_to_mark`."""
    marking = {"thread": thread_to_mark or node_id, "marks": bool(thread_to_mark)}
    answer = await client.query(dict[str, Any], queries.REWRITE, id=node_id, body=body, isPull=is_pull, **marking)
    if not answer["updateIssueComment"]:
        # The comment is gone: another run has deleted it as a duplicate.
        raise Overtaken
    thread = answer["updateIssueComment"]["issueComment"]["pullRequest" if is_pull else "issue"]
    return list(msgspec.convert(thread["comments"], Page[Comment], strict=False))
