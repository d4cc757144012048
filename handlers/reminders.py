"""Remind whoever holds the turn on a pull request, with a clock and a budget for each turn. Command: `snooze`."""

from datetime import datetime, timedelta
from typing import Annotated

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import CommandCall, Event, Feature
from bot.dispatch.markup import mentions
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.features.periods import end_of
from bot.github.nodes import Account
from bot.records.limits import Quota
from bot.records.memory import MAY_BE_LOST
from bot.review.state import account_of
from bot.review.turn import Turn, Whose, holder_groups
from bot.text.mentions import handles_in
from bot.text.sticky import CCS, key_of

GIVE_UP_AFTER = timedelta(days=180)  # of silence, when nobody can be reached
REMINDERS = Quota("reminders", 5, timedelta(days=1))


class Reminders(Settings):
    """A new comment for whoever has held the turn for too long."""

    after_days: Annotated[
        float, about("How long a turn may last, and the time between reminders.", ge=0.01, le=365)
    ] = 7
    times: Annotated[int, about("The most reminders in one turn.", ge=0, le=10)] = 2


class Reminded(State):
    key = "reminders"
    sent: int = 0
    turn: str = ""
    sent_before_turn: int = 0
    not_before: datetime | None = None


class PutOff(State):
    """If this is lost, a reminder that nobody could be sent is only tried again sooner."""

    key = f"{MAY_BE_LOST}reminders"
    until: datetime | None = None


feature = Feature("reminders", Reminders, off_by_default=True, at_once={})


@feature.register_for_moves
async def remind(event: Event, pull: Thread) -> None:
    settings, state = pull.settings(Reminders), pull.state(Reminded)
    if not (pull.is_pull and await pull.may_ping()):
        return None
    turn, patience = await pull.turn(), timedelta(days=settings.after_days)
    this_turn = f"{turn.whose.value} {turn.follows.timestamp()}"
    _count_those_on_github(pull, state, turn, this_turn, patience)
    sent_before_turn = state.sent_before_turn if state.turn in (this_turn, "") else state.sent
    if state.sent - sent_before_turn >= settings.times:
        return None
    put_off = pull.state(PutOff)
    if pull.now < (due := max(filter(None, (turn.since + patience, state.not_before, put_off.until)))):
        return pull.wake_at(due)
    # Someone who has spoken or was asked more lately gets their own time.
    dues = {who: pull.review.last_involved(who) + patience for who in await _holders(pull, turn)}
    if dues and pull.now < min(dues.values()):
        return pull.wake_at(min(dues.values()))
    overdue = [who for who, due in dues.items() if due <= pull.now][: max(pull.settings(Reviewers).max, 1)]
    if people := await pull.people.within_quota(overdue, REMINDERS, f"{state.sent}"):
        text = f"{mentions(people)}, this is waiting for {turn.waiting_for}. (`/usher snooze`)"
        pull.say_once(f"reminder:{state.sent}", text)
        state.turn, state.sent_before_turn = this_turn, sent_before_turn
        state.sent += 1
        state.not_before = pull.now + patience
    else:
        put_off.until = pull.now + patience
    if pull.now - turn.moved_at < GIVE_UP_AFTER:
        pull.wake_at(pull.now + patience)


def _count_those_on_github(pull: Thread, state: Reminded, turn: Turn, this_turn: str, patience: timedelta) -> None:
    """Takes in the reminders that were sent while the state was kept elsewhere."""
    own = (each for each in pull.node.comments if each.author and each.author.type == "Bot")
    times = [each.created_at for each in own if (key_of(each.body) or "").startswith("reminder:")]
    if len(times) > state.sent:
        state.sent, state.turn = len(times), this_turn
        state.sent_before_turn = sum(at < turn.since for at in times)
        state.not_before = max(times[-1] + patience, state.not_before or times[-1])


@feature.command(
    "snooze [2w | until DATE]", "No reminders here for a while; two weeks unless you say.", who="participants"
)
async def snooze(call: CommandCall, pull: Thread) -> None:
    pull.state(Reminded).not_before = end_of(call.words or "2w", call.at)


async def _holders(pull: Thread, turn: Turn) -> list[Account]:
    """The first group that holds the turn and has someone who may be pinged."""
    review = pull.review
    groups = holder_groups(turn, review, pull.author)
    if turn.whose is Whose.MERGE:
        groups = [[who for who in group if await pull.people.can_write(who)] for group in groups]
    elif turn.whose is Whose.REVIEWERS:
        # A name that was edited out of the comment, or given without a ping, is left alone.
        pinged = {*handles_in(pull.section(CCS)), *(who.login for who in review.requested)}
        unpinged = [account_of(ask) for ask in review.waiting if ask.kind == "suggested" and ask.login not in pinged]
        groups[-1] = [who for who in groups[-1] if who not in unpinged]
    for group in groups:
        if people := await pull.people.reachable(group):
            return people
    return []
