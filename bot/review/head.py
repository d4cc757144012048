"""What GitHub does not plainly show about a pull request's head commit: when it was pushed, and if it conflicts."""

from datetime import datetime, timedelta

from bot.github.nodes import ThreadNode
from bot.records.memory import Memory

_JUST_AFTER = timedelta(seconds=1)


def unseen_push(node: ThreadNode, memory: Memory, now: datetime) -> datetime | None:
    """When a push was made that the memory lacks, going by its commit's date.

    It cannot have been before the thread was last read, or before a review of the commit that it replaced.
    """
    committed_at = node.committed_at or now
    if memory.seen_head == node.head_ref_oid or (not memory.seen_head and committed_at <= node.created_at):
        return None
    reviews = (each for each in node.reviews or () if each.commit and each.commit.oid == memory.seen_head)
    earliest = [memory.last_read_at, *(each.submitted_at and each.submitted_at + _JUST_AFTER for each in reviews)]
    return min(now, max([committed_at, *filter(None, earliest)]))


def note_conflicts(memory: Memory, node: ThreadNode) -> None:
    """Whenever the base moves, GitHub stops telling for a moment. Until it does, the last answer stands."""
    if node.is_unsure_of_conflicts and memory.conflicting_head == node.head_ref_oid:
        node.mergeable = "CONFLICTING"
    memory.conflicting_head = node.head_ref_oid if node.mergeable == "CONFLICTING" else ""
