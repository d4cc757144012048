"""Whose turn it is on a pull request: the reviewers', the author's, or that of whoever merges.

It is a pure function of the snapshot. Each push, review, comment and request is a move, and they are played in order.
"""

from collections.abc import Container, Iterator, Mapping
from datetime import datetime
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from msgspec.structs import astuple

from bot.config.loading import Config
from bot.config.policy import Stages
from bot.github.nodes import Account, Remark, ThreadNode
from bot.review.state import ReviewState, account_of
from bot.text.remarks import MOST_READ, Meaning, Reply, authors_reply, reviewers_remark


class Whose(Enum):
    REVIEWERS = "reviewers"
    AUTHOR = "author"
    MERGE = "merge"


class Turn(NamedTuple):
    whose: Whose
    since: datetime
    follows: datetime  # the last move of the turn before. Unlike `since`, a further push never changes it
    moved_at: datetime  # the last move of all
    waiting_for: str  # in words that follow "this is waiting for"
    engaged: list[Account] = []  # the reviewers who have answered
    approvers: list[Account] = []  # of the code as it is


class _Kind(IntEnum):
    """Moves that are made in the same second are played in this order."""

    PUSH = auto()
    RESTART = auto()  # marked as ready, or reopened
    REQUEST = auto()
    ANSWER = auto()
    HAND_BACK = auto()  # an answer that says that the work is done, or asks something
    PROMISE = auto()
    REMARK = auto()
    ASK = auto()
    APPROVAL = auto()
    OUTDATED_APPROVAL = auto()
    OBJECTION = auto()
    LABEL = auto()


class _Move(NamedTuple):
    at: datetime
    kind: _Kind
    reviewer: Account = Account()
    label: Whose = Whose.REVIEWERS


_REPLIES = {Reply.PROMISES: _Kind.PROMISE, Reply.HANDS_BACK: _Kind.HAND_BACK, Reply.OTHER: _Kind.ANSWER}
_MEANINGS = {
    Meaning.APPROVES: _Kind.APPROVAL,
    Meaning.APPROVES_IF: _Kind.ASK,
    Meaning.ASKS: _Kind.ASK,
    Meaning.REMARKS: _Kind.REMARK,
}
_WAITING_FOR = {
    Whose.REVIEWERS: "your review",
    Whose.AUTHOR: "your answer to the review",
    Whose.MERGE: "someone to merge it, now that it is approved",
}
_AUTHOR_OWES = {
    _Kind.REMARK: "",
    _Kind.ASK: "",
    _Kind.OBJECTION: "the changes that were requested",
    _Kind.PROMISE: "the change that you said you would make",
}


def stage_labels(config: Config) -> dict[Whose, str]:
    """Empty unless `stages` is on."""
    return {} if "stages" in config.switched_off else dict(zip(Whose, astuple(config.settings(Stages)), strict=True))


def holder_groups(turn: Turn, review: ReviewState, author: Account) -> list[list[Account]]:
    """Those who may hold the turn, the likeliest group first. Only people with write access can hold a merge."""
    if turn.whose is Whose.AUTHOR:
        return [[author]]
    if turn.whose is Whose.MERGE:
        return [[author], review.takers, turn.approvers, turn.engaged, [account_of(ask) for ask in review.waiting]]
    return [[who for who in group if who not in turn.approvers] for group in review.holders(turn.engaged)]


def whose_turn(
    node: ThreadNode,
    review: ReviewState,
    insiders: Container[int],
    collaborators: Container[int],
    pushed_at: datetime | None,
    labels: Mapping[Whose, str],
    is_draft: bool,
) -> Turn:
    """Of people other than the author, only the `insiders` count. `labels` are the stage labels."""
    remarks = [each for each in node.remarks_on_the_change if each.who == node.author or each.who.id in insiders]
    moves = [*_events(node, labels), *_spoken(node, remarks), *([_Move(pushed_at, _Kind.PUSH)] if pushed_at else [])]
    moves.sort(key=lambda move: move[:2])
    turn = _play(moves, node.created_at, review.blocking_requests, collaborators)
    if (is_draft or node.mergeable == "CONFLICTING") and not _ends_with_a_label(moves, node):
        owed = "you to mark it as ready" if is_draft else "its conflicts to be resolved"
        turn = _after(turn, turn.moved_at, Whose.AUTHOR, owed)
    # A passing comment, such as a request to sign an agreement, takes nothing up unless its writer was asked.
    asked = review.asked
    engaged = [each.who for each in remarks if each.kind and each.who != node.author]
    engaged += [
        m.reviewer for m in moves if m.kind is _Kind.APPROVAL or (m.kind in _AUTHOR_OWES and m.reviewer.id in asked)
    ]
    return turn._replace(engaged=[who for who in dict.fromkeys(engaged) if who.id not in review.released])


def _ends_with_a_label(moves: list[_Move], node: ThreadNode) -> bool:
    """Whether a person's stage label is the last word. Making it a draft after that overrules the label."""
    if not moves or moves[-1].kind is not _Kind.LABEL:
        return False
    return all(at < moves[-1].at for at, _ in node.events("ConvertToDraftEvent"))


