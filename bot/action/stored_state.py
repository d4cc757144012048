"""Which parts of a thread's state have to be written to its seal, and which the next run works out from GitHub."""

from datetime import datetime

from msgspec.structs import replace

from bot.github.nodes import ThreadNode
from bot.records.memory import MAY_BE_LOST, Memory, OwnComment, StoredThread, copy_of
from bot.review.head import note_push, unseen_push
from bot.sealed.threads import as_if_landed
from bot.text.sticky import REPLY

_KEPT_ENTRIES = 200  # of each map in a state that has grown too long


def is_worth_a_write(written: StoredThread, state: StoredThread, node: ThreadNode, now: datetime) -> bool:
    """Whether `state` holds anything that does not follow from the state that was written, and the thread."""
    written = copy_of(written)
    # The next run works out a push from its commit's date, so a push alone needs no write. A date in the future is the
    # exception: each run would take that push for a new one.
    if (pushed_at := unseen_push(node, written.memory, now)) and pushed_at < now:
        note_push(written.memory, node, pushed_at, None)
    if not pushed_at or pushed_at < now:
        written.memory.seen_head = node.head_ref_oid
    return _what_must_be_stored(written) != _what_must_be_stored(copy_of(state))


def _what_must_be_stored(state: StoredThread) -> StoredThread:
    """Returns the part of a state that the next run could not work out again.

    That leaves out timers, which handlers set on every run, and pending writes, which GitHub shows once they are done.
    """
    memory = as_if_landed(state).memory
    stored = Memory(
        saw_opening=memory.saw_opening,
        pushed_at=memory.pushed_at,
        head_moved_at=memory.head_moved_at,
        seen_head=memory.seen_head,
        conflicting_head=memory.conflicting_head,
        conflicts_since=memory.conflicts_since,
        mended_at=memory.mended_at,
        is_in_line=memory.is_in_line,
        notes=memory.notes,
        states={key: own for key, own in memory.states.items() if not key.startswith(MAY_BE_LOST)},
        # The commands' own state says which of them have had a reply.
        posts={key: post for key, post in memory.posts.items() if post != OwnComment() and not key.startswith(REPLY)},
    )
    return StoredThread(
        memory=stored, asks=[ask if ask.answered_at else replace(ask, state="waiting") for ask in state.asks]
    )


def without_what_is_done(state: StoredThread, node: ThreadNode) -> StoredThread:
    """Drops the reactions that a seal still lists as to do, but that GitHub shows, or whose comments are gone."""
    memory = state.memory
    unanswered = {each.id for each in (*node.comments, *node.inline_comments) if not each.answer_reactions}
    memory.reactions = [each for each in memory.reactions if each[0] in unanswered]
    memory.inline_reactions = [each for each in memory.inline_reactions if each[0] in unanswered]
    return state


def shortened(state: StoredThread) -> StoredThread:
    """Returns a smaller copy of a state, with only the newest entries of the parts that a flood of commands grows."""
    state = copy_of(state)
    for own in state.memory.states.values():
        own |= {
            key: dict(list(value.items())[-_KEPT_ENTRIES:]) for key, value in own.items() if isinstance(value, dict)
        }
    state.memory.notes = dict(list(state.memory.notes.items())[-_KEPT_ENTRIES:])
    state.asks = [replace(ask, reason="") for ask in state.asks[-_KEPT_ENTRIES:]]
    return state
