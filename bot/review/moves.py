"""What people have done on a pull request, as one list of moves in order of time."""

from collections.abc import Container, Iterator, Mapping
from datetime import datetime
from enum import IntEnum, auto
from typing import NamedTuple

from bot.github.nodes import Account, Remark, ThreadNode
from bot.records.blockers import Whose
from bot.records.memory import Memory
from bot.review.head import is_author
from bot.text.invocations import invocations_in
from bot.text.remarks import MOST_READ, Meaning, Reply, authors_reply, quotes, reviewers_remark


class Did(IntEnum):
    """Moves that are made in the same second count in this order."""

    PUSH = auto()  # by the author
    RESTART = auto()  # marked as ready, or reopened
    DISMISS = auto()
    REQUEST = auto()
    ANSWER = auto()
    HAND_BACK = auto()  # an answer that says that the work is done, or asks something
    PROMISE = auto()
    SUGGEST = auto()
    PROPOSE = auto()
    DOUBT = auto()
    EXPLAIN = auto()  # an answer to another reviewer's question
    ASK = auto()
    APPROVE = auto()
    APPROVE_OLD_CODE = auto()
    SET_A_CONDITION = auto()  # with an approval
    WITHDRAW = auto()
    OBJECT = auto()
    WANT_ANOTHER_REVIEW = auto()
    LABEL = auto()


class Move(NamedTuple):
    at: datetime
    did: Did
    who: Account = Account()
    about: Account = Account()  # the person who is requested or answered
    is_formal: bool = False  # an approval that GitHub counts
    stage: Whose = Whose.REVIEWERS  # for LABEL, the stage that the label stands for


_REPLIES = {Reply.PROMISES: Did.PROMISE, Reply.HANDS_BACK: Did.HAND_BACK, Reply.OTHER: Did.ANSWER}
_FOR_THE_AUTHOR = {
    Meaning.APPROVES_IF: Did.SET_A_CONDITION,
    Meaning.WITHDRAWS: Did.WITHDRAW,
    Meaning.OBJECTS: Did.OBJECT,
    Meaning.ASKS: Did.ASK,
    Meaning.DOUBTS: Did.DOUBT,
    Meaning.PROPOSES: Did.PROPOSE,
    Meaning.SUGGESTS: Did.SUGGEST,
}
_EVENTS = {"ReadyForReviewEvent": Did.RESTART, "ReopenedEvent": Did.RESTART, "ReviewDismissedEvent": Did.DISMISS}


def moves_on(node: ThreadNode, memory: Memory, insiders: Container[int], stages: Mapping[Whose, str]) -> list[Move]:
    """The moves on a pull request, oldest first.

    Only remarks by the author and the `insiders` count. `stages` holds the name of each stage label.
    """
    pushes = [Move(at, Did.PUSH) for at in (*memory.earlier_pushes, memory.pushed_at) if at]
    moves = [*_events(node, stages), *pushes]
    last_push = max((move.at for move in moves if move.did is Did.PUSH), default=node.created_at)
    is_head_anothers = bool(memory.head_moved_at and memory.head_moved_at > last_push)
    for remark in _without_empty_wrappers(node):
        if remark.who == node.author:
            moves += _authors_moves(remark)
        elif remark.who.id in insiders:
            # An approval of an earlier commit stands until the author pushes. A push by someone else is taken to only
            # tidy or update the branch.
            is_of_old_code = remark.kind == "OUTDATED" and remark.at >= last_push and not is_head_anothers
            moves += _reviewers_moves(remark, node.author or Account(), is_of_old_code=is_of_old_code)
            moves += _explanations(remark, node)
    moves += _suggest_commands(node, insiders)
    return sorted(moves, key=lambda move: move[:2])


def _without_empty_wrappers(node: ThreadNode) -> Iterator[Remark]:
    """The remarks on the change, without the empty review in which GitHub wraps each comment in a review thread."""
    in_threads = {each.who for each in node.remarks if each.kind in ("INLINE", "RESOLVED")}
    for remark in node.remarks_on_the_change:
        is_a_wrapper = remark.kind == "COMMENTED" and not remark.text.strip() and remark.who in in_threads
        if not is_a_wrapper:
            yield remark


def _suggest_commands(node: ThreadNode, insiders: Container[int]) -> Iterator[Move]:
    """A move for each remark in which the author or an insider says `/usher suggest`."""
    for who, at, text, _ in node.remarks:
        if (who == node.author or who.id in insiders) and _asks_for_a_suggestion(text):
            yield Move(at, Did.WANT_ANOTHER_REVIEW)


def _events(node: ThreadNode, stages: Mapping[Whose, str]) -> Iterator[Move]:
    labels = {name.lower(): whose for whose, name in stages.items()}
    for event in (*node.timeline_items, *node.labelings):
        at, who, reviewer = event.created_at, event.actor or Account(), event.requested_reviewer
        if not at or (who.is_machine and not is_author(who, node)):
            continue
        if event.type == "HeadRefForcePushedEvent" and (not event.actor or is_author(who, node)):
            yield Move(at, Did.PUSH)
        elif event.type in _EVENTS:
            yield Move(at, _EVENTS[event.type])
        elif event.type == "ReviewRequestedEvent" and reviewer and not reviewer.is_machine:
            yield Move(at, Did.REQUEST, who, about=reviewer)
        elif event.label and event.label.name.lower() in labels and not who.is_machine:
            yield Move(at, Did.LABEL, who, stage=labels[event.label.name.lower()])


def _authors_moves(remark: Remark) -> Iterator[Move]:
    text = remark.text[:MOST_READ].strip()
    if not text.lower().startswith("/usher") and (reply := authors_reply(text)) in _REPLIES:
        yield Move(remark.at, _REPLIES[reply], remark.who)


def _reviewers_moves(remark: Remark, author: Account, *, is_of_old_code: bool) -> Iterator[Move]:
    who, at, text, kind = remark
    meaning, addressed_to, wants_another_review = reviewers_remark(text, kind)
    if meaning.approves:
        did = Did.APPROVE_OLD_CODE if is_of_old_code else Did.APPROVE
        yield Move(at, did, who, is_formal=kind in ("APPROVED", "OUTDATED"))
    is_for_others = addressed_to and author.login.lower() not in addressed_to and meaning is not Meaning.WITHDRAWS
    if meaning in _FOR_THE_AUTHOR and not is_for_others:
        yield Move(at, _FOR_THE_AUTHOR[meaning], who)
    if wants_another_review:
        yield Move(at, Did.WANT_ANOTHER_REVIEW, who)


def _explanations(remark: Remark, node: ThreadNode) -> Iterator[Move]:
    """The moves by which this remark answers other people's questions.

    A reviewer who quotes a question and only gives information shows that it was not for the author alone.
    """
    if remark.text.startswith(">") and reviewers_remark(remark.text).meaning is Meaning.INFORMS:
        for other in node.remarks:
            if other.at < remark.at and other.who != remark.who and quotes(remark.text, other.text):
                yield Move(remark.at, Did.EXPLAIN, remark.who, about=other.who)


def _asks_for_a_suggestion(text: str) -> bool:
    return "usher" in text and any(each.verb == "suggest" for each in invocations_in(text[:MOST_READ], ""))
