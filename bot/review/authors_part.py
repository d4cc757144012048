"""The blockers that make a pull request unready for review: the author's work, and waits for something else."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from bot.github.nodes import Account, Remark
from bot.records.blockers import Kind, Whose
from bot.review.conversation import Conversation
from bot.review.gate import counts_as_a_person
from bot.review.inputs import Blocker, Inputs
from bot.review.labels import held_since, labelling_of, stage_labels, wait_labels
from bot.review.moves import Did, Move
from bot.reviewers.reasons import Reason
from bot.text.holds import is_work_in_progress
from bot.text.remarks import MOST_READ, asks_for_help, excuses_a_failure

# These limit the waits under `wait_for_checks`, since some checks never start or never end by themselves.
TIME_FOR_CHECKS_TO_START, TIME_FOR_CHECKS_TO_END = timedelta(minutes=10), timedelta(days=1)

_ASKING = (Did.OBJECT, Did.ASK, Did.SET_A_CONDITION)
_Owed = tuple[Kind, datetime, Reason]


def authors_blockers(inputs: Inputs, conversation: Conversation) -> Iterator[Blocker]:
    """The blockers that the author must clear, and those of labels that hold back the review.

    If the author is a deleted account, or a machine that Usher does not treat as a person, their blockers are nobody's.
    The exception is a machine that has assigned people, who then stand in for it.
    """
    author = inputs.node.author
    people = inputs.review.delegators or (
        [author] if author and counts_as_a_person(author, inputs.config.policy) else []
    )
    whose = Whose.AUTHOR if people else Whose.NOBODY
    for kind, since, reason in (*_unfinished(inputs), *_owed(inputs, conversation), *_broken(inputs)):
        yield Blocker(kind, whose, since, reason, people)
    for label, kind in wait_labels(inputs.node, inputs.config).items():
        blocker = Blocker.of_a_label(kind, label, held_since(inputs.node, label))
        is_the_authors = kind.whose is Whose.AUTHOR
        yield _with_who_can_clear(blocker, inputs, people)._replace(whose=whose) if is_the_authors else blocker


def waits_outside(inputs: Inputs) -> Iterator[Blocker]:
    node, checks = inputs.node, inputs.checks
    for number in (number for number, ending in inputs.dependencies.items() if not ending.closed):
        reason = Reason("", f"#{number}", ", which it depends on")
        yield Blocker(Kind.DEPENDENCY, Whose.NOBODY, node.created_at, reason)
    if inputs.config.policy.reviewers.wait_for_checks and not (inputs.review.last_asked_at or node.submitted_reviews):
        since = inputs.memory.head_moved_at or node.created_at
        is_waiting = checks.are_running or not checks.have_reported
        if is_waiting and inputs.now < since + (
            TIME_FOR_CHECKS_TO_END if checks.are_running else TIME_FOR_CHECKS_TO_START
        ):
            yield Blocker(Kind.RUNNING_CHECKS, Whose.NOBODY, since, Reason("its checks to pass"))


def _unfinished(inputs: Inputs) -> Iterator[_Owed]:
    node = inputs.node
    if node.is_draft:
        since = max((at for at, _ in node.events("ConvertToDraftEvent")), default=node.created_at)
        yield Kind.UNFINISHED, since, Reason("the draft to be marked as ready")
    elif is_work_in_progress(node.title):
        renamings = [each for each in node.timeline_items if each.previous_title]
        marked = [each.created_at for each in renamings if not is_work_in_progress(each.previous_title)]
        since = max(filter(None, marked), default=node.created_at)
        yield Kind.UNFINISHED, since, Reason("a title that no longer calls it unfinished")


def _owed(inputs: Inputs, conversation: Conversation) -> Iterator[_Owed]:
    """What the author still owes: one entry for each reviewer, dated from that reviewer's first open remark.

    If a reviewer has asked for changes, that entry covers their questions too. A label or a promise has its own entry.
    """
    found: dict[tuple[Kind, Reason], datetime] = {}
    askers = {move.who for move in conversation.owed if move.did in _ASKING}
    for move in conversation.owed:
        is_covered = move.who in askers and move.did is not Did.LABEL
        found.setdefault(_in_words(move._replace(did=Did.ASK) if is_covered else move, inputs), move.at)
    return ((kind, since, reason) for (kind, reason), since in found.items())


def _in_words(move: Move, inputs: Inputs) -> tuple[Kind, Reason]:
    if move.did is Did.LABEL:
        return Kind.LABEL, Reason(
            "a push or an answer, since it was labelled ", stage_labels(inputs.config)[move.stage]
        )
    if move.did is Did.PROMISE:
        return Kind.PROMISE, Reason("the change that was promised")
    if move.did in _ASKING:
        return Kind.CHANGES, Reason("the changes that ", move.who.login, " asked for")
    return Kind.QUESTION, Reason("an answer to ", move.who.login)


def _broken(inputs: Inputs) -> Iterator[_Owed]:
    """Conflicts and failing checks, unless the author has since asked for help, or a reviewer has excused them."""
    node, memory, failing = inputs.node, inputs.memory, inputs.checks.failing
    found: list[_Owed] = []
    if memory.conflicts_since:
        found.append((Kind.CONFLICTS, memory.conflicts_since, Reason("its conflicts to be resolved")))
    if failing:
        since = min(each.at or each.reported_at or memory.head_moved_at or node.created_at for each in failing)
        others = f" and {len(failing) - 1} more" if failing[1:] else ""
        found.append((Kind.FAILING_CHECKS, since, Reason("the check ", failing[0].name, f"{others} to pass")))
    for kind, since, reason in found:
        later = (each for each in node.remarks if each.at >= since.replace(microsecond=0))
        if not any(_frees_the_author(each, kind, inputs) for each in later):
            yield kind, since, reason


def _frees_the_author(remark: Remark, kind: Kind, inputs: Inputs) -> bool:
    text = remark.text[:MOST_READ]
    if remark.who == inputs.node.author:
        return asks_for_help(text)
    return kind is Kind.FAILING_CHECKS and remark.who.id in inputs.insiders and excuses_a_failure(text)


def _with_who_can_clear(blocker: Blocker, inputs: Inputs, authors: list[Account]) -> Blocker:
    """The blocker of a label, with the people who can clear it filled in.

    Most authors may not change labels. So once the author has pushed or answered, the blocker passes to the person who
    added the label.
    """
    node = inputs.node
    times = [inputs.memory.pushed_at, *(each.at for each in node.remarks if each.who == node.author)]
    answered_at = min((at for at in times if at and at > blocker.since), default=None)
    event = labelling_of(node, blocker.reason.subject)
    is_up_to_the_author = blocker.kind is Kind.UNFINISHED or any(who.id in inputs.writers for who in authors)
    if is_up_to_the_author or not (answered_at and event and event.actor and event.actor.is_person):
        return blocker._replace(people=authors)
    return blocker._replace(people=[event.actor], since=answered_at)
