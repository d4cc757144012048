"""Where a pull request's moves have left it: what the author still owes, and who approves or objects."""

from dataclasses import dataclass, field
from datetime import datetime

from bot.github.nodes import Account, ThreadNode
from bot.records.blockers import Whose
from bot.review.moves import Did, Move

_OF_A_REVIEWER = (Did.SUGGEST, Did.PROPOSE, Did.DOUBT, Did.ASK, Did.SET_A_CONDITION, Did.WITHDRAW, Did.OBJECT)


@dataclass
class Conversation:
    handed_back_at: datetime  # when the pull request last came back to the reviewers
    moved_at: datetime
    keeps_reviews: bool  # whether a formal approval outlasts a push
    owed: list[Move] = field(default_factory=list)  # what awaits the author's answer or push
    approvals: dict[Account, Move] = field(default_factory=dict)  # of the current code
    objections: dict[Account, Move] = field(default_factory=dict)  # each stands until its reviewer approves
    approved_at: datetime | None = None  # the time of the last approval, even of older code
    approvals_wanted: int = 0  # set when someone asks for a further review
    spoke_as_reviewers: dict[Account, bool] = field(default_factory=dict)  # with whether each has approved
    label: Move | None = None  # a person's stage label, if nothing has happened since


def conversation_after(moves: list[Move], node: ThreadNode) -> Conversation:
    # The base branch's rules say whether a push dismisses reviews, and GitHub's decision shows what they say.
    has_a_rule = bool(node.base_ref and node.base_ref.review_rule)
    now = Conversation(node.created_at, node.created_at, has_a_rule and node.review_decision == "APPROVED")
    for move in moves:
        now.moved_at, now.label = move.at, move if move.did is Did.LABEL else None
        if move.did in _OF_A_REVIEWER:
            _note_remark(now, move)
        elif move.did in (Did.APPROVE, Did.APPROVE_OLD_CODE):
            _note_approval(now, move)
        elif move.did is Did.EXPLAIN:
            _settle(now, move.at, [each for each in now.owed if (each.who, each.did) != (move.about, Did.DOUBT)])
        elif move.did is Did.WANT_ANOTHER_REVIEW:
            # A move with no account is `/usher suggest`. Before any approval, that command only seeks a quicker
            # reviewer, and not an additional one.
            if move.who.id or now.approvals:
                now.approvals_wanted = max(len(now.approvals), 1) + 1
        else:
            _note_other_move(now, move, node.author)
    return now


def _note_remark(now: Conversation, move: Move) -> None:
    now.spoke_as_reviewers.setdefault(move.who, False)
    if move.did in (Did.WITHDRAW, Did.OBJECT):
        now.approvals.pop(move.who, None)
    if move.did is Did.OBJECT:
        now.objections[move.who] = move
    if not (move.did in (Did.SUGGEST, Did.PROPOSE) and move.who in now.approvals):
        now.owed.append(move)


def _note_approval(now: Conversation, move: Move) -> None:
    """Records an approval, which settles the approver's own remarks and nobody else's."""
    now.spoke_as_reviewers[move.who], now.approved_at = True, move.at
    now.objections.pop(move.who, None)
    _settle(now, move.at, [each for each in now.owed if each.who != move.who])
    if move.did is Did.APPROVE or (move.is_formal and now.keeps_reviews):
        was_formal = move.who in now.approvals and now.approvals[move.who].is_formal
        now.approvals[move.who] = move._replace(is_formal=move.is_formal or was_formal)


def _note_other_move(now: Conversation, move: Move, author: Account | None) -> None:
    if move.did is Did.PROMISE or (move.did is Did.LABEL and move.stage is Whose.AUTHOR):
        now.owed = [*(each for each in now.owed if each.did is move.did), move]
    elif move.did is Did.ANSWER:
        _settle(now, move.at, [each for each in now.owed if each.did is Did.PROMISE])
    elif move.did in (Did.PUSH, Did.HAND_BACK, Did.RESTART, Did.LABEL) or move.who == author:
        _settle(now, move.at, [])
    outdated = [move.about]
    if move.did is Did.PUSH:
        outdated = [who for who, approval in now.approvals.items() if not (approval.is_formal and now.keeps_reviews)]
    if [who for who in outdated if now.approvals.pop(who, None)] or move.did in (Did.RESTART, Did.DISMISS):
        now.handed_back_at = move.at


def _settle(now: Conversation, at: datetime, still_owed: list[Move]) -> None:
    if now.owed and not still_owed:
        now.handed_back_at = at
    now.owed = still_owed
