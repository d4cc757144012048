"""Bring in the subscribers of a title's `[Tags]` and of labels, on pull requests and on issues.

Commands: `subscribe`, `unsubscribe`. Subscribers come on top of the suggested reviewers, under a cap of their own.
"""

from typing import Annotated

from bot.dispatch.advice import best_first
from bot.dispatch.feature import PULL_CHANGED, Event, Feature, Need, Order, Refusal
from bot.dispatch.markup import code, mentions, plain
from bot.dispatch.settings import Login, Settings, about
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.owners.topics import read_team_issue, tidy_topic, topics_of, typed_topics
from bot.store.preferences import subscription

ON_ISSUES = Need("issues", "Topics and replies to commands on issues", {"issues": "write"}, ("issues",))
MOST_IN_A_COMMAND = 10
EVERY_TOPIC = ""


class Topics(Settings):
    """Who hears of a `[Tag]` in the title, or of a label. People can also subscribe themselves."""

    teams: Annotated[dict[str, list[Login]], about("Each topic's subscribers.")] = {}
    issue: Annotated[int, about("The number of a tvm-bot team issue to read as well.", ge=0, le=10**9)] = 0
    max: Annotated[int, about("The most subscribers told of one pull request or issue.", ge=0, le=40)] = 5


feature = Feature("topics", Topics, needs=[ON_ISSUES])


@feature.register("pull_request", action=PULL_CHANGED)
@feature.register("issues", action=("opened", "reopened", "edited", "labeled"))
async def tell_subscribers(event: Event, thread: Thread) -> None:
    topics = topics_of(thread.node.title, thread.node.label_names)
    if not topics or not await thread.may_ping():
        return
    followed, volunteers = await _subscribers(thread, topics)
    found = await thread.people.available(followed, ids=volunteers, willing=volunteers.values(), new_work=False)
    if not found:
        return
    if not thread.is_pull:
        thread.set_notice("issues", lack := await thread.lacks(ON_ISSUES))
        if lack:
            return
    told = int(thread.notes.get("subscribers", 0))
    people = await thread.yet_to_hear(
        await best_first(thread, list(found.values())), thread.settings(Topics).max - told
    )
    reasons = {person: code(followed[name]) for name, person in found.items() if person in people}
    for person in people:
        thread.record_ask(person, "told", f"is subscribed to {reasons[person]}")
    if people:
        thread.notes["subscribers"] = told + len(people)
        thread.add_to_section(
            "topics", f"cc {mentions(people)} (subscribed to {', '.join(dict.fromkeys(reasons.values()))})"
        )


@feature.command("subscribe TOPIC", "Tell me of everything with this tag or label.", on_issues=True)
async def subscribe(order: Order, thread: Thread) -> str:
    return f"{plain(order.by.login)} now hears of {_set(order, thread, 1)}."


@feature.command("unsubscribe TOPIC | all", "Stop that, whoever subscribed me.", on_issues=True)
async def unsubscribe(order: Order, thread: Thread) -> str:
    return f"{plain(order.by.login)} no longer hears of {_set(order, thread, 0)}."


def _set(order: Order, thread: Thread, value: float) -> str:
    """Returns what was understood, to be said back: any words make a topic, so a slip would otherwise go unseen."""
    if "@" in order.words:
        raise Refusal("Everyone subscribes only themselves. Maintainers have `topics.teams` in the config.")
    if not 0 < len(topics := typed_topics(order.words)) <= MOST_IN_A_COMMAND:
        raise Refusal("Name a topic in plain text, as in `/usher subscribe docs`. `/usher optout` stops every ping.")
    is_all = topics == ["all"] and not value
    for topic in [EVERY_TOPIC] if is_all else topics:
        thread.set_preference(order.by, subscription(thread.repository.id, topic), value, order.at)
    return "any topic" if is_all else ", ".join(map(code, topics))


async def _subscribers(thread: Thread, topics: list[str]) -> tuple[dict[str, str], dict[str, int]]:
    """Each subscriber's login with a topic, and the accounts of those who subscribed themselves."""
    settings = thread.settings(Topics)
    listed = [(tidy_topic(topic), login) for topic, logins in settings.teams.items() for login in logins]
    volunteers: dict[str, int] = {}
    issue = await thread.other_thread(settings.issue) if settings.issue else None
    thread.set_notice(
        "topics", f"The team issue {settings.issue} does not exist." if settings.issue and not issue else ""
    )
    if issue:
        texts = [(issue.author or Account(), issue.body), *((who, said.body) for who, said in issue.spoken_comments)]
        writers, collaborators = {who.login.lower(): who for who, _ in texts}, await thread.people.collaborators()
        for entry in read_team_issue(tuple((who.login.lower(), text) for who, text in texts)):
            if entry.topic in topics and (entry.written_by == entry.login or entry.written_by in collaborators):
                listed.append((entry.topic, entry.login))
                volunteers |= {entry.login: writers[entry.login].id} if entry.written_by == entry.login else {}
    for topic, said in await thread.people.subscriptions([*topics, EVERY_TOPIC]):  # oldest first
        listed = [(t, login) for t, login in listed if login != said.login.lower() or topic not in (t, EVERY_TOPIC)]
        if said.value:
            listed.append((topic, said.login.lower()))
            volunteers[said.login.lower()] = said.person_id
    return {login: topic for topic, login in listed if topic in topics}, volunteers
