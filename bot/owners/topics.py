"""Topics: the tags of a title, and who follows them according to a tvm-bot team issue."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from bot.text.mentions import MENTION, handles_in
from bot.text.own_words import GAP, own_words

LONGEST_TOPIC = 50

_BULLET = re.compile(r"^([ \t]*[-*+][ \t]+)(?=\S)", re.MULTILINE)
_WAS_A_BULLET = "\N{BULLET}"  # marks a list item, since parsing drops the real bullet


class Entry(NamedTuple):
    topic: str
    login: str  # in lower case
    written_by: str


def tidy_topic(text: str) -> str:
    return " ".join(text.strip(" \t:[]").lower().split())


def topics_of(title: str, labels: Iterable[str]) -> list[str]:
    """The topics in a title's tags and in the labels. `[A, B]` is two topics, but a label is always one."""
    tags = [tag for bracket in re.findall(r"\[([^\[\]]*)\]", title) for tag in bracket.split(",")]
    return [topic for topic in dict.fromkeys(map(tidy_topic, [*tags, *labels])) if topic]


def typed_topics(words: str) -> list[str]:
    """The topics in a command's words, such as `to "relay", docs please`. Empty if any part cannot be a topic."""
    words = re.sub(r"(?i)^(to|from) | please$|[\"“”]", "", words.strip())
    topics = topics_of(words if "[" in words else f"[{words}]", [])
    return [] if any(len(t) > LONGEST_TOPIC or GAP in t or not t.isprintable() for t in topics) else topics


@lru_cache(maxsize=32)
def read_team_issue(texts: tuple[tuple[str, str], ...]) -> list[Entry]:
    """The subscriptions in a team issue. `texts` holds each writer's login and text, with the issue's body first.

    A line counts if it is a list item, has a colon after its topic, or names a topic that is known by then. Anything
    else, such as `thanks @a`, is ordinary discussion.
    """
    entries: list[Entry] = []
    known: set[str] = set()
    for writer, text in texts:
        for topic, is_marked, logins in _lines(text):
            if 0 < len(topic) <= LONGEST_TOPIC and (is_marked or topic in known):
                known.add(topic)
                entries += [Entry(topic, login.lower(), writer) for login in logins if "/" not in login]
    return entries


def _lines(text: str) -> Iterator[tuple[str, bool, list[str]]]:
    marked = _BULLET.sub(rf"\1{_WAS_A_BULLET} ", text.removeprefix("\ufeff"))
    # The text is read as a description, since in a comment lines of `topic: @a` could be mistaken for a mail's headers.
    for line, _ in own_words(marked, is_description=True).lines if "@" in text else ():
        if first := MENTION.search(line):
            start = line[: first.start()].strip()
            is_marked = start.startswith(_WAS_A_BULLET) or start.endswith(":")
            yield tidy_topic(start.removeprefix(_WAS_A_BULLET)), is_marked, handles_in(line)
