"""Stop waiting for someone who passes or cannot be asked, and tell whoever asked for them. Commands: `pass`, `claim`.

This only adds to the log of asks. The `reviewers` feature, which runs next, then asks someone else.
"""

from datetime import timedelta

from bot.dispatch.effects import State
from bot.dispatch.feature import CommandCall, Event, Feature, Refusal
from bot.dispatch.markup import mentions, plain
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.github.payloads import CommentPart
from bot.records.blockers import Whose
from bot.records.preferences import WhyNot
from bot.review.state import account_of
from bot.text.background import without_blocking
from bot.text.mentions import asked_in, may_ask_someone

ABSENT = (WhyNot.OPTED_OUT, WhyNot.AWAY, WhyNot.BUSY, WhyNot.NEVER)
RECENT = timedelta(days=1)  # the maker of an older request is not told
MOST_REPLIES = 3
MOST_MENTIONED = 15


class Unavailable(State):
    key = "hand_over"
    to_tell: dict[int, bool] = {}  # by the id of someone who was asked for and cannot be asked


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
    if is_relabelling or not await pull.may_request():  # so that a bulk edit moves nothing on
        return
    await _log_cc_lines(pull)
    for who in _unassigned(pull):
        pull.log_ask(who, "released", WhyNot.UNASSIGNED.value)
    if await _has_nobody_to_release(pull):
        return
    review, turn = pull.review, await pull.turn()
    # Someone who has opted out of pings may well review unasked. Only going away ends that.
    active = [*review.takers, *turn.engaged]
    asked = [account_of(ask) for ask in review.waiting if all(who.id != ask.person_id for who in active)]
    new = [who for who in asked if pull.is_newly_asked(who)]
    why_not = await _why_not(pull, [*asked, *(active if turn.whose is Whose.REVIEWERS else ())])
    cannot = {
        who: why
        for who, why in why_not.items()
        if why is WhyNot.AWAY
        or (why is WhyNot.NO_TIE and who not in new)
        or (who in asked and why in ABSENT)
        or (who in new and why is WhyNot.AT_LIMIT)
    }
    for who, why in cannot.items():
        pull.log_ask(who, "released", why.value)
    pull.state(Unavailable).to_tell |= {who.id: True for who in cannot if who in new}


@feature.register_for_moves
async def tell_askers(event: Event, pull: Thread) -> None:
    """Answers a comment with a comment. Anyone else is told in Usher's own, where a new mention notifies them."""
    said, to_tell = event.said, pull.state(Unavailable).to_tell
    cannot = {
        account_of(ask): ask.reason for ask in pull.review.log if ask.kind == "released" and to_tell.get(ask.person_id)
    }
    to_tell |= {who.id: False for who in cannot}
    lines = {who: _cannot_be_asked(who, why) for who, why in cannot.items()}
    if said and (asked_for := await _asked_for_in(said, pull)):
        # Someone who dropped out earlier is not in `cannot`.
        released = {who for who in asked_for if (at := pull.review.released.get(who.id)) and at < said.created_at}
        earlier = await _why_not(pull, [who for who in asked_for if who in released and who not in cannot])
        replies = [lines.pop(who) for who in asked_for if who in lines]
        replies += [_cannot_be_asked(who, why) for who, why in earlier.items()]
        replies = replies if replies and pull.once(f"told-asker:{said.id}") else []  # a sweep brings a comment again
        keys = (key for count in range(MOST_REPLIES) if pull.once(key := f"cannot-ask:{count}"))
        if replies and (free_key := next(keys, None)):
            pull.say_once(free_key, "\n".join(replies))
    for who, line in lines.items():
        requests = [each for each in pull.node.timeline_items if each.requested_reviewer == who and each.created_at]
        askers = [
            each.actor for each in requests if each.actor and each.created_at and pull.now < each.created_at + RECENT
        ]
        if pull.has_comment_already and askers:
            line = f"{mentions(await pull.people.reachable(askers[-1:]))} {line}".strip()
        elif pull.has_comment_already and event.payload.action != "edited":
            continue
        if pull.is_ours:
            pull.set_section("unavailable", f"{pull.section('unavailable')}\n{line}".strip())


def _cannot_be_asked(who: Account, why: str) -> str:
    return f"{plain(who.login)} {why}, so I am not waiting for their review."


async def _asked_for_in(said: CommentPart, pull: Thread) -> list[Account]:
    """Those whom a comment asks for a review, if its writer's word counts."""
    text, writer = said.body or "", said.user or Account()
    if not (pull.review.released and may_ask_someone(text) and await pull.may_request()):
        return []
    if writer.id != pull.author.id and not await pull.people.is_collaborator(writer):
        return []
    return list((await pull.people.with_a_tie(await without_blocking([text], lambda: asked_in(text)))).values())


def _check_is_open(pull: Thread) -> None:
    if pull.node.closed:
        raise Refusal("This pull request is closed.")


async def _log_cc_lines(pull: Thread) -> None:
    """Logs those who are named in a cc line and were not requested: the mention has asked them."""
    named = await pull.people.with_a_tie(await pull.named_in_cc_lines())
    known = {ask.person_id for ask in pull.review.asks if ask.kind not in ("told", "passed_over")}
    room = MOST_MENTIONED - sum(ask.kind == "mentioned" for ask in pull.review.asks)
    for who in [who for who in named.values() if who.id not in known and who not in pull.review.reviewers][:room]:
        pull.log_ask(who, "mentioned")


def _unassigned(pull: Thread) -> list[Account]:
    """Those who were assigned when they were asked, or since, and have been taken off without giving a review."""
    review, assignees = pull.review, list(pull.node.assignees or ())
    assigned_at = {each.assignee: each.created_at for each in pull.node.timeline_items if each.assignee}
    return [
        who
        for ask in review.waiting
        if (who := account_of(ask)) not in assignees and who not in review.still_requested_by_people
        if (at := assigned_at.get(who)) and at >= ask.asked_at.replace(microsecond=0)
    ]


async def _has_nobody_to_release(pull: Thread) -> bool:
    """Spares most talk on a review the look at GitHub: once it is taken up, someone's Busy status changes nothing."""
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


async def _why_not(pull: Thread, people: list[Account]) -> dict[Account, WhyNot]:
    ids = {who.login.lower(): who.id for who in people}
    unavailable = (await pull.people.check(ids, ids=ids, to_ping=False)).unavailable if ids else {}
    return {who: unavailable[who.login.lower()] for who in people if who.login.lower() in unavailable}
