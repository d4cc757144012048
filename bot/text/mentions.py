"""Finding @mentions and review requests in text."""

import re
from collections.abc import Iterable

from bot.text.markdown import in_code
from bot.text.own_words import own_words

MAX_NOTIFIED = 50  # by one text; GitHub ignores further mentions
NOBODY = "ghost"  # GitHub's name for a deleted account. `r? @ghost` asks for no reviewer
MOST_READ_FOR_ASKS = 60_000  # characters of one thread's comments

_HANDLE = r"@[A-Za-z0-9][\w-]{0,38}(?:/[\w-]+)?(?![\w@-])"
MENTION = re.compile(rf"(?<![\w@/]){_HANDLE}")
_HANDLES = rf"(?<![\w@/]){_HANDLE}(?:(?:[ \t,;&]|\band\b){{1,8}}{_HANDLE}){{0,49}}"
_REVIEW_REQUEST = re.compile(
    rf"(?<![\w.-])(?:cc\b|r\?)[ \t:]{{0,8}}({_HANDLES})"
    rf"|({_HANDLES})[ \t,:]{{1,8}}(?:(?:(?:can|could|would) you (?:please )?|please )(?:help (?:to )?)?"
    r"(?:review|take a look)|ptal)\b",
    re.IGNORECASE,
)
_HAND_OVER = re.compile(r"(?<![\w.-])r\?", re.IGNORECASE)
# Within a sentence, a word without `@` counts as a name only if nothing follows it: "whom do I r? for this" names none.
_BARE_NAME = r"(?!(?:me|any(?:one|body)|some(?:one|body)|please)\b(?!-))[A-Za-z0-9][\w-]{0,38}(?:/[\w-]+)?"
_BARE_HAND_OVER = re.compile(
    rf"^r\?[ \t:]+({_BARE_NAME})(?![\w/@-])|(?<![\w.-])r\?[ \t:]+({_BARE_NAME})(?=[.!]*\s*$)", re.IGNORECASE
)
_HINTS = "cc", "review", "take a look", "ptal"
_URL = r"https?://[^\s<>\[\]()]+"
# This is wider than MENTION, to match everything that GitHub might notify. `@name.org` is left out, since it is the end
# of an address.
_URL_OR_MENTION = re.compile(rf"{_URL}|(?<![A-Za-z0-9@])(@++)([A-Za-z0-9][\w-]*+)(?!\.[A-Za-z0-9])(/\w)?", re.ASCII)


def handles_in(text: str) -> list[str]:
    """The logins and teams (as org/team) that the text mentions, without the @."""
    return [handle[1:] for handle in MENTION.findall(text)]


def mentioned_in(text: str, *, is_description: bool = False) -> set[str]:
    """The handles that GitHub notifies for a text, in lower case. Empty if there are more than MAX_NOTIFIED."""
    if "@" not in text or len(set(MENTION.findall(text))) > MAX_NOTIFIED:
        return set()
    lines = own_words(text, is_description=is_description).lines
    return {handle.lower() for line in lines for handle in handles_in(re.sub(_URL, "", line.text))}


def may_ask_someone(text: str) -> bool:
    """Whether the text could hold a review request. A cheap check before parsing."""
    return _may_hand_over(text) or ("@" in text and any(map(text.lower().__contains__, _HINTS)))


def asked_in(text: str, *, is_description: bool = False) -> tuple[str, ...]:
    """Who is named in `cc @a @b`, `@a, please review` and `r? @a`. A team comes as org/team."""
    if not may_ask_someone(text):
        return ()
    named = (handle for ask in _asks_in(text, is_description) for handle in handles_in(ask))
    return tuple({handle.lower(): handle for handle in named}.values())


def without_asks(line: str) -> str:
    """Drops the rest of a line from its first `cc @a`, `@a, please review` or `r? @a` on."""
    found = _REVIEW_REQUEST.search(_BARE_HAND_OVER.sub(r"r? @\1\2", line)) if may_ask_someone(line) else None
    return line[: found.start()] if found else line


def handed_to(text: str, *, is_description: bool = False) -> list[str]:
    """Who is named after `r?`, with or without `@`, in lower case."""
    asks = _asks_in(text, is_description) if _may_hand_over(text) else ()
    return [handle.lower() for ask in asks if ask.lower().startswith("r?") for handle in handles_in(ask)]


def _may_hand_over(text: str) -> bool:
    return "r?" in text.lower() and bool(_HAND_OVER.search(text))


def _asks_in(text: str, is_description: bool) -> list[str]:
    lines = (line.text for line in own_words(text, is_description=is_description).lines)
    with_handles = (_BARE_HAND_OVER.sub(r"r? @\1\2", line) for line in lines)
    return [ask[0] for line in with_handles for ask in _REVIEW_REQUEST.finditer(line)]


def asked_in_thread(description: str, comments: Iterable[str]) -> list[str]:
    """Who is asked in a description and its comments, in order. The newest comments are read, up to a size limit."""
    read, left = [], MOST_READ_FOR_ASKS
    for text in reversed(list(filter(may_ask_someone, comments))):
        if len(text) <= left:
            read.append(text)
            left -= len(text)
    named = [*asked_in(description, is_description=True), *(name for text in read[::-1] for name in asked_in(text))]
    return list(dict.fromkeys(named))


def without_mentions(text: str, organisation: str) -> str:
    """Drops the @ of each person and of the organisation's teams. Code, addresses and `@scope/package` stay whole."""
    found = [
        match
        for match in _URL_OR_MENTION.finditer(text)
        if match[1] and (not match[3] or match[2].lower() == organisation.lower())
    ]
    code = in_code(text, [match.end(1) for match in found]) if found else set()
    dropped = {at for match in found if match.end(1) not in code for at in range(*match.span(1))}
    return "".join(character for at, character in enumerate(text) if at not in dropped)
