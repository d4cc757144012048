"""The asks that a thread itself shows, for when Usher has no log of it or the log is out of reach."""

import re
import zlib
from collections.abc import Iterator, Mapping
from datetime import datetime

from bot.github.nodes import Account, Comment, ThreadNode
from bot.records.asks import Ask, AskKind
from bot.records.preferences import WhyNot
from bot.text import sticky
from bot.text.invocations import invocations_in
from bot.text.mentions import asked_in, handles_in

UNANSWERED = "I no longer wait for an answer from "  # starts a line of Usher's comment, which ends with logins
SUGGESTED = "Suggested: "  # comes before the logins of those who are chosen but not mentioned
_COMMANDS: dict[str, AskKind] = {"claim": "claimed", "pass": "passed"}


def shown_asks(node: ThreadNode, insiders: set[Account], other_ids: Mapping[str, int]) -> Iterator[Ask]:
    """The asks that the description and the comments show.

    Only the author and insiders can ask, and only insiders can be cc'd. An unknown account gets a negative id.
    """
    ids = {who.login.lower(): who.id for who in insiders}

    def ask(login: str, kind: AskKind, at: datetime, reason: str = "") -> Ask:
        key = login.lower()
        person_id = ids.get(key) or other_ids.get(key) or -zlib.crc32(key.encode())
        return Ask(person_id=person_id, login=login, kind=kind, asked_at=at, reason=reason)

    def cced(text: str, at: datetime, *, is_description: bool = False) -> list[Ask]:
        named = asked_in(text, is_description=is_description)
        return [ask(name, "mentioned", at) for name in named if name.lower() in ids.keys() - {author.login.lower()}]

    author, is_served = node.author or Account(), False
    yield from cced(node.body, node.created_at, is_description=True)
    for comment in node.comments:
        who, at = comment.author or Account(), comment.created_at
        if who.type == "Bot" and sticky.key_of(comment.body):
            is_served = True
            yield from (ask(login, "suggested", at) for login in suggested_in(comment))
            for login in _unanswered_in(comment):
                yield ask(login, "released", comment.written_at, WhyNot.SILENT.value)
        elif who == author or who in insiders:
            yield from cced(comment.body, at)
            verbs = (each.verb for each in invocations_in(comment.body, "") if is_served and who != author)
            yield from (ask(who.login, _COMMANDS[verb], at) for verb in verbs if verb in _COMMANDS)


def suggested_in(own: Comment) -> list[str]:
    """The logins that one of Usher's comments names as its choice of reviewers, or has given up on."""
    text = sticky.parse(own.body).get(sticky.CCS, "") if sticky.key_of(own.body) == sticky.STICKY else own.body
    names = text.partition("\n")[0]
    mentioned = handles_in(names) if names.startswith("cc ") else []
    unmentioned = next((part.removeprefix(SUGGESTED) for part in names.split(" · ") if part.startswith(SUGGESTED)), "")
    return [*_unanswered_in(own), *mentioned, *re.findall(r"[\w/-]+", unmentioned)]


def _unanswered_in(own: Comment) -> list[str]:
    return re.findall(r"[\w-]+", own.body.partition(UNANSWERED)[2].partition("\n")[0])
