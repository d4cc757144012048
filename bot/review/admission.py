"""The blockers that last until a reviewer is invited: a newcomer's line, a missing label, and `r? @ghost`."""

from collections.abc import Callable, Container, Iterable, Iterator
from datetime import datetime, timedelta

from bot.github.nodes import Account
from bot.records.blockers import Kind, Whose
from bot.review.inputs import Blocker, Inputs
from bot.review.newcomers import IN_LINE
from bot.reviewers.reasons import Reason
from bot.text.invocations import invocations_in
from bot.text.mentions import NOBODY, asked_in, handed_to
from bot.text.remarks import MOST_READ

# GitHub requests code owners in the author's name, a moment after the pull request is opened.
_TIME_FOR_CODE_OWNERS = timedelta(minutes=1)


def waits_for_admission(inputs: Inputs, engaged: list[Account]) -> Iterator[Blocker]:
    """The blockers that keep Usher from inviting a reviewer. `engaged` are the reviewers who have answered."""
    node, settings = inputs.node, inputs.config.policy.reviewers
    if not inputs.config.policy.suggests:
        return
    if since := _wants_nobody_since(inputs, engaged):
        reason = Reason("someone to name a reviewer, since ", f"r? @{NOBODY}", " asks for none")
        yield Blocker(Kind.NO_REVIEWER, Whose.NOBODY, since, reason)
    lacks_a_label = _lacks_a_required_label(inputs)
    if not (lacks_a_label or inputs.line.is_full) or _is_let_through(inputs, engaged):
        return
    if lacks_a_label:
        labels = "the label " if len(settings.require_labels) == 1 else "one of the labels "
        reason = Reason(labels, ", ".join(settings.require_labels), ", on it or on an issue that it closes")
        yield Blocker(Kind.REQUIRED_LABEL, Whose.NOBODY, node.created_at, reason)
    if inputs.line.is_full:
        reason = Reason(f"{IN_LINE} {settings.newcomer_pulls} at a time")
        yield Blocker(Kind.NEWCOMER, Whose.NOBODY, node.created_at, reason, may_end_at=inputs.line.moves_at)


def _is_let_through(inputs: Inputs, engaged: list[Account]) -> bool:
    """Whether a maintainer has reviewed or taken the pull request, or has invited a reviewer to it."""
    if any(who.id in inputs.writers for who in (*inputs.review.takers, *engaged)):
        return True
    # Only someone with access can request a review or assign a person.
    has_request = any(who != inputs.node.author for _, who in _requests_by_people(inputs))
    return has_request or any(_invitations(inputs, inputs.writers, asked_in))


def _lacks_a_required_label(inputs: Inputs) -> bool:
    author = inputs.node.author or Account()
    labels = [*inputs.node.label_names, *(label for own in inputs.closes.values() for label in own)]
    is_an_outsiders = author.is_person and author.id not in inputs.writers
    return is_an_outsiders and not inputs.config.policy.reviewers.accepts(labels)


def _wants_nobody_since(inputs: Inputs, engaged: list[Account]) -> datetime | None:
    """The time of the last `r? @ghost`, unless a reviewer has been named or has come since."""
    node = inputs.node
    times = [node.created_at] if NOBODY in handed_to(node.body, is_description=True) else []
    speakers = {each.who.id for each in node.remarks if each.who == node.author or each.who.id in inputs.writers}
    times += [
        each.at for each in node.remarks if each.who.id in speakers and NOBODY in handed_to(each.text[:MOST_READ])
    ]
    if not times:
        return None
    ends = [
        *_invitations(inputs, speakers, handed_to),
        *(each.at for each in node.remarks_on_the_change if each.who in engaged),
        *(ask.asked_at for ask in inputs.review.log if ask.kind == "claimed"),
        *(at for at, _ in _requests_by_people(inputs) if at > node.created_at + _TIME_FOR_CODE_OWNERS),
    ]
    return None if any(at > times[-1] for at in ends) else times[-1]


def _requests_by_people(inputs: Inputs) -> Iterator[tuple[datetime, Account]]:
    """When a person requested a review or assigned someone, and who did."""
    for event in inputs.node.timeline_items:
        is_a_request = event.type in ("ReviewRequestedEvent", "AssignedEvent")
        if is_a_request and event.created_at and event.actor and event.actor.is_person:
            yield event.created_at, event.actor


def _invitations(
    inputs: Inputs, speakers: Container[int], named_in: Callable[[str], Iterable[str]]
) -> Iterator[datetime]:
    """The times at which one of the `speakers` named a reviewer in a comment, or said `/usher suggest`."""
    for remark in (each for each in inputs.node.remarks if each.who.id in speakers):
        text = remark.text[:MOST_READ]
        names_someone = any(name.lower() != NOBODY for name in named_in(text))
        if names_someone or any(each.verb == "suggest" for each in invocations_in(text, inputs.node.ushers_login)):
            yield remark.at
