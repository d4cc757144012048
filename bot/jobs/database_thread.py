"""One thread on the server: its row in the database, and Usher's comments on it, including any by the Action."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from msgspec.structs import replace

from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.remote import Remote, ThreadSnapshot
from bot.jobs.take_over import TakeOver
from bot.records.memory import OwnComment, StoredThread, copy_of
from bot.text import sticky
from bot.writing.own_comments import note_own_comments, sticky_among
from bot.writing.storage import Send

SaveRow = Callable[[StoredThread, StoredThread], Awaitable[None]]  # given the row as it was read, and its new content


class DatabaseThread:
    can_keep_state = True

    def __init__(self, snapshot: ThreadSnapshot, saved: StoredThread, save_row: SaveRow, take_over: TakeOver) -> None:
        self._node = snapshot.thread
        self._saved = saved
        self._save_row = save_row
        self._take_over = take_over
        self.snapshot = snapshot
        self.state = copy_of(saved)
        self.own = note_own_comments([], self.state.memory)
        self.half_posted: set[str] = set()

    @property
    def has_lost_state(self) -> bool:
        """Whether the Action's comment was gone, and its state with it, before the App ever saw it."""
        return self.state.memory.posts.get(sticky.STICKY) == OwnComment(deleted=True)

    async def find_own_comments(self, remote: Remote, app: Account, installed_at: datetime) -> None:
        """Finds Usher's comments and notes their ids in the state, and merges in any state that the Action sealed."""
        node, memory = self._node, self.state.memory

        def is_by_the_app(comment: Comment) -> bool:
            # GitHub does not promise to set `viewer_did_author` for an App, so the author is compared too.
            return comment.viewer_did_author or comment.author == app

        if memory.attempts or (not self._saved.version and _may_have_comments(node, installed_at)):
            await remote.add_earlier_comments(node.number, node.comments, lambda each: bool(sticky.key_of(each.body)))
        of_the_action = await self._take_over.read(node, self.state, is_new=not self._saved.version)
        own = {each.id: each for each in (*filter(is_by_the_app, node.comments), *of_the_action)}
        self.own = note_own_comments(sorted(own.values(), key=lambda each: each.id), memory)
        self.half_posted = self._take_over.unsealed.keys() - self.own.keys()
        post = memory.posts.get(sticky.STICKY, OwnComment())
        is_missing = post.comment_id and not post.deleted and not sticky_among(self.own, self.state)
        if is_missing and (body := await remote.comment_body(post.comment_id)) is not None:
            comment = Comment(id=post.comment_id, author=app, body=body, created_at=node.created_at)
            self.own.setdefault(sticky.STICKY, []).append(self._take_over.plain(comment))

    def is_usher(self, account: Account) -> bool:
        return self._take_over.trust.is_usher(account)

    async def save(self, state: StoredThread) -> None:
        old = self._saved
        new = replace(state, version=old.version, title=self._node.title)
        if new == old or (not old.version and replace(new, title="", closed=False) == old):
            return
        new.memory.is_issue = self._node.type != "PullRequest"
        await self._save_row(old, new)
        self._saved = replace(copy_of(new), version=old.version + 1)

    async def post(self, send: Send, key: str, body: str, state: StoredThread) -> int:
        if comment := self._take_over.unsealed.get(key):
            await self.rewrite(send, comment, body, state)
            return comment.id
        reply = await send("POST", f"issues/{self._node.number}/comments", {"body": body})
        return int(reply["id"]) if reply else 0

    async def rewrite(self, send: Send, comment: Comment, body: str, state: StoredThread) -> None:
        await send("PATCH", f"issues/comments/{comment.id}", {"body": self._take_over.marked(comment, body)})
        comment.body = body

    async def finish(self, send: Send) -> None:
        if (comment := sticky_among(self.own, self.state)) and self._take_over.is_unmarked(comment):
            await self.rewrite(send, comment, comment.body, self.state)


def _may_have_comments(node: ThreadNode, installed_at: datetime) -> bool:
    """Whether a thread with no row may have comments by Usher, so that all its comments are worth reading.

    A pull request from before the installation may have comments by the Action.
    """
    return node.created_at >= installed_at or node.type == "PullRequest"
