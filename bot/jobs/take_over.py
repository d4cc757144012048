"""The App taking over one thread from the Action: its comments, and the state in their seals."""

from datetime import datetime

from msgspec.structs import replace

from bot.github.nodes import Comment, ThreadNode
from bot.github.remote import Remote
from bot.records.memory import OwnComment, StoredThread, merged
from bot.sealed import seals
from bot.sealed.threads import Sealed, had_a_comment, read_sealed
from bot.sealed.trust import Trust
from bot.text import sticky


class TakeOver:
    def __init__(self, remote: Remote, number: int, installed_at: datetime) -> None:
        self._number = number
        self._installed_at = installed_at
        self._seals: dict[int, str] = {}  # the data in each sealed comment, by its id
        self.trust = Trust(remote)
        self.unsealed: dict[str, Comment] = {}  # by hidden key

    async def read(self, node: ThreadNode, state: StoredThread, *, is_new: bool) -> list[Comment]:
        """Adds to the state what the Action has stored since it was last read. Returns the Action's comments."""
        known = {post.comment_id for post in state.memory.posts.values()}
        self.trust.accounts.update(each.author for each in node.comments if each.author and each.id in known)
        sealed = await read_sealed(node, self.trust)
        self.unsealed = {sticky.key_of(each.body) or "": self.plain(each) for each in reversed(sealed.unsealed)}
        if sealed.found:
            sealed_state, read_at = sealed.found.state, state.memory.last_read_at
            # A seal without notes is from an earlier release, which stopped writing once the App had a row. So such a
            # seal is only merged into a new row.
            if is_new or (sealed_state.notes and (not read_at or sealed_state.looked_at > read_at)):
                _take_in(sealed_state.thread, state)
        has_welcome = any(sticky.key_of(each.body) == sticky.STICKY for each in (*sealed.comments, *sealed.unsealed))
        if not has_welcome and sticky.STICKY not in state.memory.posts and self._had_a_comment(node, sealed):
            state.memory.posts[sticky.STICKY] = OwnComment(deleted=True)
        return [self.plain(each) for each in sealed.comments]

    def plain(self, comment: Comment) -> Comment:
        """The comment without its seal, if it has one."""
        if not (seal := seals.SEAL.search(comment.body)):
            return comment
        self._seals[comment.id] = seal[3]
        return replace(comment, body=seals.without_seal(comment.body))

    def is_unmarked(self, comment: Comment) -> bool:
        """Whether the Action still takes this comment for its own."""
        return self._seals.get(comment.id, seals.TAKEN_OVER) != seals.TAKEN_OVER

    def marked(self, comment: Comment, body: str) -> str:
        """The body to write. A sealed comment gets a new seal, which tells the Action to leave the thread alone."""
        if comment.id not in self._seals:
            return body
        self._seals[comment.id] = seals.TAKEN_OVER
        return seals.sealed(body, seals.Seal(self._number, comment.id, seals.TAKEN_OVER))

    def _had_a_comment(self, node: ThreadNode, sealed: Sealed) -> bool:
        """Whether the Action once had a comment here that is gone now.

        On a thread that the App has seen from its start, the Action's marking reaction is not enough evidence, since
        another workflow could have added it.
        """
        has_a_sign = list(node.deletions) or any(
            self.trust.is_usher(each.author) and each.editor for each in node.comments
        )
        may_be_the_actions = node.created_at < self._installed_at or has_a_sign
        return bool(may_be_the_actions) and had_a_comment(node, sealed, self.trust, self._installed_at)


def _take_in(theirs: StoredThread, ours: StoredThread) -> None:
    """Merges the Action's state into the App's. The Action's values win, except for known posts, asks and the head.

    The Action's timer is left out, since the inbox has no job for it.
    """
    old, new = ours.memory, theirs.memory
    for name in (
        "saw_opening",
        "pushed_at",
        "earlier_pushes",
        "depends_on",
        "is_in_line",
        "head_moved_at",
        "seen_head",
        "conflicting_head",
        "conflicts_since",
        "mended_at",
        "last_read_at",
        "held_since",
    ):
        setattr(old, name, getattr(new, name) or getattr(old, name))
    old.notes |= new.notes
    old.states = merged(old.states, new.states)
    old.posts = new.posts | {key: post for key, post in old.posts.items() if post.comment_id or post.deleted}
    old.attempts |= new.attempts
    old.requests += new.requests
    old.reactions += new.reactions
    old.inline_reactions += new.inline_reactions
    logged = {(ask.person_id, ask.kind) for ask in ours.asks}
    ours.asks += [ask for ask in theirs.asks if (ask.person_id, ask.kind) not in logged]
    ours.head = ours.head or theirs.head
