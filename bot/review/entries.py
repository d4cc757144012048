"""One open pull request as an entry of the queue. This is pure, and goes by the same turn as the stage labels."""

from datetime import datetime, timedelta
from typing import NamedTuple

from bot.config.loading import Config
from bot.github.nodes import MAINTAINERS, Account, ThreadNode
from bot.github.remote import Collaborators
from bot.records.memory import StoredThread
from bot.records.queue import Entry
from bot.review.head import note_conflicts, unseen_push
from bot.review.shown_asks import shown_asks
from bot.review.state import ReviewState
from bot.review.turn import Turn, Whose, holder_groups, stage_labels, whose_turn
from bot.reviewers.history import REPEAT_REVIEWS, History
from bot.text.holds import is_work_in_progress

_TIME_TO_LABEL = timedelta(hours=6)  # the Action's sweeps can be several hours apart


class Project(NamedTuple):
    config: Config
    collaborators: Collaborators
    history: History
    is_private: bool


def entry_of(node: ThreadNode, stored: StoredThread | None, project: Project, now: datetime) -> Entry | None:
    """None if it is closed, or the config's `ignore` covers it."""
    author = node.author or Account()
    if node.closed or project.config.policy.ignore.covers(
        author.login, node.title, node.label_names, node.base_ref_name
    ):
        return None
    collaborators = _collaborators(node, project.collaborators)
    speakers = {each.who for each in node.remarks if each.who.is_person and not project.is_private}
    tied = collaborators | {who for who in speakers if project.history.reviews[who.id] >= REPEAT_REVIEWS}
    stored = stored or StoredThread(asks=list(shown_asks(node, tied, project.history.ids)))
    note_conflicts(stored.memory, node)
    review, labels = ReviewState(node, stored.asks, now), stage_labels(project.config)
    pushed_at = unseen_push(node, stored.memory, now) or stored.memory.pushed_at
    is_draft = node.is_draft or is_work_in_progress(node.title)
    insiders, collaborator_ids = review.asked | {who.id for who in tied}, {who.id for who in collaborators}
    turn = whose_turn(node, review, insiders, collaborator_ids, pushed_at, labels, is_draft)
    if not is_draft and node.mergeable != "CONFLICTING":
        turn = _as_labelled(turn, node, labels, now)
    return Entry(
        number=node.number,
        title=node.title,
        author=author.login,
        is_by_a_person=author.is_person,
        is_draft=is_draft,
        turn=turn.whose.value,
        since=turn.since,
        people=_holders(turn, review, author, collaborators),
        opened_at=node.created_at,
        reviewed_at=min((each.submitted_at for _, each in node.submitted_reviews if each.submitted_at), default=None),
    )


def _collaborators(node: ThreadNode, listed: Collaborators) -> set[Account]:
    """Where the list is not whole, the thread tells of the rest. Asking about each would take too many requests."""
    found = set(listed.by_id.values())
    if not listed.is_complete:
        found |= {
            each.author for each in (node, *node.comments) if each.author and each.author_association in MAINTAINERS
        }
        found |= {who for who, review in node.submitted_reviews if review.author_can_push_to_repository}
    return {who for who in found if who.is_person}


def _as_labelled(turn: Turn, node: ThreadNode, labels: dict[Whose, str], now: datetime) -> Turn:
    """Usher's label stands once it has had time to follow the last move, because its run saw more than a list shows."""
    present, has_had_time = {name.lower() for name in node.label_names}, now > turn.moved_at + _TIME_TO_LABEL
    current = {
        each.label.name.lower()
        for each in node.labelings
        if each.label and each.created_at and each.actor and each.actor.is_machine
        if has_had_time or each.created_at >= turn.moved_at
    }
    stages = [whose for whose, name in labels.items() if name.lower() in present & current]
    return turn._replace(whose=stages[0], since=turn.moved_at) if stages and turn.whose not in stages else turn


def _holders(turn: Turn, review: ReviewState, author: Account, collaborators: set[Account]) -> list[str]:
    groups = holder_groups(turn, review, author)
    if turn.whose is Whose.MERGE:
        groups = [[who for who in group if who in collaborators] for group in groups]
    elif turn.whose is Whose.REVIEWERS:  # unless someone has taken it, it waits for all who are asked
        teams = [who for who in review.requested if who.type == "Team"]
        unnamed = [Account(login="a team")] if review.has_team and not teams else []
        groups = [groups[0], [*groups[1], *groups[2], *teams, *unnamed]]
    return list(dict.fromkeys(who.login for who in next(filter(None, groups), []) if who.login))
