"""Stop waiting for someone who passes or cannot be asked, and tell whoever asked for them. Commands: `pass`, `claim`.

This only adds to the log of asks. The `reviewers` feature, which runs next, then asks someone else.
"""

from bot.dispatch.feature import CommandCall, Event, Feature, Refusal
from bot.dispatch.thread import Thread
from bot.features.askers import Unavailable, tell_askers
from bot.github.nodes import Account
from bot.records.blockers import Whose
from bot.records.preferences import WhyNot
from bot.review.state import account_of

ABSENT = (WhyNot.OPTED_OUT, WhyNot.AWAY, WhyNot.BUSY, WhyNot.NEVER)
MOST_MENTIONED = 15

feature = Feature("hand_over", ignores_talk=True, at_once={})


@feature.command("pass", "Not me: ask the next.", also_accepts=("sorry", "on this", "on this one"))
async def pass_on(call: CommandCall, pull: Thread) -> None:
    _check_is_open(pull)
    if not await pull.is_held_by(call.by):
        raise Refusal("This is not waiting for your review, so there is nothing to pass on.")
    pull.log_ask(call.by, "passed", "passed")


@feature.command("claim", "I'll take it: ask nobody else.", also_accepts=("it", "this", "this one"))
async def claim(call: CommandCall, pull: Thread) -> None:
    _check_is_open(pull)
    if call.by.id == pull.author.id:
        raise Refusal("You cannot review your own pull request.")
    if not await pull.people.insiders([call.by]):
        raise Refusal("`claim` is for collaborators and past reviewers. Your review is welcome all the same.")
    if call.by not in pull.review.takers:
        pull.log_ask(call.by, "claimed", "claimed it")
        if pull.config.policy.reviewers.assign:
            pull.log_ask(call.by, "assigned")


@feature.register_for_moves
async def release_the_unavailable(event: Event, pull: Thread) -> None:
    is_relabelling = event.payload.action in ("labeled", "unlabeled") and pull.has_comment_already
    # A change of labels is skipped, so that relabelling many pull requests releases nobody and leads to no new asks.
    if is_relabelling or not await pull.may_request():
        return
    await _log_cc_lines(pull)
    for who in _unassigned(pull):
        pull.log_ask(who, "released", WhyNot.UNASSIGNED.value)
    if await _has_nobody_to_release(pull):
        return
    await _release_who_cannot_review(pull)


feature.register_for_moves(tell_askers)


async def _release_who_cannot_review(pull: Thread) -> None:
    """Logs the releases, and notes which were of people only just asked for, so that `tell_askers` reports them."""
    review = pull.review
    turn = await pull.turn()
    active = [*review.takers, *turn.engaged]
    asked = [account_of(ask) for ask in review.waiting if all(who.id != ask.person_id for who in active)]
    new = [who for who in asked if pull.is_newly_asked(who)]
    to_check = [*asked, *active] if turn.whose is Whose.REVIEWERS else asked
    for who, why in (await pull.people.why_not(to_check)).items():
        if _ends_the_wait(why, is_only_asked=who in asked, is_newly_asked=who in new):
            pull.log_ask(who, "released", why.value)
            if who in new:
                pull.state(Unavailable).to_tell[who.id] = True


def _ends_the_wait(why: WhyNot, *, is_only_asked: bool, is_newly_asked: bool) -> bool:
    """Whether this reason releases a person. `is_only_asked` means that they have neither taken it nor answered."""
    if why is WhyNot.AWAY:
        return True
    if why is WhyNot.NOT_AN_INSIDER:
        return not is_newly_asked
    if why is WhyNot.AT_LIMIT:
        return is_newly_asked
    # Someone who has opted out of pings may well review unasked, so an opt-out does not release an active reviewer.
    return is_only_asked and why in ABSENT


def _check_is_open(pull: Thread) -> None:
    if pull.node.closed:
        raise Refusal("This pull request is closed.")


async def _log_cc_lines(pull: Thread) -> None:
    """Logs an ask for each person whom a cc line mentions and who was not requested, since the mention asked them."""
    named = await pull.people.insiders_by_name(await pull.named_in_cc_lines())
    texts = "\n".join([pull.node.body, *(each.text for each in pull.node.remarks)]).lower() if named else ""
    # `r? name` without an @ notifies nobody.
    named = {name: who for name, who in named.items() if f"@{name}" in texts}
    known = {ask.person_id for ask in pull.review.asks if ask.kind not in ("told", "passed_over")}
    room = MOST_MENTIONED - sum(ask.kind == "mentioned" for ask in pull.review.asks)
    for who in [who for who in named.values() if who.id not in known and who not in pull.review.reviewers][:room]:
        pull.log_ask(who, "mentioned")


def _unassigned(pull: Thread) -> list[Account]:
    """The people who were assigned when they were asked, or later, and were unassigned without giving a review."""
    review, assignees = pull.review, list(pull.node.assignees or ())
    assigned_at = {each.assignee: each.created_at for each in pull.node.timeline_items if each.assignee}
    return [
        who
        for ask in review.waiting
        if (who := account_of(ask)) not in assignees and who not in review.still_requested_by_people
        if (at := assigned_at.get(who)) and at >= ask.asked_at.replace(microsecond=0)
    ]


async def _has_nobody_to_release(pull: Thread) -> bool:
    """Whether it is clear, without reading anyone's profile, that nobody needs to be released.

    This saves a request to GitHub for most ordinary comments. Once a review is taken up, a Busy status changes nothing.
    """
    review = pull.review
    if not (review.waiting or review.takers or pull.node.remarks):
        return True
    if not review.is_plainly_taken_up or any(pull.is_newly_asked(account_of(ask)) for ask in review.waiting):
        return False
    collaborators = await pull.collaborators()
    if collaborators.is_complete and any(who.id not in collaborators.by_id for who in review.takers):
        return False
    involved = review.asked | {who.id for who in (*review.takers, *(each.who for each in pull.node.remarks))}
    return not await pull.people.is_anyone_unavailable(involved)
