"""Remind whoever holds the turn on a pull request that has gone quiet. Command: `snooze`."""

from datetime import datetime, timedelta
from typing import Annotated

from bot.config.policy import Reviewers
from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, TIMER, CommandCall, Event, Feature
from bot.dispatch.markup import mentions
from bot.dispatch.periods import end_of
from bot.dispatch.settings import Settings, about
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.records.limits import Quota
from bot.text.mentions import handles_in

GIVE_UP_AFTER = timedelta(days=180)  # of silence, when nobody can be reached
REMINDERS = Quota("reminders", 5, timedelta(days=1))


class Reminders(Settings):
    """A new comment for whoever holds the turn, after a quiet spell."""

    after_days: Annotated[float, about("How long a pull request may be quiet.", ge=0.01, le=365)] = 7
    times: Annotated[int, about("The most reminders on one pull request.", ge=0, le=10)] = 2


class Reminded(State):
    key = "reminders"
    sent: int = 0
    not_before: datetime | None = None


feature = Feature("reminders", Reminders, off_by_default=True)


@feature.register("pull_request", action=(*PULL_CHANGED, "review_requested"))
@feature.register("pull_request_review", action="submitted")
@feature.register("issue_comment", action="created")
@feature.register(TIMER)
async def remind(event: Event, pull: Thread) -> None:
    settings, state = pull.settings(Reminders), pull.state(Reminded)
    if (sent := state.sent) >= settings.times or not (pull.is_pull and await pull.may_ping()):
        return None
    patience, quiet_since = timedelta(days=settings.after_days), _last_activity(pull)
    due = max(quiet_since + patience, state.not_before or quiet_since)
    if pull.now < due:
        return pull.wake_at(due)
    people, waiting_for = await _whose_turn(pull)
    if people := await pull.people.within_quota(people, REMINDERS, f"{sent}"):
        pull.say_once(f"reminder:{sent}", f"{mentions(people)}, this is waiting for {waiting_for}. (`/usher snooze`)")
        state.sent += 1
    state.not_before = pull.now + patience
    if pull.now - quiet_since < GIVE_UP_AFTER:
        pull.wake_at(pull.now + patience)


@feature.command(
    "snooze [2w | until DATE]", "No reminders here for a while; two weeks unless you say.", who="participants"
)
async def snooze(call: CommandCall, pull: Thread) -> None:
    pull.state(Reminded).not_before = end_of(call.words or "2w", call.at)


def _last_activity(pull: Thread) -> datetime:
    """When a person last did something. GitHub's own `updatedAt` moves with every bot's comment."""
    node = pull.node
    times = [
        node.created_at,
        pull.pushed_at,
    ]
    times += [each.created_at for each in node.timeline_items if not (each.actor and each.actor.is_machine)]
    times += [review.submitted_at for _, review in node.submitted_reviews]
    times += [comment.created_at for _, comment in node.human_comments]
    return max(time for time in times if time)


async def _whose_turn(pull: Thread) -> tuple[list[Account], str]:
    review, head = pull.review, pull.node.head_ref_oid
    if any(
        verdict.is_of(head) and who.is_person and who not in review.requested
        for who, verdict in review.objections.items()
    ):
        return await _reachable(pull, [pull.author]), "the changes that were requested"
    approvers = [who for who in review.approvals if who not in review.requested]
    if approvers and not review.objections:
        mergers = [pull.author] if await pull.people.can_write(pull.author) else approvers
        return await _reachable(pull, mergers), "someone to merge it, now that it is approved"
    mentioned = handles_in(pull.section("ccs"))  # a name that was edited out, or given without a ping, is left alone
    suggested = [Account(id=ask.person_id, login=ask.login) for ask in review.asks if ask.login in mentioned]
    for group in ([who for who in review.requested if who.is_person], review.reviewers, suggested):
        if people := await _reachable(pull, [who for who in group if who not in approvers]):
            return people, "your review"
    return [], ""


async def _reachable(pull: Thread, people: list[Account]) -> list[Account]:
    ids = {person.login.lower(): person.id for person in people}
    found = await pull.people.available(ids, ids=ids, willing=[pull.author.id], new_work=False, even_the_author=True)
    return list(found.values())[: max(pull.settings(Reviewers).max, 1)]
