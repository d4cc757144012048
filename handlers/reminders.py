"""Remind each person of what waits for them, timed for each separately, and stop waiting for a silent reviewer.

Command: `snooze`.
"""

from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import CommandCall, Event, Feature
from bot.dispatch.markup import code, mentions
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.features.periods import end_of
from bot.features.waiting import GIVE_UP_AFTER, watch_blockers
from bot.github.nodes import Account
from bot.records.blockers import SET_ASIDE, Kind, Whose
from bot.records.limits import Quota
from bot.records.memory import MAY_BE_LOST
from bot.records.preferences import WhyNot
from bot.review.blockers import Turn
from bot.review.inputs import Blocker
from bot.review.state import account_of
from bot.reviewers.timing import on_a_working_day
from bot.text.mentions import handles_in
from bot.text.sticky import CCS, key_of

REMINDERS = Quota("reminders", 5, timedelta(days=1))
TOGETHER_WITHIN = timedelta(hours=2)
NEXT_RUN = timedelta(minutes=1)
# This many reminder times are kept for one person, which is the highest value of `reminders.times`.
MOST_KEPT = 10


class Reminders(Settings):
    """A new comment for whoever has kept a pull request waiting for too long."""

    after_days: Annotated[
        float, about("How long someone's part may take, and the time between reminders.", ge=0.01, le=365)
    ] = 7
    author_after_days: Annotated[float, about("The same for the author, if not `after_days`.", ge=0.01, le=365)] = 0
    times: Annotated[int, about("The most reminders to one person in one turn.", ge=0, le=10)] = 2


class Reminded(State):
    key = "reminders"
    sent: int = 0  # comments
    times: dict[int, list[datetime]] = {}  # by account id
    not_before: datetime | None = None


class PutOff(State):
    """When to try again for each person whose reminder could not be sent. If this is lost, that only happens sooner."""

    key = f"{MAY_BE_LOST}reminders"
    by_person: dict[int, datetime] = {}


class Part(NamedTuple):
    """What one person is waited for."""

    who: Account
    words: str
    since: datetime  # when their turn began; `reminders.times` counts from here
    clock_started_at: datetime


feature = Feature("reminders", Reminders, off_by_default=True, at_once={})


@feature.register_for_moves
async def remind(event: Event, pull: Thread) -> None:
    settings = pull.settings(Reminders)
    if not (settings.times and pull.is_pull and await pull.may_ping()):
        return
    turn = await pull.turn()
    watch_blockers(pull, turn)
    if turn.whose is Whose.NOBODY or turn.of_kind(Kind.UNFINISHED, *SET_ASIDE):
        return
    if turn.whose is not Whose.AUTHOR:
        pull.watch_head(only_failures=True)
    patience = _patience(settings, turn)
    dues = await _plan_reminders(pull, turn, patience)
    if not dues or pull.now > turn.moved_at + patience + GIVE_UP_AFTER:
        return
    together_at = _time_to_send(pull, dues, patience)
    if pull.now < together_at:
        return pull.wake_at(together_at)
    await _send(pull, [part for part, due in dues.items() if due <= pull.now], patience)
    return pull.wake_at(min([pull.now + patience, *(due for due in dues.values() if due > pull.now)]))


def _patience(settings: Reminders, turn: Turn) -> timedelta:
    """How long those whose turn it is may take before a reminder."""
    if turn.whose is Whose.AUTHOR and settings.author_after_days:
        return timedelta(days=settings.author_after_days)
    return timedelta(days=settings.after_days)


async def _plan_reminders(pull: Thread, turn: Turn, patience: timedelta) -> dict[Part, datetime]:
    """When each person's next reminder is due. A reviewer who has had all their reminders is released in time."""
    settings = pull.settings(Reminders)
    dues: dict[Part, datetime] = {}
    for part in await _parts(pull, turn):
        earlier = [at for at in _times_reminded(pull, part.who) if at >= part.since]
        if not earlier and _is_a_successor(pull, part):
            continue
        if len(earlier) < settings.times:
            dues[part] = _due(pull, part, max([part.clock_started_at, *earlier]) + patience, patience)
        elif turn.whose is Whose.REVIEWERS:
            # Someone who has answered a reminder gets as long again as all the reminders took, before they are
            # released.
            end = max(earlier[-1] + patience, part.clock_started_at + (settings.times + 1) * patience)
            _let_go(pull, part.who, _due(pull, part, end, patience))
    return dues


