"""What a pull request still needs, as one pure function.

Asking reviewers, stage labels, reminders and the queue all go by the list of blockers that is made here.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from bot.github.nodes import Account
from bot.records.blockers import NOT_REVIEWABLE, Kind, Whose
from bot.records.memory import Memory
from bot.review.admission import waits_for_admission
from bot.review.approvals import Lack, Source, lack_of
from bot.review.authors_part import authors_blockers, waits_outside
from bot.review.conversation import Conversation, conversation_after
from bot.review.inputs import Blocker, Inputs
from bot.review.labels import free_of_labels_since, held_since, hold_labels, stage_labels
from bot.review.moves import Did, moves_on
from bot.review.state import account_of
from bot.reviewers.reasons import Reason
from bot.text.holds import is_work_in_progress

A_TEAM = Account(login="a team", type="Team")  # stands for a team whose name Usher may not read
_ORDER = {kind: place for place, kind in enumerate(Kind)}


class Turn(NamedTuple):
    """Whose turn it is: the blockers, of which there is at least one, and other facts found while listing them."""

    blockers: list[Blocker]
    moved_at: datetime  # the time of anyone's last move, or of the end of a wait if that is later
    engaged: list[Account]  # the reviewers who have answered
    approvers: list[Account]  # who approve the current code
    uncounted: list[Account]  # who have approved in a comment, where only a review counts
    approved_at: datetime | None  # the time of the last approval, even of older code
    lack: Lack | None
    people_needed: int  # how many more reviewers are needed, beside those already at work
    # Once the review is under way, Usher brings in only people who can give the approvals that are missing.
    is_under_way: bool

    @property
    def whose(self) -> Whose:
        return self.blockers[0].whose

    @property
    def current(self) -> list[Blocker]:
        """The blockers of those whose turn it is."""
        return [each for each in self.blockers if each.whose is self.whose]

    @property
    def since(self) -> datetime:
        return min(each.since for each in self.current)

    @property
    def people(self) -> list[Account]:
        """Those who can act now."""
        return list(dict.fromkeys(who for each in self.current for who in each.people))

    @property
    def not_reviewable(self) -> list[Blocker]:
        return self.of_kind(*NOT_REVIEWABLE)

    @property
    def still_needs(self) -> Reason | None:
        """Why the approvals that it has are not enough."""
        return self.lack.reason if self.lack and self.approvers else None

    def of_kind(self, *kinds: Kind) -> list[Blocker]:
        return [each for each in self.blockers if each.kind in kinds]


def list_blockers(inputs: Inputs) -> Turn:
    node = inputs.node
    moves = moves_on(node, inputs.memory, inputs.insiders, stage_labels(inputs.config))
    conversation = conversation_after(moves, node)
    engaged = _engaged(inputs, conversation)
    since = _reviewable_since(inputs, conversation)
    approvers = [
        who for who, move in conversation.approvals.items() if move.is_formal or not _needs_formal_reviews(inputs)
    ]
    lack = _lack(inputs, conversation, approvers)
    at_work = _at_work(inputs, lack, engaged, approvers)
    if not lack:
        conversation.owed = [move for move in conversation.owed if move.did is not Did.SUGGEST]

    blockers = [
        *authors_blockers(inputs, conversation),
        *waits_outside(inputs),
        *_requests(inputs, conversation, lack, since),
    ]
    blockers += waits_for_admission(inputs, engaged)
    if lack:
        people = _who_can_approve(inputs, lack, at_work, approvers)
        blockers.append(Blocker(Kind.APPROVALS, Whose.REVIEWERS, since, lack.reason, people))
    for label in hold_labels(node, inputs.config)[:1]:
        blockers.append(Blocker.of_a_label(Kind.HOLD, label, held_since(node, label)))
    blockers = sorted(
        _as_a_person_has_labelled(blockers, inputs, conversation, since), key=lambda each: _ORDER[each.kind]
    )
    blockers = blockers or [_merge(inputs, conversation, engaged, since)]
    people_needed = max(lack.approvals - len(at_work), 0) if lack else 0
    is_with_the_wrong_people = (engaged or inputs.review.takers) and not at_work
    is_under_way = bool(conversation.approved_at or conversation.approvals_wanted or is_with_the_wrong_people)
    moved_at = max(conversation.moved_at, since)
    uncounted = [who for who in conversation.approvals if who not in approvers]
    return Turn(
        blockers, moved_at, engaged, approvers, uncounted, conversation.approved_at, lack, people_needed, is_under_way
    )


def note_waits(memory: Memory, turn: Turn, inputs: Inputs) -> None:
    """Stores what the pull request waits for, so that Usher knows without reading GitHub whether an event matters."""
    memory.lacks_reviewers = bool(turn.people_needed)
    if memory.is_in_line and not turn.of_kind(Kind.NEWCOMER):
        memory.mended_at = inputs.now
    memory.is_in_line = bool(turn.of_kind(Kind.NEWCOMER))
    memory.waits_for = [number for number, other in inputs.dependencies.items() if not other.closed]
    memory.waits_for += inputs.line.ahead if memory.is_in_line else []
    memory.waits_for += inputs.closes if turn.of_kind(Kind.REQUIRED_LABEL) else []


def _engaged(inputs: Inputs, conversation: Conversation) -> list[Account]:
    """The reviewers who have answered and have not been released.

    An ordinary comment, such as a request to sign an agreement, counts only if it approves or its writer was asked.
    """
    node, review = inputs.node, inputs.review
    in_reviews = [each.who for each in node.remarks_on_the_change if each.kind and each.who.id in inputs.insiders]
    in_comments = [
        who for who, approves in conversation.spoke_as_reviewers.items() if approves or who.id in review.asked
    ]
    everyone = dict.fromkeys([*in_reviews, *in_comments])
    return [who for who in everyone if who != node.author and who.id not in review.released]


def _reviewable_since(inputs: Inputs, conversation: Conversation) -> datetime:
    """When the wait for reviewers began, which is when the last obstacle to a review ended."""
    renamings = [each.created_at for each in inputs.node.timeline_items if is_work_in_progress(each.previous_title)]
    endings = [each.closed_at for each in inputs.dependencies.values()]
    unlabelled_at = free_of_labels_since(inputs.node, inputs.config)
    return max(
        filter(None, [conversation.handed_back_at, inputs.memory.mended_at, unlabelled_at, *renamings, *endings])
    )


def _needs_formal_reviews(inputs: Inputs) -> bool:
    return inputs.requirement.source is Source.BRANCH


def _lack(inputs: Inputs, conversation: Conversation, approvers: list[Account]) -> Lack | None:
    if lack := lack_of(inputs.requirement, approvers, inputs.writers, inputs.node.author):
        return lack._replace(approvals=max(lack.approvals, conversation.approvals_wanted - len(approvers)))
    if (missing := conversation.approvals_wanted - len(approvers)) > 0:
        return Lack(missing, Reason("the further review that someone wanted"))
    # GitHub can require a review by a rule that Usher cannot read, such as a rule about a team.
    if inputs.node.review_decision == "REVIEW_REQUIRED":
        return Lack(1, Reason("a further approval, which the base branch requires"), writers=inputs.writers)
    return None


def _at_work(inputs: Inputs, lack: Lack | None, engaged: list[Account], approvers: list[Account]) -> list[Account]:
    """The people who are working on the review and can give a missing approval.

    Those who have taken the pull request come first. If they are too few, engaged and requested reviewers are added.
    """
    takers, in_it, _ = (
        [who for who in group if lack and lack.can_be_given_by(who) and who not in approvers]
        for group in inputs.review.holders(engaged)
    )
    return takers if lack and len(takers) >= lack.approvals else list(dict.fromkeys([*takers, *in_it]))


def _who_can_approve(inputs: Inputs, lack: Lack, at_work: list[Account], approvers: list[Account]) -> list[Account]:
    """The people whose approval is awaited: those at work and, if they are too few, the others who were asked."""
    asked = [account_of(ask) for ask in inputs.review.waiting] if len(at_work) < lack.approvals else []
    able = [who for who in asked if lack.can_be_given_by(who) and who not in approvers]
    return list(dict.fromkeys([*at_work, *able]))


def _requests(inputs: Inputs, conversation: Conversation, lack: Lack | None, since: datetime) -> Iterator[Blocker]:
    """The reviews that particular people owe: any that a person has requested, and a new review by each objector."""
    review = inputs.review
    requested = [*review.blocking_requests, *([A_TEAM] if review.has_unnamed_team else [])]
    if inputs.requirement.states_a_number and not lack:
        requested = []
    if people := [who for who in requested if who not in conversation.approvals and who not in conversation.objections]:
        yield Blocker(Kind.REQUEST, Whose.REVIEWERS, since, Reason("a review that was requested"), people)
    for who in conversation.objections:
        reason = Reason("a new review by ", who.login, ", who had requested changes")
        yield Blocker(Kind.REQUEST, Whose.REVIEWERS, since, reason, [] if who.id in review.released else [who])


def _as_a_person_has_labelled(
    blockers: list[Blocker], inputs: Inputs, conversation: Conversation, since: datetime
) -> list[Blocker]:
    """Adjusts the blockers to a stage label that a person has set, which overrules older ones until the next move."""
    if not (label := conversation.label) or label.stage is Whose.AUTHOR:
        return blockers
    stands = [each for each in blockers if each.since > label.at or each.kind in (Kind.HOLD, Kind.SPAM)]
    if label.stage is Whose.MERGE:
        return [each for each in stands if each.whose is not Whose.REVIEWERS]
    for_reviewers = [each for each in blockers if each.whose is Whose.REVIEWERS and each not in stands]
    reason = Reason("the review that its label asks for")
    return stands + (for_reviewers or [Blocker(Kind.REQUEST, Whose.REVIEWERS, max(since, label.at), reason, [])])


def _merge(inputs: Inputs, conversation: Conversation, engaged: list[Account], since: datetime) -> Blocker:
    """The last blocker, which is that someone has to merge.

    It names the people with write access in the first of these groups that has any: the author, those who have taken
    the pull request, its approvers, and its other reviewers.
    """
    node, review = inputs.node, inputs.review
    groups = [[node.author or Account()], review.takers, list(conversation.approvals), engaged]
    able = ([who for who in group if who.id in inputs.writers and who.id not in review.released] for group in groups)
    times = [since, conversation.approved_at, conversation.label and conversation.label.at]
    reason = Reason("someone to merge it, now that it is approved")
    return Blocker(Kind.MERGE, Whose.MERGE, max(filter(None, times)), reason, next(filter(None, able), []))
