"""When a pull request became ready for a review, and when it got its first."""

from collections.abc import Iterator
from datetime import datetime

from bot.github.nodes import MAINTAINERS, ThreadNode
from bot.records.waits import PullWait
from bot.text.holds import is_work_in_progress
from bot.text.remarks import MOST_READ, Meaning, reviewers_remark

_PASSERS_BY = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR")  # as GitHub calls those with no commit here
_OF_A_REVIEWER = (Meaning.ASKS, Meaning.DOUBTS, Meaning.PROPOSES, Meaning.SUGGESTS)


def wait_of(node: ThreadNode) -> PullWait | None:
    """How long a pull request waited for its first review.

    None if its author is not a person, or if it is unfinished now and got no review during any time when it was ready.
    """
    if not (node.author and node.author.is_person):
        return None
    reviewed_at = sorted(_review_times(node))
    for start, end in _ready_periods(node):
        first = next((at for at in reviewed_at if at >= start and (not end or at < end)), None)
        if first or not end:
            reopened_at = [at for at, _ in node.events("ReopenedEvent") if not first or at <= first]
            start = max([start, *reopened_at])
            ended_at = first or (node.closed_at and max(node.closed_at, start))
            return PullWait(
                author=node.author.login,
                opened_at=node.created_at,
                ready_at=start,
                ended_at=ended_at,
                is_reviewed=bool(first),
            )
    return None


def _review_times(node: ThreadNode) -> Iterator[datetime]:
    """The times of reviews, of approvals and maintainers' remarks in comments, and of a merge by someone else.

    What a passer-by says does not count.
    """
    for _, review in node.submitted_reviews:
        if review.submitted_at and (
            review.author_can_push_to_repository or review.author_association not in _PASSERS_BY
        ):
            yield review.submitted_at
    for who, comment in node.human_comments:
        if who != node.author and comment.author_association not in _PASSERS_BY:
            meaning = reviewers_remark(comment.body[:MOST_READ]).meaning
            if meaning.approves or (meaning in _OF_A_REVIEWER and comment.author_association in MAINTAINERS):
                yield comment.created_at
    if node.merged_at and node.merged_by and node.merged_by.is_person and node.merged_by != node.author:
        yield node.merged_at


def _ready_periods(node: ThreadNode) -> list[tuple[datetime, datetime | None]]:
    """The periods in which the pull request was neither a draft nor titled as work in progress, oldest first."""
    is_draft, title = node.is_draft, node.title
    periods: list[tuple[datetime, datetime | None]] = []
    end: datetime | None = None

    def is_ready() -> bool:
        return not (is_draft or is_work_in_progress(title))

    # Each event tells what held before it, so this goes backwards from the present.
    for event in reversed(list(node.timeline_items)):
        is_ready_after = is_ready()
        if event.type == "RenamedTitleEvent":
            title = event.previous_title
        elif event.type != "ReopenedEvent":
            is_draft = event.type == "ReadyForReviewEvent"
        if is_ready() != is_ready_after and event.created_at:
            periods += [(event.created_at, end)] if is_ready_after else []
            end = event.created_at
    if is_ready():
        periods.append((node.created_at, end))
    return periods[::-1]
