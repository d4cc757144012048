"""Putting other people's words into a comment so that no mention, reference, link or HTML comes of them."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from bot.github.nodes import Account

_LONGEST_QUOTE = 120
_LONGEST_URL = 2000
# GitHub links GH-12 and anything that looks like a commit.
_HARMLESS = re.compile(r"(?!.*gh-\d|[0-9a-f]{7,40}$)[a-z0-9]+(?:[-_][a-z0-9]+)*", re.IGNORECASE)


def code(text: str, longest: int = _LONGEST_QUOTE) -> str:
    text = "".join(character if character.isprintable() else " " for character in text).strip()
    if len(text) > longest:
        text = f"…{text[-longest:]}"
    # Our own hidden markers are found in the raw text, where a code span means nothing.
    text = text.replace("`", "'").replace("<!--", "<!\N{ZERO WIDTH SPACE}--")
    return f"`{text or ' '}`"


def plain(name: str) -> str:
    return name if _HARMLESS.fullmatch(name) else code(name)


def url(address: str) -> str:
    """Quotes an address so that it is safe between a link's parentheses. Returns "" for anything but a web address."""
    is_web = address.lower().startswith(("https://", "http://"))
    return quote(address[:_LONGEST_URL], safe="/:?&=#%+,;~") if is_web else ""


def mentions(people: Iterable[Account]) -> str:
    return " ".join(f"@{person.login}" for person in people)


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replaces each `{name}` in the template with its value. Any other braces stay as they are."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1].lower(), found[0]), template)
