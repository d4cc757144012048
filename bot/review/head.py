"""What GitHub does not plainly show about a pull request's head: who pushed it, when, and when it was broken."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from bot.github.nodes import Account, Commit, Ending, ThreadNode
from bot.records.memory import Memory

_JUST_AFTER = timedelta(seconds=1)
_MOST_PUSHES = 20


def is_author(pusher: Account, node: ThreadNode) -> bool:
    """Whether a push by this account counts as the author's.

    On a machine's pull request every push does, since a machine can have several names and people push for it.
    """
    return not (node.author and node.author.is_person) or pusher.id == node.author.id


def unseen_push(node: ThreadNode, memory: Memory, now: datetime) -> datetime | None:
    """The time of a push that the memory has not recorded, or None if there is no such push.

    The commit's date is the estimate. But the push cannot have come before the thread was last read, or before a review
    of the commit that it replaced.
    """
    committed_at = node.committed_at or now
    if memory.seen_head == node.head_ref_oid or (not memory.seen_head and committed_at <= node.created_at):
        return None
    reviews = (each for each in node.reviews or () if each.commit and each.commit.oid == memory.seen_head)
    earliest = [memory.last_read_at, *(each.submitted_at and each.submitted_at + _JUST_AFTER for each in reviews)]
    return min(now, max([committed_at, *filter(None, earliest)]))


def note_push(memory: Memory, node: ThreadNode, at: datetime, pusher: Account | None) -> None:
    """Records a push. If no delivery names the pusher, the latest commits show whether the push was the author's."""
    if pusher:
        is_by_the_author = is_author(pusher, node)
    else:
        known_until = memory.head_moved_at or node.created_at
        commits = [each.commit for each in node.commits] or [Commit()]
        new = [each for each in commits[:-1] if each.committed_date and each.committed_date > known_until]
        is_by_the_author = any(_may_be_the_authors(commit, node) for commit in (*new, commits[-1]))
    memory.head_moved_at = max(at, memory.head_moved_at or at)
    if is_by_the_author:
        pushes = sorted({*memory.earlier_pushes, at, memory.pushed_at or at})
        memory.earlier_pushes, memory.pushed_at = pushes[-_MOST_PUSHES:-1], pushes[-1]


def _may_be_the_authors(commit: Commit, node: ThreadNode) -> bool:
    writers = [each.user for each in (commit.author, commit.committer) if each and each.user]
    return not writers or any(is_author(who, node) for who in writers)


def note_conflicts(memory: Memory, node: ThreadNode, now: datetime) -> None:
    """Records whether the head has conflicts, and when they began or ended.

    Whenever the base moves, GitHub briefly does not know. Meanwhile the last known conflict is written into `node`.
    """
    if node.is_unsure_of_conflicts and memory.conflicting_head == node.head_ref_oid:
        node.mergeable = "CONFLICTING"
    has_conflicts = node.mergeable == "CONFLICTING"
    if memory.conflicting_head and not has_conflicts:
        memory.mended_at = now
    memory.conflicting_head = node.head_ref_oid if has_conflicts else ""
    memory.conflicts_since = (memory.conflicts_since or now) if has_conflicts else None


def note_checks(memory: Memory, now: datetime, *, are_failing: bool) -> None:
    if memory.has_failing_checks and not are_failing:
        memory.mended_at = now
    memory.has_failing_checks = are_failing


def note_dependencies(memory: Memory, now: datetime, dependencies: Mapping[int, Ending]) -> None:
    """Records which thread the pull request depends on, and the time at which it stops naming any.

    A dependency that closes has a closing time on GitHub, but its removal from the description leaves no such time.
    """
    if memory.depends_on and not dependencies:
        memory.mended_at = now
    memory.depends_on = min(dependencies, key=lambda number: dependencies[number].closed, default=0)
