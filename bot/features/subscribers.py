"""Who is subscribed to a thread's topics: by the config, by a tvm-bot team issue, or by their own command."""

from collections import Counter
from typing import NamedTuple

from bot.dispatch.thread import Thread
from bot.github.nodes import Account
from bot.owners.topics import read_team_issue, topics_of
from bot.records.preferences import EVERY_TOPIC
from bot.text.background import without_blocking

MOST_COMMENTS_BY_AN_OUTSIDER = 5  # with mentions, that are read in the team issue


class Subscribers(NamedTuple):
    """The subscribers of a thread's topics. Both fields are by login in lower case."""

    topics: dict[str, str]
    volunteers: dict[str, int]  # the account ids of the people who subscribed themselves


async def subscribers_of(thread: Thread) -> Subscribers:
    settings = thread.config.policy.topics
    if not (topics := topics_of(thread.node.title, thread.node.label_names)):
        return Subscribers({}, {})
    listed, volunteers = settings.subscriptions(), {}
    for topic, login, writer in await _team_issue(thread, settings.issue):
        listed.append((topic, login))
        if topic in topics and writer.login.lower() == login:
            volunteers[login] = writer.id
    followed: dict[str, dict[str, None]] = {}
    for topic, login in listed:
        if topic in topics:
            followed.setdefault(login, {})[topic] = None
    for topic, said in await thread.people.subscriptions([*topics, EVERY_TOPIC]):  # oldest first
        own = followed.setdefault(said.login.lower(), {})
        if said.value and said.said_at > thread.changed_at:
            # A new subscription is no reason to tell someone about a thread that has not changed since.
            continue
        if said.value:
            own[topic], volunteers[said.login.lower()] = None, said.person_id
        elif topic == EVERY_TOPIC:
            own.clear()
        else:
            own.pop(topic, None)
    return Subscribers({login: next(iter(own)) for login, own in followed.items() if own}, volunteers)


async def _team_issue(thread: Thread, number: int) -> list[tuple[str, str, Account]]:
    """The subscriptions in the team issue, each as its topic, the subscriber's login and the line's writer.

    A line counts only if the subscriber or a collaborator wrote it.
    """
    issue = await thread.other_thread(number) if number else None
    thread.set_notice("topics", f"The team issue {number} does not exist." if number and not issue else "")
    if not issue:
        return []
    collaborators, counts, texts, writers = await thread.people.collaborators(), Counter[str](), [], {}
    for who, text in [(issue.author or Account(), issue.body), *((who, c.body) for who, c in issue.human_comments)]:
        counts[login := who.login.lower()] += "@" in text
        if login in collaborators or counts[login] <= MOST_COMMENTS_BY_AN_OUTSIDER:
            texts.append((login, text))
            writers[login] = who
    entries = await without_blocking((text for _, text in texts), lambda: read_team_issue(tuple(texts)))
    return [(topic, login, writers[by]) for topic, login, by in entries if by == login or by in collaborators]
