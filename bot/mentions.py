"""Finding what a person says in their own voice in Markdown, and whom they ask for a review."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST_TEXT = 65_536  # GitHub's own limit on a comment

HANDLE = r"@[A-Za-z0-9][\w-]{0,38}(?:/[\w-]+)?(?![\w@-])"
_HANDLES = rf"(?<![\w@/]){HANDLE}(?:(?:[ \t,;&]|\band\b){{1,8}}{HANDLE}){{0,49}}"
_ASKING = re.compile(
    rf"(?<![\w.-])(?:cc\b|r\?)[ \t:]{{0,8}}({_HANDLES})"
    rf"|({_HANDLES})[ \t,:]{{1,8}}(?:(?:(?:can|could|would) you (?:please )?|please )(?:help (?:to )?)?"
    r"(?:review|take a look)|ptal)\b",
    re.IGNORECASE,
)
_CODE = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands in for code, so that the words around it do not join up
_QUOTING_TAG = re.compile(r"<(/?)(?:code|pre|blockquote|kbd|del|s)\b", re.IGNORECASE)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 12}).enable("strikethrough")


@lru_cache(maxsize=64)
def spoken_lines(text: str) -> tuple[str, ...]:
    """The lines of a text without its quotes, code, struck-out words and HTML."""
    spoken = []
    hidden = 0
    for block in _markdown().parse(text[:LONGEST_TEXT]):
        for token in block.children or [block]:
            if token.type in ("blockquote_open", "blockquote_close", "s_open", "s_close"):
                hidden = max(0, hidden + token.nesting)
            elif token.type in ("html_inline", "html_block"):
                hidden = max(0, hidden + sum(-1 if slash else 1 for slash in _QUOTING_TAG.findall(token.content)))
            elif token.type in ("softbreak", "hardbreak"):
                spoken.append("\n")
            elif token.type in ("text", "code_inline"):
                spoken.append(token.content if token.type == "text" and not hidden else _CODE)
        spoken.append("\n")
    return tuple(line.strip() for line in "".join(spoken).split("\n") if line.strip(f" {_CODE}"))


def handles_in(text: str) -> list[str]:
    """Logins, and teams as org/team, without the @."""
    return [handle[1:] for handle in re.findall(rf"(?<![\w@/]){HANDLE}", text)]


def asked_in(text: str) -> list[str]:
    """Who is named in `cc @a @b`, `@a, please review` and `r? @a`. A team comes as org/team."""
    if "@" not in text or not _ASKING.search(text.replace("*", "")):  # most texts need no parsing
        return []
    named = (handle for line in spoken_lines(text) for ask in _ASKING.finditer(line) for handle in handles_in(ask[0]))
    return list({handle.lower(): handle for handle in named}.values())