def _play(moves: list[_Move], opened_at: datetime, awaited: set[Account], collaborators: Container[int]) -> Turn:
    turn = Turn(Whose.REVIEWERS, opened_at, opened_at, opened_at, _WAITING_FOR[Whose.REVIEWERS])
    approvers, objectors = dict[Account, None](), set[Account]()
    has_promised = False
    last_push = max((move.at for move in moves if move.kind is _Kind.PUSH), default=opened_at)
    for at, kind, reviewer, label in moves:
        if kind is _Kind.PUSH:
            approvers.clear()
        elif kind in (_Kind.REQUEST, _Kind.OBJECTION, _Kind.APPROVAL, _Kind.OUTDATED_APPROVAL):
            approvers.pop(reviewer, None)
            approvers |= {reviewer: None} if kind is _Kind.APPROVAL else {}
            objectors = objectors | {reviewer} if kind is _Kind.OBJECTION else objectors - {reviewer}
        # An approval stands through nits and chat, unless it is a guest's and they are a collaborator's.
        if kind is _Kind.REMARK and any(
            who.id in collaborators or reviewer.id not in collaborators for who in approvers
        ):
            continue
        if kind is _Kind.ANSWER and has_promised:
            continue
        has_promised = kind is _Kind.PROMISE or (has_promised and kind in _AUTHOR_OWES)
        if kind is _Kind.LABEL:
            whose = label
        elif kind is _Kind.OUTDATED_APPROVAL and at < last_push:  # so the wait for a new one starts at that push
            whose = Whose.MERGE
        elif kind in _AUTHOR_OWES or (kind is _Kind.APPROVAL and objectors and turn.whose is Whose.AUTHOR):
            whose = Whose.AUTHOR
        else:
            whose = Whose.MERGE if approvers and not objectors and awaited <= approvers.keys() else Whose.REVIEWERS
        turn = _after(turn, at, whose, _AUTHOR_OWES.get(kind, ""))
        if kind is _Kind.RESTART:
            turn = turn._replace(since=at)
    return turn._replace(approvers=list(approvers))


def _after(turn: Turn, at: datetime, whose: Whose, waiting_for: str) -> Turn:
    if whose is turn.whose:
        return turn._replace(moved_at=at, waiting_for=waiting_for or turn.waiting_for)
    return Turn(whose, at, turn.moved_at, at, waiting_for or _WAITING_FOR[whose], approvers=turn.approvers)


def _events(node: ThreadNode, stages: Mapping[Whose, str]) -> Iterator[_Move]:
    labels = {name.lower(): whose for whose, name in stages.items()}
    for event in (*node.timeline_items, *node.labelings):
        if not event.created_at or (event.actor and event.actor.is_machine and event.actor != node.author):
            continue
        if event.type == "HeadRefForcePushedEvent":
            yield _Move(event.created_at, _Kind.PUSH)
        elif event.type in ("ReadyForReviewEvent", "ReopenedEvent"):
            yield _Move(event.created_at, _Kind.RESTART)
        elif event.type == "ReviewRequestedEvent" and event.requested_reviewer:
            yield _Move(event.created_at, _Kind.REQUEST, event.requested_reviewer)
        elif event.label and event.label.name.lower() in labels:
            yield _Move(event.created_at, _Kind.LABEL, label=labels[event.label.name.lower()])


def _spoken(node: ThreadNode, remarks: list[Remark]) -> Iterator[_Move]:
    author, in_threads = node.author or Account(), {each.who for each in remarks if each.kind in ("INLINE", "RESOLVED")}
    for who, at, text, kind in remarks:
        text = text[:MOST_READ].strip()
        if kind == "COMMENTED" and not text and who in in_threads:
            continue  # GitHub wraps each comment in a thread in a review, which has no text
        if who == author:
            if not text.lower().startswith("/usher"):
                yield _Move(at, _REPLIES[authors_reply(text)])
        elif kind == "COMMENTED" and not text:
            yield _Move(at, _Kind.REMARK, who)
        elif move := _reviewers_move(text, kind, author):
            yield _Move(at, move, who)


def _reviewers_move(text: str, kind: str, author: Account) -> _Kind | None:
    if kind in ("RESOLVED", "DISMISSED"):
        return None
    if kind == "CHANGES_REQUESTED":
        return _Kind.OBJECTION
    meaning, addressed_to = reviewers_remark(text)
    if kind in ("APPROVED", "OUTDATED") and meaning is not Meaning.APPROVES_IF:
        return _Kind.APPROVAL if kind == "APPROVED" else _Kind.OUTDATED_APPROVAL
    if meaning is Meaning.APPROVES:
        return None if kind == "INLINE" else _Kind.APPROVAL  # which there is only of one place in the diff
    if meaning is Meaning.INFORMS and kind:  # part of a review, and not of the conversation around it
        meaning = Meaning.REMARKS
    return _MEANINGS.get(meaning) if addressed_to in ("", author.login.lower()) else None
