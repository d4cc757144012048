"""Topics: the tags of a title, and who follows them according to a tvm-bot team issue."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from bot.text.mentions import MENTION, handles_in
from bot.text.own_words import GAP, own_words

LONGEST_TOPIC = 50

_BULLET = re.compile(r"^([ \t]*[-*+][ \t]+)(?=\S)", re.MULTILINE)
_WAS_A_BULLET = "\N{BULLET}"  # parsing drops the real one


class Entry(NamedTuple):
    topic: str
    login: str  # in lower case
    written_by: str


def tidy_topic(text: str) -> str:
    return " ".join(text.strip(" \t:[]").lower().split())


def topics_of(title: str, labels: Iterable[str]) -> list[str]:
    """`[A, B]` is two tags. A label is one, whatever it holds."""
    tags = [tag for bracket in re.findall(r"\[([^\[\]]*)\]", title) for tag in bracket.split(",")]
    return [topic for topic in dict.fromkeys(map(tidy_topic, [*tags, *labels])) if topic]


def typed_topics(words: str) -> list[str]:
    """From what follows a command, such as `to "relay", docs please`. Empty if any of it cannot be a topic."""
    words = re.sub(r"(?i)^(to|from) | please$|[\"“”]", "", words.strip())
    topics = topics_of(words if "[" in words else f"[{words}]", [])
    return [] if any(len(t) > LONGEST_TOPIC or GAP in t or not t.isprintable() for t in topics) else topics


@lru_cache(maxsize=32)
def read_team_issue(texts: tuple[tuple[str, str], ...]) -> list[Entry]:
    """Takes each writer's login and text, the body first. A line counts if it is a list item, has a colon after its
    topic, or names a topic that is known by then. Anything else, such as `thanks @a`, is talk."""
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
    # As a description, since lines of `topic: @a` have the shape of a mail's headers.
    for line, _ in own_words(marked, is_description=True).lines if "@" in text else ():
        if first := MENTION.search(line):
            start = line[: first.start()].strip()
            is_marked = start.startswith(_WAS_A_BULLET) or start.endswith(":")
            yield tidy_topic(start.removeprefix(_WAS_A_BULLET)), is_marked, handles_in(line)
