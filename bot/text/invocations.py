"""Finding commands among a comment's own words."""

import re
from typing import NamedTuple

from bot.text.own_words import Markup, own_words

MOST_IN_A_COMMENT = 5
TVM_BOT = "@tvm-bot"
BARE = ""  # the prefix of a comment that says only "stop"

_INVOCATION = re.compile(
    r"(/usher|@[\w-]+)(?:\[bot\])?(?:[,:]?\s+(?:please )?(opt (?:in|out)\b|[^\s?]+)\s*(.*))?[,:]?", re.IGNORECASE
)
_BARE_STOP = re.compile(r"\s*(?:please stop|stop(?:,? please)?|unsubscribe)[.! \t]*(?:[\r\n]|$)", re.IGNORECASE)
_THANKS = re.compile(r"(?:^|[\s,]+)(?:please|pls|thanks|thank you)$", re.IGNORECASE)


class Invocation(NamedTuple):
    prefix: str  # in lower case, as is the verb
    verb: str
    words: str
    is_plain: bool = True  # a line of an ordinary paragraph, with no emphasis
    is_first: bool = True  # whether it is the comment's first line


def may_hold_commands(text: str, app_name: str) -> bool:
    """A quick test that spares most comments the parsing."""
    lowered = text.lower()
    return any(prefix in lowered for prefix in _prefixes(app_name)) or is_bare_stop(text)


def is_bare_stop(text: str) -> bool:
    return bool(_BARE_STOP.match(text))


def invocations_in(text: str, app_name: str) -> list[Invocation]:
    """The commands in a comment.

    A command in a list or a heading is likely an example, so it counts only if the comment says nothing else.
    """
    if not may_hold_commands(text, app_name):
        return []
    lines, _, is_mailed = own_words(text)
    # In a mail, any lines after "stop" are taken to be its closing.
    if lines and is_bare_stop(text) and (len(lines) == 1 or is_mailed):
        return [Invocation(BARE, "stop", "")]
    found: dict[tuple[str, str, str], Invocation] = {}
    for place, (line, markup) in enumerate(lines):
        if (markup < Markup.NESTED or len(lines) == 1) and (match := as_command(line, app_name)):
            said = (
                match[1].lower(),
                (match[2] or "").lower().rstrip(".!,"),
                _THANKS.sub("", (match[3] or "").rstrip(".! ")),
            )
            found.setdefault(said, Invocation(*said, is_plain=markup == Markup.NONE, is_first=not place))
    return list(found.values())[:MOST_IN_A_COMMENT]


def as_command(line: str, app_name: str) -> re.Match[str] | None:
    """The prefix, the verb and the further words, if the line has the form of a command."""
    match = _INVOCATION.fullmatch(line)
    return match if match and match[1].lower() in _prefixes(app_name) else None


def _prefixes(app_name: str) -> tuple[str, ...]:
    return ("/usher", TVM_BOT, f"@{app_name.lower()}") if app_name else ("/usher", TVM_BOT)
