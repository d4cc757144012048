"""One open pull request as an entry of the queue. This is pure, and goes by the same blockers as the stage labels."""

from datetime import datetime
from typing import NamedTuple

from bot.config.loading import Config
from bot.github.nodes import MAINTAINERS, Account, Ending, ThreadNode
from bot.github.remote import Collaborators
from bot.records.blockers import Kind
from bot.records.memory import StoredThread
from bot.records.queue import Entry, ListedBlocker
from bot.review.approvals import Areas, requirement_of, writers_among
from bot.review.blockers import list_blockers
from bot.review.checks import Checks
from bot.review.gate import is_unfinished
from bot.review.head import note_checks, note_conflicts, note_push, unseen_push
from bot.review.inputs import Blocker, Inputs
from bot.review.labels import labelling_of, stage_labels
from bot.review.newcomers import Line, is_shown_in_line
from bot.review.shown_asks import shown_asks
from bot.review.state import ReviewState
from bot.reviewers.history import REPEAT_REVIEWS, History


class Project(NamedTuple):
    config: Config
    collaborators: Collaborators
    history: History
    is_private: bool
    default_branch: str


def entry_of(
    node: ThreadNode,
    stored: StoredThread | None,
    project: Project,
    now: datetime,
    checks: Checks,
    dependencies: dict[int, Ending],
    closes: dict[int, list[str]],
    areas: Areas,
) -> Entry:
    author, config = node.author or Account(), project.config
    collaborators = _collaborators(node, project.collaborators)
    speakers = {each.who for each in node.remarks if each.who.is_person and not project.is_private}
    known_insiders = collaborators | {who for who in speakers if project.history.reviews[who.id] >= REPEAT_REVIEWS}
    line = Line(is_full=stored.memory.is_in_line if stored else is_shown_in_line(node))
    stored = stored or StoredThread(asks=list(shown_asks(node, known_insiders, project.history.ids)))
    memory, review = stored.memory, ReviewState(node, stored.asks, now)
    if pushed_at := unseen_push(node, memory, now):
        note_push(memory, node, pushed_at, None)
    note_conflicts(memory, node, _time_of_a_change(node, config, now))
    note_checks(memory, _time_of_a_change(node, config, now), are_failing=bool(checks.failing))
    insiders = review.asked | {who.id for who in known_insiders}
    # If the list of collaborators is incomplete, the people who were asked are most likely missing from it.
    unlisted = set() if project.collaborators.is_complete else review.asked
    writers = writers_among(node, project.collaborators, {who.id for who in collaborators} | unlisted)
    required = requirement_of(node, config.policy.reviewers, project.history, areas)
    known = node, review, memory, config, now
    turn = list_blockers(Inputs(*known, insiders, writers, required, checks, dependencies, closes, line))
    return Entry(
        number=node.number,
        title=node.title,
        author=author.login,
        is_draft=is_unfinished(node),
        turn=turn.whose.value,
        since=turn.since,
        people=[who.login for who in turn.people],
        blockers=[listed_blocker(each) for each in turn.blockers if each.kind is not Kind.MERGE],
        has_a_review=bool(node.submitted_reviews),
    )


def _time_of_a_change(node: ThreadNode, config: Config, now: datetime) -> datetime:
    """Estimates when conflicts or failing checks came or went, for a change that Usher has not recorded.

    GitHub does not say when conflicts change. The stage label follows them, so this is the time of the last stage label
    or the last push, whichever is later.
    """
    labellings = (labelling_of(node, name) for name in stage_labels(config).values())
    pushed_at = min(node.committed_at or now, now)
    return max(filter(None, [node.created_at, pushed_at, *(each.created_at for each in labellings if each)]))


def listed_blocker(blocker: Blocker) -> ListedBlocker:
    return ListedBlocker(blocker.kind, [who.login for who in blocker.people], blocker.since, blocker.reason.render())


def _collaborators(node: ThreadNode, listed: Collaborators) -> set[Account]:
    """The people who are collaborators.

    If GitHub's list is incomplete, the others are inferred from the thread, since asking GitHub about each person would
    take too many requests.
    """
    found = set(listed.by_id.values())
    if not listed.is_complete:
        found |= {
            each.author for each in (node, *node.comments) if each.author and each.author_association in MAINTAINERS
        }
        found |= {who for who, review in node.submitted_reviews if review.author_can_push_to_repository}
    return {who for who in found if who.is_person}
