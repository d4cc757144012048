"""Finding commands in a comment: at the start of any line, but not in quotes or code."""

import re
from typing import NamedTuple

from bot.mentions import spoken_lines

MOST_IN_A_COMMENT = 5
TVM_BOT = "@tvm-bot"

_INVOCATION = re.compile(
    r"(/usher|@[\w-]+)(?:\[bot\])?(?:[,:]?\s+(?:please )?(opt (?:in|out)\b|\S+)\s*(.*))?[,:]?", re.IGNORECASE
)


class Invocation(NamedTuple):
    prefix: str  # in lower case, as is the verb
    verb: str
    words: str


def may_hold_commands(text: str, app_name: str) -> bool:
    lowered = text.lower()
    return any(prefix in lowered for prefix in _prefixes(app_name))


def invocations_in(text: str, app_name: str) -> list[Invocation]:
    if not may_hold_commands(text, app_name):
        return []
    found = (
        Invocation(match[1].lower(), (match[2] or "").lower().rstrip(".!,?"), (match[3] or "").rstrip(".! "))
        for line in spoken_lines(text)
        if (match := _INVOCATION.fullmatch(line)) and match[1].lower() in _prefixes(app_name)
    )
    return list(dict.fromkeys(found))[:MOST_IN_A_COMMENT]


def _prefixes(app_name: str) -> tuple[str, ...]:
    return "/usher", f"@{app_name.lower()}", TVM_BOT
