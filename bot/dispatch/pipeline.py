"""One run for one pull request or issue: read it as it is now, give each event to its handlers, apply the effects."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial

from bot.clock import Clock
from bot.dispatch import commands
from bot.dispatch.effects import Effects
from bot.dispatch.feature import PULL_CHANGED, TIMER, Event, Feature, Handler, switched_on
from bot.dispatch.missed_events import with_missed_events
from bot.dispatch.notices import note_settings
from bot.dispatch.repository import Context
from bot.dispatch.thread import Thread
from bot.github.nodes import ThreadNode
from bot.github.remote import TIME_TO_FIND_CONFLICTS
from bot.records.memory import Memory, OwnComment
from bot.review.head import note_conflicts, note_push
from bot.text import sticky
from bot.writing.outlet import InsteadOfWriting, Outlet
from bot.writing.own_comments import settle_attempts, sticky_among
from bot.writing.writer import Writer

# While pings are held back, the pause before the next try grows from the first of these to the second.
SHORTEST_HOLD, LONGEST_HOLD = timedelta(minutes=2), timedelta(hours=6)


async def run(
    context: Context,
    features: tuple[Feature, ...],
    clock: Clock,
    number: int,
    events: list[Event],
    *,
    instead_of_writing: InsteadOfWriting | None = None,
    before_writing: Callable[[Thread], Awaitable[None]] | None = None,
) -> dict[str, Exception]:
    """Handles the events of one thread, and returns the failures by delivery id. A failing handler stops no other."""
    now, kept = clock.now(), await context.storage.load_thread(number)
    must_know_of_conflicts = kept.state.memory.conflicting_head or any(event.event == TIMER for event in events)
    if kept.snapshot.thread.is_unsure_of_conflicts and must_know_of_conflicts:
        await clock.sleep_until(now + TIME_TO_FIND_CONFLICTS)
        now, kept = clock.now(), await context.storage.load_thread(number)
    node, stored, memory = kept.snapshot.thread, kept.state, kept.state.memory
    app_name = await context.credentials.app_name()
    events = with_missed_events(events, kept.snapshot, memory, app_name, context.storage.known.installed_at, now)
    note_conflicts(memory, node, now)
    memory.seen_head = node.head_ref_oid
    memory.saw_opening |= node.created_at >= context.storage.known.remembers_since
    for event in events:
        _note_event(memory, node, event, now)
    # Forget the alarm, so that a timer that is still to come changes nothing.
    if node.closed:
        memory.alarm = None
    sections = sticky.parse(comment.body) if (comment := sticky_among(kept.own, stored)) else {}
    settle_attempts(stored, node, sections, now)

    effects = Effects(memory, stored.asks, sections)
    thread = Thread(context, kept.snapshot, now, memory, effects)
    thread.can_remember = kept.can_keep_state and not kept.has_lost_state
    thread.has_just_changed = any(each.payload.sender and each.payload.action in PULL_CHANGED for each in events)
    outlet = Outlet(context.remote, context.storage, clock, number, effects.cleared, instead_of_writing)
    with effects.one_step():
        effects.step.records += await note_settings(thread, features, app_name)
    answer = partial(commands.answer, features=features, context=context, kept=kept, outlet=outlet)
    failures = await _handle(_distinct(events), thread, effects, answer, switched_on(features, thread.config))
    _note_hold(thread, memory, effects)
    await _put_newcomers_second(thread, effects)
    if memory.saw_opening and not node.closed:
        memory.why_quiet = await thread.why_quiet()
        memory.is_taken_up = thread.review.is_plainly_taken_up
    if before_writing:
        await before_writing(thread)
    writer = Writer(kept, context.storage, outlet, clock, now, partial(_still_wanted, thread))
    await writer.apply(effects.steps, are_all=thread.config.may_ping and not failures)
    return failures


async def _handle(
    events: list[Event], thread: Thread, effects: Effects, answer: Handler, features: list[Feature]
) -> dict[str, Exception]:
    """Answers the commands and then runs the handlers. Returns the failures by delivery id.

    All commands go first, so that no handler decides something that a later command would undo.
    """
    failures: dict[str, Exception] = {}

    async def call(handler: Handler, event: Event, **kind_of_step: bool) -> None:
        try:
            with effects.one_step(**kind_of_step):
                await handler(event, thread)
        except Exception as error:
            failures[event.delivery_id] = error

    for event in events:
        await call(answer, event, is_answer=True)
    for event in events:
        for feature in features:
            for handler in feature.handlers_for(event):
                await call(handler, event, is_welcome=feature.greets)
    return failures


def _note_hold(thread: Thread, memory: Memory, effects: Effects) -> None:
    """While nobody may be pinged, notes since when, and sets a timer to do later what is being held back.

    The handlers set no timers of their own during that time.
    """
    if thread.people.can_be_pinged or not thread.is_ours or thread.node.closed or thread.node.locked:
        memory.held_since = None
        return
    # The comment that started this run may have been written a little earlier, and must count as held back too.
    memory.held_since = memory.held_since or thread.now - SHORTEST_HOLD
    with effects.one_step():
        thread.wake_at(thread.now + min(max(thread.now - memory.held_since, SHORTEST_HOLD), LONGEST_HOLD))


async def _put_newcomers_second(thread: Thread, effects: Effects) -> None:
    """Takes away the priority of the welcome on a newcomer's pull request.

    When writes run short, a flood from new accounts must leave some writes for everyone else's pull requests.
    """
    welcomes = [step for step in effects.steps if step.is_welcome and step.sections]
    if welcomes and await thread.is_by_a_newcomer():
        for step in welcomes:
            step.is_welcome = False


async def _still_wanted(thread: Thread, names: list[str]) -> list[str] | None:
    """The people and teams in `names` whose review may still be requested, or None if the requests must wait."""
    if thread.node.closed:
        return []
    if thread.is_draft or not thread.people.can_be_pinged:
        return None
    free = await thread.people.available([name for name in names if "/" not in name], for_request=True, new_work=False)
    return [name for name in names if name in free or "/" in name]


def _distinct(events: list[Event]) -> list[Event]:
    """Drops repeated events, such as several `labeled` by one person. Every comment and review is kept.

    Handlers see the thread as it is now, so a repeat would change nothing.
    """

    def key(event: Event) -> object:
        payload = event.payload
        has_own_subject = payload.comment or payload.review
        return id(event) if has_own_subject else (event.event, payload.action, payload.state, payload.sender)

    return list({key(event): event for event in events}.values())


def _note_event(memory: Memory, node: ThreadNode, event: Event, now: datetime) -> None:
    """Notes what only a delivery can report, because reading the thread from GitHub later does not show it."""
    payload = event.payload
    # Keep an alarm that is still to come, since this may be the retry of an earlier timer.
    if event.event == TIMER:
        memory.alarm = memory.alarm if memory.alarm and memory.alarm > now else None
    elif payload.action == "opened":
        memory.saw_opening = True
    elif payload.action == "synchronize" and payload.thread:
        note_push(memory, node, payload.thread.updated_at or now, payload.sender)
    elif payload.action == "deleted" and (comment := payload.comment) and comment.user and comment.user.type == "Bot":
        key = sticky.key_of(comment.body or "") or ""
        # Usher's comment was deleted before any run saw that it had been posted.
        if key in memory.attempts and not memory.posts.get(key, OwnComment()).comment_id:
            memory.posts[key] = OwnComment(comment_id=comment.id, deleted=True)
