"""Show on GitHub who has a pull request: assign under `reviewers.assign`, and take off whoever has passed.

What has been done is read from the pull request's timeline, so that what a person then undoes stays undone.
"""

from bot.dispatch.feature import Event, Feature
from bot.dispatch.thread import Thread
from bot.github.nodes import TimelineEvent
from bot.records.asks import ENDING_KINDS, Ask
from bot.review.state import account_of

MOST_EVENTS = 100  # that GitHub shows of the timeline

feature = Feature("assignees", ignores_talk=True, at_once={})


@feature.register_for_moves
async def follow_the_log(event: Event, pull: Thread) -> None:
    if pull.node.closed:
        return
    review = pull.review
    for ask in filter(lambda ask: _is_shown_since(pull, ask), review.log):
        is_released = ask.person_id in review.released
        if ask.kind == "assigned" and not is_released:
            await _assign(pull, ask)
        elif ask.kind in ENDING_KINDS and is_released:
            _take_off(pull, ask)


async def _assign(pull: Thread, ask: Ask) -> None:
    is_done = any(who.id == ask.person_id for who in pull.node.assignees or ()) or _assignments_since(pull, ask)
    # An assignment notifies, so the person is checked again. GitHub would pass over an outsider in silence.
    if not is_done and await pull.people.is_collaborator(person := account_of(ask)):
        for each in await pull.people.reachable([person]):
            pull.edit("assign", each.login)


def _take_off(pull: Thread, ask: Ask) -> None:
    """Unassigns someone who is no longer waited for, and withdraws their review request.

    An assignment or a request that a person made is undone only if the reviewer has passed.
    """
    kinds = {each.kind for each in pull.review.log if each.person_id == ask.person_id}
    is_put_back = any(each.actor and each.actor.is_person for each in _assignments_since(pull, ask))
    for who in pull.node.assignees or ():
        if who.id == ask.person_id and (ask.kind == "passed" or "assigned" in kinds) and not is_put_back:
            pull.edit("unassign", who.login)
    for who in pull.review.requested:
        is_ushers = kinds & {"suggested", "assigned"} and not pull.review.was_requested_by_a_person(who)
        if who.id == ask.person_id and (ask.kind == "passed" or is_ushers):
            pull.edit("withdraw request", who.login)


def _assignments_since(pull: Thread, ask: Ask) -> list[TimelineEvent]:
    since = ask.asked_at.replace(microsecond=0)
    own = (each for each in pull.node.timeline_items if each.assignee and each.assignee.id == ask.person_id)
    return [each for each in own if each.created_at and each.created_at >= since]


def _is_shown_since(pull: Thread, ask: Ask) -> bool:
    """Whether the timeline reaches back to this entry of the log. If not, the entry was dealt with long ago."""
    events = list(pull.node.timeline_items)
    return len(events) < MOST_EVENTS or bool(events[0].created_at and events[0].created_at < ask.asked_at)
