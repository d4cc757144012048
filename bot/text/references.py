"""Finding references to pull requests and issues, such as #123."""

import re

from bot.text.own_words import own_words

MAX_REFERENCES = 10

_NAME = r"[\w-]{1,39}/[\w.-]{1,100}"
_REFERENCE = re.compile(rf"(?:(?<![\w/&-])({_NAME})?#|/({_NAME})/pull/)(\d{{1,9}})\b")
_HINT = re.compile(r"(?:#|/pull/)\d")


def numbers_in(text: str, repository: str = "") -> list[int]:
    """The numbers referred to in plain text. `owner/name#1` and URLs count only if they name the repository."""
    found = _REFERENCE.findall(text) if _HINT.search(text) else ()
    own = (int(number) for short, linked, number in found if (short or linked).lower() in ("", repository.lower()))
    return list(dict.fromkeys(own))[:MAX_REFERENCES]


def references(title: str, description: str, repository: str) -> list[int]:
    """The numbers referred to in a title, and in the description's own words and links."""
    if not _HINT.search(description):
        return numbers_in(title, repository)
    said = own_words(description, is_description=True)
    return numbers_in("\n".join([title, *(line.text for line in said.lines), *said.links]), repository)
