"""Finding references to pull requests and issues, such as #123."""

import re
from functools import lru_cache

from bot.text.own_words import own_words

MAX_REFERENCES = 10

_NAME = r"[\w-]{1,39}/[\w.-]{1,100}"
_REFERENCE = re.compile(rf"(?:(?<![\w/&-])({_NAME})?#|/({_NAME})/pull/)(\d{{1,9}})\b")
_TYPED_NUMBER = re.compile(r"/(?:pull|issues)/([0-9]{1,18})\b|(?:^|#)([0-9]{1,18})$")
_HINT = re.compile(r"(?:#|/pull/)\d")

_DEPENDS = re.compile(
    r"(?:\b(?:depend(?:s|ent)?[ -](?:up)?on|dependenc(?:y|ies):|blocked (?:by|on)|(?:stacked|builds) on|on top of"
    r"|requires|prerequisites?:|merged? after)|(?:^\W*|[.:,(] *|\b(?:is|still|currently) )waiting (?:on|for))"
    r"(?:[ :]|\b(?:the|prs?|pull requests?|issue|top|of)\b)*",
    re.IGNORECASE | re.MULTILINE,
)
_OVER = re.compile(
    r"^\[[xX]\]|(?:\b(?:not|no longer|was|previously|originally)|n['’]t) (?:\w+ )?$|#\d+ (?:\w+ )?$", re.IGNORECASE
)
_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d{1,9})\b", re.IGNORECASE)
_RUN_OF_NUMBERS = re.compile(rf"(?:\[ \] )?(?:(?:{_NAME})?#\d+\b(?:[\s,&+]|\band\b)*)+")
_ADDRESS = re.compile(rf"(?:\[[^\[\]\n]{{0,200}}\]\()?https?://[\w.-]+/({_NAME})/(?:pull|issues)/(\d+)[^\s,)]*\)?")


def numbers_in(text: str, repository: str = "") -> list[int]:
    """The numbers referred to in plain text. `owner/name#1` and URLs count only if they name the repository."""
    found = _REFERENCE.findall(text) if _HINT.search(text) else ()
    own = (int(number) for short, linked, number in found if (short or linked).lower() in ("", repository.lower()))
    return list(dict.fromkeys(own))[:MAX_REFERENCES]


def typed_number(text: str) -> int:
    """The number in `12`, `#12`, `owner/name#12` or a pasted address, or 0 if there is none."""
    found = _TYPED_NUMBER.search(text.strip())
    return int(found[1] or found[2]) if found else 0


def references(title: str, description: str, repository: str) -> list[int]:
    """The numbers referred to in a title, and in the description's own words and links."""
    if not _HINT.search(description):
        return numbers_in(title, repository)
    said = own_words(description, is_description=True)
    return numbers_in("\n".join([title, *(line.text for line in said.lines), *said.links]), repository)


@lru_cache(maxsize=1024)
def dependencies_in(description: str, repository: str) -> tuple[int, ...]:
    """The numbers in `depends on #12`, `stacked on #12` and the like, and in a list that follows such words.

    An issue that the pull request closes is left out, since that issue stays open until the pull request is merged.
    """
    if not _DEPENDS.search(description):
        return ()
    found, is_in_a_list = [], False
    for line, _ in own_words(_ADDRESS.sub(r"\1#\2", description), is_description=True).lines:
        phrases = [each for each in _DEPENDS.finditer(line) if not _OVER.search(line[: each.start()])]
        starts = [each.end() for each in phrases] or [0] * is_in_a_list
        runs = [run[0] for start in starts if (run := _RUN_OF_NUMBERS.match(line, start))]
        found += numbers_in(" ".join(runs), repository)
        is_in_a_list = starts[-1:] == [len(line)] or (is_in_a_list and bool(runs or _OVER.match(line)))
    closed = set(map(int, _CLOSES.findall(description)))
    return tuple(dict.fromkeys(number for number in found if number not in closed))[:MAX_REFERENCES]
