"""Bring in the subscribers of a title's `[Tags]` and of labels, on pull requests and on issues.

Commands: `subscribe`, `unsubscribe`. Subscribers come on top of the suggested reviewers, under a cap of their own.
"""

from datetime import timedelta

from bot.config.loading import Config
from bot.config.policy import Topics
from bot.dispatch.effects import State
from bot.dispatch.feature import PULL_CHANGED, TIMER, Actions, CommandCall, Event, Feature, Need, Refusal
from bot.dispatch.markup import code, mentions, plain
from bot.dispatch.thread import Thread
from bot.features.advice import advise, not_yet_told
from bot.features.subscribers import Subscribers, subscribers_of
from bot.features.waiting import must_wait
from bot.owners.topics import topics_of, typed_topics
from bot.records.limits import Quota
from bot.records.preferences import EVERY_TOPIC, subscription

ON_ISSUES = Need("issues", "Topics and replies to commands on issues", {"issues": "write"}, ("issues",))
MOST_IN_A_COMMAND = 10
PINGS = Quota("subscriptions", 10, timedelta(hours=1))


class Told(State):
    key = "topics"
    told: int = 0
    is_waiting: bool = False  # until the pull request can be reviewed
    # These accounts were past a limit on pings. They are not told later either, or a flood would only be slower.
    past_quota: dict[int, bool] = {}


def _at_once(config: Config) -> Actions:
    topics = config.settings(Topics)
    return {"pull_request": ["labeled"], "issues": ["opened", "labeled"]} if topics.teams or topics.issue else {}


feature = Feature("topics", Topics, needs=[ON_ISSUES], at_once=_at_once, notices=["topics", "issues"])


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register(TIMER)
@feature.register("issues", action=("opened", "reopened", "edited", "labeled"))
async def tell_subscribers(event: Event, thread: Thread) -> None:
    if not topics_of(thread.node.title, thread.node.label_names) or not await thread.may_ping():
        return
    state = thread.state(Told)
    subscribers = await subscribers_of(thread)
    if not subscribers.topics or (room := thread.settings(Topics).max - state.told) <= 0:
        return
    has_waited = state.is_waiting
    state.is_waiting = await must_wait(thread)
    if state.is_waiting or (event.event == TIMER and not has_waited):
        return
    if not thread.is_pull:
        thread.set_notice("issues", lack := await thread.lacks(ON_ISSUES))
        if lack:
            return
    await _tell(thread, state, subscribers, room)


async def _tell(thread: Thread, state: Told, subscribers: Subscribers, room: int) -> None:
    """Mentions at most `room` of the subscribers whom nothing has notified yet."""
    choice, accounts, *_ = await advise(thread, subscribers)
    topics = {accounts[name]: code(topic) for name, topic in choice.shortlist.subscribers.items() if name in accounts}
    notified = {*await thread.named_in_cc_lines(), *await thread.mentioned_in_description()}
    new = [who for who in not_yet_told(thread, list(topics)) if who.login.lower() not in notified]
    just_back = await thread.people.came_back_after(new, thread.changed_at)
    wanted = [who for who in new if who not in just_back and who.id not in state.past_quota][:room]
    people = await thread.people.count_pings(wanted, "told", PINGS)
    state.past_quota |= {who.id: True for who in wanted if who not in people}
    state.told += len(people)
    for person in people:
        thread.log_ask(person, "told", f"is subscribed to {topics[person]}")
    if people:
        line = f"cc {mentions(people)} (subscribed to {', '.join(dict.fromkeys(topics[who] for who in people))})"
        thread.set_section("topics", f"{thread.section('topics')}\n{line}".strip())


def _topics_in(call: CommandCall) -> list[str]:
    if "@" in call.words:
        raise Refusal("Everyone subscribes only themselves. Maintainers have `topics.teams` in the config.")
    if "?" in call.words or not 0 < len(topics := typed_topics(call.words)) <= MOST_IN_A_COMMAND:
        raise Refusal("Name a topic in plain text, as in `/usher subscribe docs`. `/usher optout` stops every ping.")
    return topics


def _joined(call: CommandCall) -> dict[str, float]:
    return {subscription(call.repository_id, topic): True for topic in _topics_in(call)}


def _left(call: CommandCall) -> dict[str, float]:
    topics = _topics_in(call)
    return {
        subscription(call.repository_id, topic): False for topic in ([EVERY_TOPIC] if topics == ["all"] else topics)
    }


# Both commands repeat what was understood. Any words make a topic, so a typo would otherwise go unseen.
@feature.command("subscribe TOPIC", "Tell me of everything with this tag or label.", sets=_joined, on_issues=True)
async def subscribe(call: CommandCall, thread: Thread) -> str:
    return f"{plain(call.by.login)} is now subscribed to {', '.join(map(code, _topics_in(call)))}."


@feature.command("unsubscribe TOPIC | all", "Stop that, whoever subscribed me.", sets=_left, on_issues=True)
async def unsubscribe(call: CommandCall, thread: Thread) -> str:
    topics = _topics_in(call)
    left = "any topic" if topics == ["all"] else ", ".join(map(code, topics))
    return f"{plain(call.by.login)} is no longer subscribed to {left}."
