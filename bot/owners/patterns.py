"""Path patterns by GitHub's CODEOWNERS rules, and regular expressions. RE2 matches both without backtracking."""

import re
from collections.abc import Iterator
from functools import cached_property

import re2

MAX_PATTERN_LENGTH = 1000

_BRACES = re.compile(r"(?<!\\)\{([^{},]*,[^{}]*)\}")
_TOKEN = re.compile(r"\\.|\*+|.", re.DOTALL)


class Regex:
    """A compiled RE2 expression. Raises ValueError if it is invalid or too large."""

    def __init__(self, expression: str) -> None:
        options = re2.Options()
        options.log_errors, options.never_capture, options.dot_nl, options.max_mem = False, True, True, 1 << 19
        try:
            self._compiled = re2.compile(_utf8(expression), options)
        except re2.error:
            raise ValueError("not a regular expression that RE2 accepts, or too large a one") from None
        self.size: int = self._compiled.programsize

    def occurs_in(self, text: str) -> bool:
        return self._compiled.search(_utf8(text)) is not None


class PathPattern:
    """A path pattern as in .gitignore, but `docs/*` covers one level only, and `!` and `[ ]` are ordinary characters.

    A pattern that is empty, or longer than MAX_PATTERN_LENGTH, matches nothing.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def matches(self, path: str) -> bool:
        return 0 < len(self.text) <= MAX_PATTERN_LENGTH and self.regex.occurs_in(path)

    @cached_property
    def regex(self) -> Regex:
        *folders, last = from_root(self.text).split("/")
        start = "".join("(?:[^/]+/)*" if folder == "**" else f"{_translate(folder)}/" for folder in folders)
        if self.text.endswith("/"):
            return Regex(f"^{start}{_translate(last)}/")
        return Regex(f"^{start}{_translate(last)}" + ("$" if last == "*" else "(?:/|$)"))


def alternatives(pattern: str) -> Iterator[str]:
    """The patterns that one with braces stands for: `*.{c,h}` gives `*.c` and `*.h`. CODEOWNERS has no such form."""
    if braces := _BRACES.search(pattern):
        for choice in braces[1].split(","):
            yield from alternatives(pattern[: braces.start()] + choice.strip() + pattern[braces.end() :])
    else:
        yield pattern


def from_root(pattern: str) -> str:
    """The pattern relative to the root. Unless a slash comes before its end, it can start in any folder."""
    pattern = pattern.removesuffix("/")
    return pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"


def _translate(segment: str) -> str:
    wildcards = {"*": "[^/]*", "?": "[^/]"}
    return "".join(
        wildcards.get(token[0]) or re2.escape(_utf8(token[-1])).decode() for token in _TOKEN.findall(segment)
    )


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
