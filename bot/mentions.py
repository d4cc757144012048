"""Finding what a person says in their own voice in Markdown, and whom they ask for a review."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MOST_LINES, MOST_PROSE = 3000, 20_000  # of one text; what comes after is not read

_HANDLE = r"@[A-Za-z0-9][\w-]{0,38}(?:/[\w-]+)?(?![\w@-])"
MENTION = re.compile(rf"(?<![\w@/]){_HANDLE}")
_HANDLES = rf"(?<![\w@/]){_HANDLE}(?:(?:[ \t,;&]|\band\b){{1,8}}{_HANDLE}){{0,49}}"
_ASKING = re.compile(
    rf"(?<![\w.-])(?:cc\b|r\?)[ \t:]{{0,8}}({_HANDLES})"
    rf"|({_HANDLES})[ \t,:]{{1,8}}(?:(?:(?:can|could|would) you (?:please )?|please )(?:help (?:to )?)?"
    r"(?:review|take a look)|ptal)\b",
    re.IGNORECASE,
)
_HINT = re.compile(r"\bcc\b|\br\?|review|take a look|ptal", re.IGNORECASE)
_CODE = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands in for code, so that the words around it do not join up
_QUOTING_TAG = re.compile(r"<(/?)(?:code|pre|blockquote|kbd|del|s)\b", re.IGNORECASE)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 12}).enable("strikethrough").disable(["link", "image", "reference"])


@lru_cache(maxsize=128)
def spoken_lines(text: str) -> tuple[str, ...]:
    """The lines of a text without its quotes, code, struck-out words and HTML."""
    spoken = []
    hidden = 0
    for token in _tokens(text):
        if token.type in ("blockquote_open", "blockquote_close", "s_open", "s_close"):
            hidden = max(0, hidden + token.nesting)
        elif token.type in ("html_inline", "html_block"):
            hidden = max(0, hidden + sum(-1 if slash else 1 for slash in _QUOTING_TAG.findall(token.content)))
        elif token.type in ("text", "code_inline"):
            spoken.append(token.content if token.type == "text" and not hidden else _CODE)
        if token.block or token.type in ("softbreak", "hardbreak"):
            spoken.append("\n")
    return tuple(line.strip() for line in "".join(spoken).split("\n") if line.strip(f" {_CODE}"))


def _tokens(text: str) -> Iterator["Token"]:
    """Prose is slow to parse, so there is a budget for it. Code blocks, such as pasted logs, cost none of it."""
    blocks: list[Token] = []
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")[:MOST_LINES]
    _markdown().block.parse("\n".join(lines), _markdown(), {}, blocks)
    left = MOST_PROSE
    for block in blocks:
        if block.type != "inline":
            yield block
        elif (left := left - len(block.content)) >= 0:
            yield from _markdown().parseInline(block.content)[0].children or ()


def handles_in(text: str) -> list[str]:
    """Logins, and teams as org/team, without the @."""
    return [handle[1:] for handle in MENTION.findall(text)]


def may_ask_someone(text: str) -> bool:
    """A quick test that spares most texts the parsing."""
    return "@" in text and bool(_HINT.search(text))


@lru_cache(maxsize=128)
def asked_in(text: str) -> tuple[str, ...]:
    """Who is named in `cc @a @b`, `@a, please review` and `r? @a`. A team comes as org/team."""
    if not may_ask_someone(text):
        return ()
    named = (handle for line in spoken_lines(text) for ask in _ASKING.finditer(line) for handle in handles_in(ask[0]))
    return tuple({handle.lower(): handle for handle in named}.values())
