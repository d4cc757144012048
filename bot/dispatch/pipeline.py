"""One run for one pull request or issue: read it as it is now, give each event to its handlers, apply the effects."""

from collections.abc import Awaitable, Callable, Iterable
from datetime import datetime
from functools import partial

from bot.clock import Clock
from bot.dispatch import commands, sticky
from bot.dispatch.carried import kept_preferences
from bot.dispatch.effects import Effects
from bot.dispatch.feature import TIMER, Event, Feature, Handler
from bot.dispatch.missed_events import note_conflicts, with_missed_events
from bot.dispatch.notices import note_settings
from bot.dispatch.outlet import Outlet
from bot.dispatch.own_comments import find_own_comments, settle_attempts, sticky_among
from bot.dispatch.repository import Context
from bot.dispatch.thread import Thread
from bot.dispatch.writer import Writer
from bot.github.remote import TIME_TO_FIND_CONFLICTS
from bot.records.memory import Memory, OwnComment


async def run(
    context: Context,
    features: tuple[Feature, ...],
    clock: Clock,
    number: int,
    events: list[Event],
    *,
    dry_run: bool = False,
    writer: type[Writer] = Writer,
    before_writing: Callable[[Thread], Awaitable[None]] | None = None,
) -> dict[str, Exception]:
    """Returns the failures by delivery. A handler that fails does not stop the others."""
    saved, now = await context.storage.load_thread(number), clock.now()
    snapshot = await context.remote.snapshot(number)
    if snapshot.thread.is_unsure_of_conflicts and any(event.event == TIMER for event in events):
        await clock.sleep_until(now + TIME_TO_FIND_CONFLICTS)
        now, snapshot = clock.now(), await context.remote.snapshot(number)
    own, stored = await find_own_comments(context, snapshot.thread, saved)
    await context.storage.adopt_preferences(await kept_preferences(context, snapshot.project))
    events = with_missed_events(events, snapshot, stored.memory, await context.credentials.app_name(), now)
    note_conflicts(stored.memory, snapshot.thread)
    stored.memory.seen_head = snapshot.thread.head_ref_oid
    sections = sticky.parse(comment.body) if (comment := sticky_among(own, stored)) else {}
    stored.memory.saw_opening |= snapshot.thread.created_at >= context.storage.known.remembers_since
    for event in events:
        _note_event(stored.memory, event, now)
    if snapshot.thread.closed:  # so that a timer that is still to come changes nothing
        stored.memory.alarm = None
    settle_attempts(stored, snapshot.thread, sections, now)

    effects = Effects(stored.memory, stored.asks, sections)
    thread = Thread(context, snapshot, now, stored.memory, effects)
    thread.can_remember = context.credentials.has_own_login or bool(own)
    outlet = Outlet(context, clock, number, effects.cleared, dry_run)
    with effects.one_step():
        effects.step.records += await note_settings(thread)
    answer: Handler = partial(commands.answer, features=features, context=context, outlet=outlet)
    switched_on = [feature for feature in features if feature.name not in thread.config.switched_off]
    failures: dict[str, Exception] = {}
    for event in _distinct(events):
        for handler in (answer, *(handler for feature in switched_on for handler in feature.handlers_for(event))):
            try:
                with effects.one_step():
                    await handler(event, thread)
            except Exception as error:
                failures[event.delivery_id] = error
    if stored.memory.saw_opening and not snapshot.thread.closed:
        stored.memory.why_quiet = thread.why_quiet
        stored.memory.is_taken_up = thread.review.is_plainly_taken_up
    if before_writing:
        await before_writing(thread)
    await writer(thread, context, outlet, clock, own, saved, stored).apply(effects.steps)
    return failures


def _distinct(events: list[Event]) -> Iterable[Event]:
    """Handlers see the thread as it is now, so several events such as `labeled` by one person come to the same."""

    def key(event: Event) -> object:
        payload = event.payload
        has_own_subject = payload.comment or payload.review or payload.commit
        return id(event) if has_own_subject else (event.event, payload.action, payload.sender)

    return {key(event): event for event in events}.values()


def _note_event(memory: Memory, event: Event, now: datetime) -> None:
    """Notes what only a delivery can tell, because a later look at GitHub does not show it."""
    payload = event.payload
    if event.event == TIMER:  # one that is tried again must not forget the next
        memory.alarm = memory.alarm if memory.alarm and memory.alarm > now else None
    elif payload.action == "opened":
        memory.saw_opening = True
    elif payload.action == "synchronize" and payload.thread:
        pushed_at = payload.thread.updated_at or now
        memory.head_moved_at = max(pushed_at, memory.head_moved_at or pushed_at)
        if not (payload.sender and payload.sender.is_machine):
            memory.pushed_at = max(pushed_at, memory.pushed_at or pushed_at)
    elif payload.action == "deleted" and (comment := payload.comment) and comment.user and comment.user.type == "Bot":
        key = sticky.key_of(comment.body or "") or ""
        if key in memory.attempts and not memory.posts.get(key, OwnComment()).comment_id:  # gone before we saw it land
            memory.posts[key] = OwnComment(comment_id=comment.id, deleted=True)
