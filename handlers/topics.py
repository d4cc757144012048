"""Bring in the subscribers of a title's `[Tags]` and of labels, on pull requests and on issues.

Commands: `subscribe`, `unsubscribe`. Subscribers come on top of the suggested reviewers, under a cap of their own.
"""

from collections import Counter
from datetime import timedelta
from typing import Annotated

from bot.dispatch.advice import best_first
from bot.dispatch.feature import PULL_CHANGED, CommandCall, Event, Feature, Need, Refusal
from bot.dispatch.markup import code, mentions, plain
from bot.dispatch.settings import Login, Settings, about
from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.owners.topics import read_team_issue, tidy_topic, topics_of, typed_topics
from bot.store.preferences import EVERY_TOPIC, subscription
from bot.store.quotas import Quota
from bot.text.background import without_blocking

ON_ISSUES = Need("issues", "Topics and replies to commands on issues", {"issues": "write"}, ("issues",))
MOST_IN_A_COMMAND = 10
MOST_COMMENTS_BY_AN_OUTSIDER = 5  # that are read in the team issue
PINGS = Quota("subscriptions", 10, timedelta(hours=1))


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
    heard = {*await thread.named_in_cc_lines(), *await thread.mentioned_in_description()}
    new = [person for person in thread.not_yet_told(found.values()) if person.login.lower() not in heard]
    new = [person for person in new if f"past-quota:{person.id}" not in thread.notes]
    wanted = (await best_first(thread, new))[: max(thread.settings(Topics).max - told, 0)] if new else []
    people = await thread.people.within_quota(wanted, PINGS, "")
    for person in set(wanted) - set(people):  # they are not told later either, or a flood would only be slower
        thread.once(f"past-quota:{person.id}")
    reasons = {person: code(followed[name]) for name, person in found.items() if person in people}
    for person in people:
        thread.record_ask(person, "told", f"is subscribed to {reasons[person]}")
    if people:
        thread.notes["subscribers"] = told + len(people)
        thread.add_to_section(
            "topics", f"cc {mentions(people)} (subscribed to {', '.join(dict.fromkeys(reasons.values()))})"
        )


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


# Both say back what was understood: any words make a topic, so a slip would otherwise go unseen.
@feature.command("subscribe TOPIC", "Tell me of everything with this tag or label.", sets=_joined, on_issues=True)
async def subscribe(call: CommandCall, thread: Thread) -> str:
    return f"{plain(call.by.login)} is now subscribed to {', '.join(map(code, _topics_in(call)))}."


@feature.command("unsubscribe TOPIC | all", "Stop that, whoever subscribed me.", sets=_left, on_issues=True)
async def unsubscribe(call: CommandCall, thread: Thread) -> str:
    topics = _topics_in(call)
    left = "any topic" if topics == ["all"] else ", ".join(map(code, topics))
    return f"{plain(call.by.login)} is no longer subscribed to {left}."


async def _subscribers(thread: Thread, topics: list[str]) -> tuple[dict[str, str], dict[str, int]]:
    """Each subscriber's login with a topic, and the accounts of those who subscribed themselves."""
    settings = thread.settings(Topics)
    listed = [(tidy_topic(topic), login) for topic, logins in settings.teams.items() for login in logins]
    volunteers: dict[str, int] = {}
    for topic, login, writer in await _team_issue(thread, settings.issue):
        listed.append((topic, login))
        volunteers |= {login: writer.id} if topic in topics and writer.login.lower() == login else {}
    followed: dict[str, dict[str, None]] = {}
    for topic, login in listed:
        if topic in topics:
            followed.setdefault(login, {})[topic] = None
    for topic, said in await thread.people.subscriptions([*topics, EVERY_TOPIC]):  # oldest first
        own = followed.setdefault(said.login.lower(), {})
        if said.value:
            own[topic], volunteers[said.login.lower()] = None, said.person_id
        elif topic == EVERY_TOPIC:
            own.clear()
        else:
            own.pop(topic, None)
    return {login: next(iter(own)) for login, own in followed.items() if own}, volunteers


async def _team_issue(thread: Thread, number: int) -> list[tuple[str, str, Account]]:
    """Each topic, login and writer of a line that counts: one by the subscriber, or by a collaborator."""
    issue = await thread.other_thread(number) if number else None
    thread.set_notice("topics", f"The team issue {number} does not exist." if number and not issue else "")
    if not issue:
        return []
    collaborators, counts, texts, writers = await thread.people.collaborators(), Counter[str](), [], {}
    for who, text in [(issue.author or Account(), issue.body), *((who, c.body) for who, c in issue.spoken_comments)]:
        counts[login := who.login.lower()] += "@" in text
        if login in collaborators or counts[login] <= MOST_COMMENTS_BY_AN_OUTSIDER:
            texts.append((login, text))
            writers[login] = who
    entries = await without_blocking((text for _, text in texts), lambda: read_team_issue(tuple(texts)))
    return [(topic, login, writers[by]) for topic, login, by in entries if by == login or by in collaborators]
