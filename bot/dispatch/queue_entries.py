"""One open pull request as an entry of the queue. This is pure, and goes by the same turn as the stage labels."""

import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.config.loading import Config
from bot.dispatch import sticky
from bot.dispatch.carried import carried_in
from bot.dispatch.cc_section import CCS
from bot.dispatch.invocations import invocations_in
from bot.dispatch.missed_events import note_conflicts, unseen_push
from bot.dispatch.people import REPEAT_REVIEWS
from bot.dispatch.review import ReviewState
from bot.dispatch.turn import Turn, Whose, holder_groups, stage_labels, whose_turn
from bot.github.nodes import MAINTAINERS, Account, ThreadNode
from bot.github.remote import Collaborators
from bot.records.asks import Ask, AskKind
from bot.records.memory import StoredThread
from bot.records.queue import Entry
from bot.reviewers.history import History
from bot.text.holds import is_work_in_progress
from bot.text.mentions import asked_in, handles_in

_TIME_TO_LABEL = timedelta(hours=2)  # the Action's sweep is hourly
_COMMANDS: dict[str, AskKind] = {"claim": "claimed", "pass": "passed"}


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
    carried = carried_in(node.comments, node.number)
    stored = stored or (carried[1].thread if carried else StoredThread(asks=list(_shown_asks(node, tied, project))))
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


def _shown_asks(node: ThreadNode, tied: set[Account], project: Project) -> Iterator[Ask]:
    """The asks that the thread itself shows, for when Usher has no log of it or the log is out of reach."""
    ids = {who.login.lower(): who.id for who in tied}

    def ask(login: str, kind: AskKind, at: datetime) -> Ask:
        key = login.lower()
        person_id = ids.get(key) or project.history.ids.get(key) or -zlib.crc32(key.encode())
        return Ask(person_id=person_id, login=login, kind=kind, asked_at=at)

    def cced(text: str, at: datetime, *, is_description: bool = False) -> list[Ask]:
        named = asked_in(text, is_description=is_description)
        return [ask(name, "mentioned", at) for name in named if name.lower() in ids.keys() - {author.login.lower()}]

    author, is_served = node.author or Account(), False
    yield from cced(node.body, node.created_at, is_description=True)
    for comment in node.comments:
        who, at = comment.author or Account(), comment.created_at
        if who.type == "Bot" and sticky.key_of(comment.body) == sticky.STICKY:
            is_served, names = True, sticky.parse(comment.body).get(CCS, "").partition("\n")[0]
            yield from (ask(login, "suggested", at) for login in handles_in(names))
        elif who == author or who in tied:
            yield from cced(comment.body, at)
            verbs = (each.verb for each in invocations_in(comment.body, "") if is_served and who != author)
            yield from (ask(who.login, _COMMANDS[verb], at) for verb in verbs if verb in _COMMANDS)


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