def _is_a_successor(pull: Thread, part: Part) -> bool:
    """Whether Usher asked this person after another reviewer stayed silent. The reminders do not start over then."""
    review = pull.review
    is_after_a_silence = any(ask.reason == WhyNot.SILENT and ask.asked_at >= part.since for ask in review.log)
    is_suggested = any(ask.person_id == part.who.id and ask.kind == "suggested" for ask in review.waiting)
    return is_after_a_silence and is_suggested and part.who not in (*review.takers, *review.blocking_requests)


def _time_to_send(pull: Thread, dues: dict[Part, datetime], patience: timedelta) -> datetime:
    """When to post the next comment, so that reminders which fall due close together share it.

    A repeated reminder may be delayed longer for that than a first reminder.
    """

    def latest(part: Part) -> datetime:
        is_a_repeat = any(at >= part.since for at in _times_reminded(pull, part.who))
        return dues[part] + (patience / 3 if is_a_repeat else min(TOGETHER_WITHIN, patience / 10))

    deadline = min(map(latest, dues))
    return max(due for due in dues.values() if due <= deadline)


def _due(pull: Thread, part: Part, at: datetime, patience: timedelta) -> datetime:
    """Delays `at` as far as needed so that it is not in the past, in a snooze, before a retry or at a weekend."""
    put_off = pull.state(PutOff).by_person.get(part.who.id)
    at = max(filter(None, (at, pull.now, put_off, pull.state(Reminded).not_before)))
    return on_a_working_day(at, patience)


def _let_go(pull: Thread, who: Account, at: datetime) -> None:
    if pull.now < at:
        return pull.wake_at(at)
    if who.id not in pull.review.released:
        pull.log_ask(who, "released", WhyNot.SILENT.value)
        # The next reviewer is asked in that run.
        pull.wake_at(pull.now + NEXT_RUN)
    return None


async def _send(pull: Thread, parts: list[Part], patience: timedelta) -> None:
    state = pull.state(Reminded)
    state.sent = max([state.sent, *(int(key) + 1 for key in _reminders_on_github(pull) if key.isdecimal())])
    reachable = (await pull.people.reachable(part.who for part in parts))[: max(pull.settings(Reviewers).max, 1)]
    people = {who.id: who for who in await pull.people.count_pings(reachable, f"reminder:{state.sent}", REMINDERS)}
    by_words: dict[str, list[Account]] = {}
    for who, words, *_ in parts:
        if who.id in people:
            by_words.setdefault(words, []).append(people[who.id])
            state.times[who.id] = [*_times_reminded(pull, who), pull.now][-MOST_KEPT:]
        else:
            pull.state(PutOff).by_person[who.id] = pull.now + patience
    if lines := [f"{mentions(group)}, this is waiting for {words}." for words, group in by_words.items()]:
        pull.say_once(f"reminder:{state.sent}", "\n".join(lines) + " (`/usher snooze`)")
        state.sent += 1


def _reminders_on_github(pull: Thread) -> dict[str, tuple[datetime, list[str]]]:
    """The time and the mentioned logins of each reminder comment on the thread, by the reminder's number.

    The state may not know of them all, since the App and the Action do not share their state.
    """
    own = ((key_of(each.body) or "", each) for each in pull.node.comments if each.author and each.author.type == "Bot")
    return {
        key.removeprefix("reminder:"): (each.created_at, handles_in(each.body))
        for key, each in own
        if key.startswith("reminder:")
    }


