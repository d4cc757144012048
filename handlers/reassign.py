"""Under `reviewers.assign`, make whoever the last `r? @a` names the assignee, in place of the one whom Usher chose."""

from datetime import datetime
from typing import NamedTuple

from bot.config.policy import Reviewers
from bot.dispatch.feature import Event, Feature
from bot.dispatch.markup import plain
from bot.dispatch.people import NEWCOMERS_SHARE, SHARE_FOR_A_MAINTAINER
from bot.dispatch.thread import Thread
from bot.features.waiting import WAIT_FOR_THE_LIMIT, must_wait
from bot.github.nodes import Account
from bot.records.asks import ENDING_KINDS
from bot.review.state import account_of
from bot.text.background import without_blocking
from bot.text.mentions import NOBODY, handed_to, may_ask_someone

# This limit is for one pull request, so that its author cannot use up Usher's writes.
MOST_ASSIGNMENTS = 10


class HandOver(NamedTuple):
    by: Account
    at: datetime
    names: list[str]


# This shares the name of the `cc_lines` feature, so that `cc_lines: off` covers it.
feature = Feature("cc_lines", ignores_talk=True, at_once={})


@feature.register_for_moves
async def reassign(event: Event, pull: Thread) -> None:
    if not (pull.settings(Reviewers).assign and await pull.may_request() and (last := await _last_hand_over(pull))):
        return
    if not _may_reassign(pull, last):
        return
    assignees = _assigned_by_usher(pull)
    takers = pull.review.takers
    if NOBODY in last.names:
        reason = "is no longer wanted as the reviewer"
    elif (successor := await _successor(pull, last)) and successor not in assignees:
        if not await _assign(pull, successor, last.by):
            return pull.wake_at(pull.now + WAIT_FOR_THE_LIMIT)
        reason = f"was replaced by {plain(successor.login)}"
    else:
        return
    for who in assignees:
        # Someone who has taken the review themselves keeps it.
        if who not in takers:
            pull.log_ask(who, "released", reason)


def _may_reassign(pull: Thread, last: HandOver) -> bool:
    """Whether Usher has assignments left here, and has made none since this hand-over."""
    assignments = [ask for ask in pull.review.log if ask.kind == "assigned"]
    return len(assignments) < MOST_ASSIGNMENTS and all(ask.asked_at < last.at for ask in assignments)


def _assigned_by_usher(pull: Thread) -> list[Account]:
    """The people whom Usher has assigned, and who have not passed or been released since."""
    latest = {ask.person_id: ask for ask in pull.review.log if ask.kind in ("assigned", *ENDING_KINDS)}
    return [account_of(ask) for ask in latest.values() if ask.kind == "assigned"]


async def _assign(pull: Thread, successor: Account, named_by: Account) -> bool:
    """Assigns and requests the successor. Returns False, and does neither, if they are at their daily limit."""
    share = NEWCOMERS_SHARE if named_by == pull.author else SHARE_FOR_A_MAINTAINER
    if not await pull.people.count_pings([successor], "request", newcomers_share=share):
        return False
    if all(ask.person_id != successor.id for ask in pull.review.waiting):
        pull.log_ask(successor, "mentioned")
    pull.log_ask(successor, "assigned")
    # The successor is requested even past `reviewers.max`, since they replace another reviewer.
    pull.request_once([successor.login])
    return True


async def _last_hand_over(pull: Thread) -> HandOver | None:
    """The last `r?` by the author or a collaborator."""
    for remark in reversed(pull.node.remarks):
        counts = may_ask_someone(remark.text) and await pull.can_ask_for_reviews(remark.who)
        if counts and (names := await _named_in(remark.text)):
            return HandOver(remark.who, remark.at, names)
    if await pull.can_ask_for_reviews(pull.author) and (names := await _named_in(pull.node.body, is_description=True)):
        return HandOver(pull.author, pull.node.created_at, names)
    return None


async def _named_in(text: str, *, is_description: bool = False) -> list[str]:
    return await without_blocking([text], lambda: handed_to(text, is_description=is_description))


async def _successor(pull: Thread, last: HandOver) -> Account | None:
    """The first person after `r?` who can be assigned now. Anyone who has dropped out since then is left out."""
    # Someone who has the review passes first, which happens in cc_lines.py when their comment is delivered.
    if await pull.is_held_by(last.by) or await must_wait(pull):
        return None
    found = await pull.people.available([name for name in last.names if "/" not in name], for_request=True)
    people = [who for who in found.values() if pull.review.released.get(who.id, last.at) <= last.at]
    just_back = await pull.people.came_back_after(people, last.at)
    return next((who for who in people if who not in just_back), None)
