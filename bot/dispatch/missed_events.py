"""The events that no delivery reported, made up from the thread as it is now. A `sweep` event stands for them."""

from collections.abc import Iterable
from datetime import datetime

from bot.dispatch.feature import TIMER, Event
from bot.github.nodes import Comment, Listed, ThreadNode
from bot.github.payloads import CommentPart, Payload, RepositoryPart, ReviewPart, ThreadPart
from bot.github.remote import ThreadSnapshot
from bot.records.memory import Memory
from bot.review.head import unseen_push
from bot.text.invocations import may_hold_commands

# A sweep event's `thread.updated_at` is the time since which comments may have been missed. If it has none, they may
# have been missed since Usher was installed.
SWEEP = "sweep"
# Only this many of a thread's newest missed comments are answered. Preferences in the older ones still count.
MOST_COMMENTS = 40


def may_need_an_answer(text: str, app_name: str) -> bool:
    """Whether a comment may hold a command or a hand-over. All else is read from the thread on every run."""
    return may_hold_commands(text, app_name) or "r?" in text.lower()


def sweep_payload(repository_id: int, full_name: str, number: int, since: datetime | None = None) -> Payload:
    return Payload(repository=RepositoryPart(repository_id, full_name), issue=ThreadPart(number, since))


def with_missed_events(
    events: list[Event], snapshot: ThreadSnapshot, memory: Memory, app_name: str, installed_at: datetime, now: datetime
) -> list[Event]:
    """Replaces any sweep events with the events that were missed. Comments then come first, oldest first.

    Whatever happened while Usher was holding back its pings counts as missed too.
    """
    real = [each for each in events if each.event != SWEEP]
    sweeps = [each.payload for each in events if each.event == SWEEP]
    if not (since := _missed_since(sweeps, memory, installed_at)):
        return events
    node = snapshot.thread
    project = snapshot.overview.project
    missed = _missed_comments(comment_events(node, node.comments, project.id, app_name), real, since)
    if node.type == "PullRequest":
        missed += _missed_pull_events(node, real, sweeps, memory, now)
    for _, payload in missed:
        payload.repository = RepositoryPart(project.id, project.name_with_owner)
    # A failure is reported by delivery, so the made-up events take the id of one that really came.
    every = [*real, *(Event(name, events[0].delivery_id, payload) for name, payload in missed)]
    return sorted(every, key=lambda each: (not each.said, each.said.created_at if each.said else now))


def _missed_since(sweeps: list[Payload], memory: Memory, installed_at: datetime) -> datetime | None:
    """The earliest time from which events may have been missed, or None if none were."""
    times = [each.thread.updated_at or installed_at for each in sweeps if each.thread]
    return min(filter(None, (*times, memory.held_since)), default=None)


def _missed_comments(comments: list[Event], real: list[Event], since: datetime) -> list[tuple[str, Payload]]:
    """The event name and payload of the newest comments since that time which are not among the real events."""
    delivered = {(each.event, each.said.id) for each in real if each.said}
    return [
        (each.event, each.payload)
        for each in comments
        if each.said and each.said.created_at >= since and (each.event, each.said.id) not in delivered
    ][-MOST_COMMENTS:]


def _missed_pull_events(
    node: ThreadNode, real: list[Event], sweeps: list[Payload], memory: Memory, now: datetime
) -> list[tuple[str, Payload]]:
    """The event name and payload for an unseen push if there was one, for any other change, and for a timer."""
    missed = []
    actions = {each.payload.action for each in real if each.event == "pull_request"}
    if "synchronize" not in actions and (pushed_at := unseen_push(node, memory, now)):
        missed.append(("pull_request", Payload("synchronize", pull_request=ThreadPart(node.number, pushed_at))))
    action = "closed" if node.closed else next((each.action for each in sweeps if each.action), "edited")
    return [*missed, ("pull_request", Payload(action)), (TIMER, Payload())]


def comment_events(
    thread: ThreadNode | Listed, comments: Iterable[Comment], repository_id: int, app_name: str
) -> list[Event]:
    """Makes an event for each of these comments, each review and each inline comment that may need an answer."""
    where, found = ThreadPart(thread.number), list[tuple[str, Payload]]()

    def own_words_of(comments: Iterable[Comment]) -> list[CommentPart]:
        # A comment that someone else has edited is left out, since a maintainer can edit words into anyone's comment.
        return [
            CommentPart(id=each.id, user=each.author, body=each.body, created_at=each.published_at or each.created_at)
            for each in comments
            if each.editor in (None, each.author)
        ]

    for said in own_words_of(comments):
        found.append(("issue_comment", Payload("created", sender=said.user, issue=where, comment=said)))
    for said in own_words_of(thread.inline_comments):
        payload = Payload("created", sender=said.user, pull_request=where, comment=said)
        found.append(("pull_request_review_comment", payload))
    for review in thread.reviews or ():
        if review.submitted_at and not review.last_edited_at:
            summary = ReviewPart(review.id, review.author, review.body, review.submitted_at)
            payload = Payload("submitted", sender=review.author, pull_request=where, review=summary)
            found.append(("pull_request_review", payload))
    events = []
    for name, payload in found:
        if (
            (part := payload.said)
            and part.user
            and part.user.is_person
            and may_need_an_answer(part.body or "", app_name)
        ):
            payload.repository = RepositoryPart(repository_id, "")
            events.append((part.created_at, Event(name, SWEEP, payload)))
    return [event for _, event in sorted(events, key=lambda each: each[0])]