def _times_reminded(pull: Thread, who: Account) -> list[datetime]:
    """When this person was reminded, oldest first, going by both the state and the comments on GitHub.

    Only the state knows of a reminder that was deleted. A reminder that is in both counts once.
    """
    known = pull.state(Reminded).times.get(who.id, [])
    shown = [at for at, logins in _reminders_on_github(pull).values() if who.login in logins]
    return sorted([*known, *(at for at in shown if all(abs(at - other) > 5 * NEXT_RUN for other in known))])


async def _parts(pull: Thread, turn: Turn) -> list[Part]:
    """A part for each person who can act now.

    A suggested reviewer is left alone if their name was edited out of Usher's comment, or was given without a ping.
    """
    review = pull.review
    parts: dict[Account, Part] = {}
    unpinged = _suggested_without_a_ping(pull, turn)
    for holder in _without_later_suggestions(pull, turn, [who for who in turn.people if who.id not in unpinged]):
        own = [each for each in turn.current if holder in each.people]
        since = min(each.since for each in own)
        words = _what_is_awaited(turn, holder, own)
        started_at = max(since, review.last_involved(holder))
        if holder == pull.author:
            started_at = max(started_at, pull.head_moved_at or started_at)
        if who := await _member_of(pull, holder) if holder.type == "Team" else holder:
            parts.setdefault(who, Part(who, words, since, started_at))
    return list(parts.values())


def _suggested_without_a_ping(pull: Thread, turn: Turn) -> set[int]:
    """The ids of the suggested reviewers whom no comment of Usher's mentions, and who are not otherwise involved."""
    review = pull.review
    pinged = {login for each in pull.node.comments if key_of(each.body) for login in handles_in(each.body)}
    pinged.update(handles_in(pull.section(CCS)))
    pinged.update(who.login for who in (*review.requested, *review.takers, *turn.engaged))
    # An ask from this run is left out, since the comment that pings for it is not posted yet.
    earlier = (ask for ask in review.waiting if ask.asked_at < pull.now)
    return {ask.person_id for ask in earlier if ask.kind == "suggested" and ask.login not in pinged}


def _what_is_awaited(turn: Turn, holder: Account, blockers: list[Blocker]) -> str:
    """The words that follow "this is waiting for" in the reminder to this person or team."""
    if turn.whose is not Whose.REVIEWERS:
        *first, last = (each.reason.render(code) for each in blockers[:3])
        return f"{', '.join(first)} and {last}" if first else last
    words = "your review"
    if holder.type == "Team":
        words += f" for {code(holder.login)}"
    if holder in turn.uncounted:
        words += ", since an approval in a comment does not count on this branch"
    if turn.still_needs:
        words += f". It still needs {turn.still_needs.render(code)}"
    return words


def _without_later_suggestions(pull: Thread, turn: Turn, people: list[Account]) -> list[Account]:
    """Leaves out the reviewers whom Usher suggested later, except for as many as the missing approvals need.

    People whom only Usher has asked have promised nothing, so normally only the first of them are reminded.
    """
    review = pull.review
    others = set(people) - {*review.takers, *review.still_requested_by_people, *turn.engaged}
    suggested = [ask for ask in review.waiting if ask.kind == "suggested" and account_of(ask) in others]
    surplus = suggested[turn.lack.approvals if turn.lack else 1 :]
    later = {account_of(ask) for ask in surplus if ask.asked_at > suggested[0].asked_at}
    return [who for who in people if who not in later]


async def _member_of(pull: Thread, team: Account) -> Account | None:
    """The member who is reminded for a team: of the members who may be pinged, whoever has reviewed most."""
    members, history = await pull.members_of(team.login) if "/" in team.login else None, await pull.history()
    others = [who for who in members or () if who != pull.author and who.id not in pull.review.released]
    busiest = sorted(others, key=lambda who: -history.reviews[who.id])[:5]
    return next(iter(await pull.people.reachable(busiest)), None) if busiest else None


@feature.command(
    "snooze [2w | until DATE]", "No reminders here for a while; two weeks unless you say.", who="participants"
)
async def snooze(call: CommandCall, pull: Thread) -> None:
    pull.state(Reminded).not_before = end_of(call.words or "2w", call.at)
