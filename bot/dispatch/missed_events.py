"""The events that no delivery told of, made up from the thread as it is now. A `sweep` event stands for them."""

from collections.abc import Iterator
from datetime import datetime

from bot.dispatch.carried import carried_in
from bot.dispatch.feature import TIMER, Event
from bot.dispatch.invocations import may_hold_commands
from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.payloads import CommentPart, Payload, RepositoryPart, ReviewPart, ThreadPart
from bot.github.remote import ThreadSnapshot
from bot.records.memory import Memory

SWEEP = "sweep"  # its thread's `updated_at` is the time from which comments may have been missed
MOST_COMMENTS = 40  # the newest; older commands of one thread are not caught up on


def may_need_an_answer(text: str, app_name: str) -> bool:
    """Whether a comment may hold a command or a hand-over. All else is read from the thread on every run."""
    return may_hold_commands(text, app_name) or "r?" in text.lower()


def with_missed_events(
    events: list[Event], snapshot: ThreadSnapshot, memory: Memory, app_name: str, now: datetime
) -> list[Event]:
    """Comments come first, so that an opt-out counts before anyone is asked."""
    sweeps, real = [each for each in events if each.event == SWEEP], [each for each in events if each.event != SWEEP]
    if not sweeps:
        return events
    node, guid = snapshot.thread, sweeps[0].delivery_id
    since = min(each.payload.thread.updated_at or now for each in sweeps if each.payload.thread)
    repository = RepositoryPart(snapshot.project.id, snapshot.project.name_with_owner)
    missed = [*_comments(node, since, app_name)][-MOST_COMMENTS:]
    if node.type == "PullRequest":
        actions = {each.payload.action for each in real if each.event == "pull_request"}
        if "synchronize" not in actions and (pushed_at := unseen_push(node, memory, now)):
            missed.append(("pull_request", Payload("synchronize", pull_request=ThreadPart(node.number, pushed_at))))
        if not actions:
            missed.append(("pull_request", Payload("closed" if node.closed else "edited")))
        missed.append((TIMER, Payload()))
    for _, payload in missed:
        payload.repository = repository
    made_up = [Event(name, guid, payload) for name, payload in missed]
    said = [each for each in (*real, *made_up) if each.said]
    return said + [each for each in (*real, *made_up) if not each.said]


def _comments(node: ThreadNode, since: datetime, app_name: str) -> Iterator[tuple[str, Payload]]:
    thread, found = ThreadPart(node.number), list[tuple[datetime, str, Payload]]()

    def is_wanted(author: Account | None, text: str, at: datetime) -> bool:
        return bool(author and author.is_person) and at >= since and may_need_an_answer(text, app_name)

    def part(comment: Comment) -> CommentPart | None:
        is_own = comment.editor in (None, comment.author)  # a maintainer can edit words into anyone's comment
        said = CommentPart(id=comment.id, user=comment.author, body=comment.body, created_at=comment.created_at)
        return said if is_own and is_wanted(comment.author, comment.body, comment.created_at) else None

    for said in filter(None, map(part, node.comments)):
        found.append(
            (said.created_at, "issue_comment", Payload("created", sender=said.user, issue=thread, comment=said))
        )
    for said in filter(None, map(part, node.inline_comments)):
        payload = Payload("created", sender=said.user, pull_request=thread, comment=said)
        found.append((said.created_at, "pull_request_review_comment", payload))
    for review in node.reviews or ():
        if (at := review.submitted_at) and not review.last_edited_at and is_wanted(review.author, review.body, at):
            summary = ReviewPart(review.id, review.author, review.body, at)
            found.append(
                (
                    at,
                    "pull_request_review",
                    Payload("submitted", sender=review.author, pull_request=thread, review=summary),
                )
            )
    return ((name, payload) for _, name, payload in sorted(found, key=lambda each: each[0]))


def unseen_push(node: ThreadNode, memory: Memory, now: datetime) -> datetime | None:
    """When an unseen push was made, going by its commit's date. It cannot have been before the thread was last read."""
    committed_at = node.committed_at or now
    if memory.seen_head == node.head_ref_oid or (not memory.seen_head and committed_at <= node.created_at):
        return None
    carried = carried_in(node.comments, node.number)
    return min(now, max(committed_at, carried[1].looked_at if carried else committed_at))


def note_conflicts(memory: Memory, node: ThreadNode) -> None:
    """Whenever the base moves, GitHub stops telling for a moment. Until it does, the last answer stands."""
    if node.is_unsure_of_conflicts and memory.conflicting_head == node.head_ref_oid:
        node.mergeable = "CONFLICTING"
    memory.conflicting_head = node.head_ref_oid if node.mergeable == "CONFLICTING" else ""
