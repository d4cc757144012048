"""The settings that bind every feature: whom Usher may ask, and what it leaves alone."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Literal

from bot.dispatch.settings import ADDS_UP, Login, Pattern, Settings, about
from bot.owners.patterns import PathPattern

FALLBACK_REASON = "is a fallback reviewer here"

_pattern = lru_cache(maxsize=4096)(PathPattern)


def matching(patterns: Iterable[str], paths: list[str]) -> set[str]:
    return {path for pattern in map(_pattern, patterns) for path in paths if pattern.matches(path)}


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


class Reviewers(Settings):
    """Suggested reviewers. `never` binds every other feature too."""

    max: Annotated[
        int,
        about(
            "The most names that Usher suggests, less those already asked; and the most that cc lines request.",
            ge=0,
            le=15,
        ),
    ] = 3
    notify: Annotated[
        Literal["mention", "request", "none"],
        about("`mention` in the comment, a formal review `request`, or `none` for names without a ping."),
    ] = "mention"
    never: Annotated[list[Login], ADDS_UP, about("Never named. Adds to the organisation's list.")] = []
    fallback: Annotated[list[Login], about("Asked when history and owner files offer nobody.")] = []
    always: Annotated[
        dict[Pattern, list[Login]], about("People told of every change to a path, on top of the suggested names.")
    ] = {}
    inactive_days: Annotated[
        int, about("Someone with no review, merge or merged change for this long is not suggested.", ge=1, le=36500)
    ] = 120
    codeowners: Annotated[str, about("Where the CODEOWNERS file is, if not where GitHub looks.")] = ""


class Ignore(Settings):
    """Pull requests that get nothing unprompted, and paths that count for nothing."""

    paths: Annotated[list[Pattern], about("Left out when reviewers are chosen. Patterns are as in CODEOWNERS.")] = []
    authors: Annotated[list[Login], about("Their pull requests are left alone.")] = []
    labels: Annotated[list[str], about("A pull request is left alone while it has one of these.")] = []
    title_words: Annotated[list[str], about("The same for whole words of the title, such as `RFC`.")] = []
    base_branches: Annotated[list[str], about("The same for base branches. `*` matches anything.")] = []

    def counted(self, paths: list[str]) -> list[str]:
        ignored = matching(self.paths, paths)
        return [path for path in paths if path not in ignored]

    def covers(self, author: str, title: str, labels: list[str], base_branch: str) -> bool:
        return (
            author.lower() in self.authors
            or not {label.lower() for label in labels}.isdisjoint(label.lower() for label in self.labels)
            or any(_has_word(title.lower(), word.lower()) for word in self.title_words)
            or any(fnmatchcase(base_branch, pattern) for pattern in self.base_branches if base_branch)
        )
