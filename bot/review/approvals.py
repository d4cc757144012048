"""How many approvals are enough and whose count, and what a pull request's approvals lack."""

from collections.abc import Collection, Container, Mapping
from enum import Enum, auto
from typing import NamedTuple

from bot.config.policy import Reviewers
from bot.github.nodes import Account, ThreadNode
from bot.github.remote import Collaborators
from bot.reviewers.history import History
from bot.reviewers.reasons import Reason

# Maps each group of logins, of which one member must approve, to a path that the group owns.
Areas = Mapping[frozenset[str], str]


class Source(Enum):
    CONFIG = auto()
    BRANCH = auto()
    OWNERS = auto()
    HISTORY = auto()


class Requirement(NamedTuple):
    source: Source
    approvals: int = 1
    areas: Areas = {}

    @property
    def states_a_number(self) -> bool:
        return self.source in (Source.CONFIG, Source.BRANCH)


class Lack(NamedTuple):
    """The approvals that are missing."""

    approvals: int  # at least so many more people must approve
    reason: Reason
    # True if the missing approvals are only customary here, so that nothing stops a merge without them.
    is_only_usual: bool = False
    writers: Container[int] | None = None  # the ids of the people who can approve, or None if anyone can
    owners: frozenset[str] = frozenset()  # the logins of the owners who can approve, if only they can

    def can_be_given_by(self, who: Account) -> bool:
        if self.owners:
            return who.login.lower() in self.owners
        return self.writers is None or who.id in self.writers


def writers_among(node: ThreadNode, listed: Collaborators, collaborators: set[int]) -> set[int]:
    """The ids of the people with write access.

    If GitHub's list does not show access, every collaborator counts unless a review shows that they cannot push. So
    does any reviewer whose review shows that they can.
    """
    if listed.writers is not None:
        return set(listed.writers)
    shown = {who.id: review.author_can_push_to_repository for who, review in node.submitted_reviews}
    return {each for each in (*collaborators, *shown) if shown.get(each, True)}


def wants_code_owners(node: ThreadNode, settings: Reviewers) -> bool | None:
    """Which owners must approve: True for those in CODEOWNERS, False for those in OWNERS files, None for neither."""
    rule = node.base_ref and node.base_ref.review_rule
    if settings.approvals or (rule and not rule.needs_owners):
        return None
    return bool(rule)


def requirement_of(node: ThreadNode, settings: Reviewers, history: History, areas: Areas) -> Requirement:
    """The approvals that a pull request needs.

    The first source with an answer decides: the config, the base branch's rules, OWNERS files, then recent merges.
    """
    if settings.approvals:
        return Requirement(Source.CONFIG, settings.approvals)
    if rule := node.base_ref and node.base_ref.review_rule:
        return Requirement(Source.BRANCH, rule.approvals or 1, areas)
    if areas:
        return Requirement(Source.OWNERS, 1, areas)
    return Requirement(Source.HISTORY, max(1, history.usual_approvals(node.created_at, settings.min)))


def lack_of(
    required: Requirement, approvers: Collection[Account], writers: Container[int], author: Account | None
) -> Lack | None:
    """The approvals that are still missing, or None if these approvers are enough.

    At least one approver must be able to merge. An approver in an OWNERS file is taken to be able to.
    """
    counted = [who for who in approvers if who.id in writers or not required.states_a_number]
    missing = required.approvals - len(counted)
    if areas := _areas_left(required, {who.login.lower() for who in counted}, author):
        reason = Reason("the approval of an owner of ", next(iter(areas.values())))
        owners = frozenset().union(*areas)
        # One person may own several areas, so a single approval may still be enough.
        return Lack(max(missing, 1), reason, writers=writers, owners=owners if missing <= len(areas) else frozenset())
    needs_a_writer = required.source is not Source.OWNERS and not any(who.id in writers for who in counted)
    if needs_a_writer and missing <= 1:
        return Lack(1, Reason("the approval of someone who can merge"), writers=writers)
    if missing <= 0:
        return None
    is_only_usual = required.source is Source.HISTORY and not needs_a_writer
    return Lack(missing, _in_words(required, missing), is_only_usual, writers if required.states_a_number else None)


def _areas_left(required: Requirement, approvers: set[str], author: Account | None) -> Areas:
    """The areas that still need the approval of an owner.

    An author who is an approver in OWNERS covers their own area. An author who is a code owner needs another owner's
    approval, unless the area has no other owner.
    """
    own = {author.login.lower()} if author else set()
    if required.source is Source.OWNERS:
        return {group: path for group, path in required.areas.items() if not group & (approvers | own)}
    return {group - own: path for group, path in required.areas.items() if group - own and not group & approvers}


def _in_words(required: Requirement, missing: int) -> Reason:
    rule = "usual here" if required.source is Source.HISTORY else "required"
    if missing == required.approvals:
        return Reason(f"{missing} approvals, as is {rule}" if missing > 1 else "an approval")
    return Reason(f"{missing} more approval{'s' * (missing > 1)} ({required.approvals} are {rule})")
