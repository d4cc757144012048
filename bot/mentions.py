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
CODE = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands in for code, so that the words around it do not join up
_HTML = re.compile(r"(<!--.*?(?:-->|\Z)|</?[A-Za-z][^<>]*>)", re.DOTALL)
_QUOTING_TAG = re.compile(r"<(/?)(pre|blockquote|script|style|code|kbd|del|s)[\s>]", re.IGNORECASE)


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 12}).enable("strikethrough").disable(["link", "image", "reference"])


@lru_cache(maxsize=128)
def spoken_lines(text: str) -> tuple[str, ...]:
    """The lines of a text without its quotes, code, struck-out words, tags and HTML comments."""
    spoken = []
    hidden = 0
    # An unclosed <S> is more likely a type parameter than a strike through all that follows.
    quoting = {"pre", "blockquote"} | {name.lower() for slash, name in _QUOTING_TAG.findall(text) if slash}
    for token in _tokens(text):
        if token.type in ("blockquote_open", "blockquote_close", "s_open", "s_close"):
            hidden = max(0, hidden + token.nesting)
        elif token.type in ("html_inline", "html_block"):
            for place, piece in enumerate(_HTML.split(token.content)):
                if not place % 2:  # text, such as the line under a pasted image
                    spoken.append(re.sub(r"`[^`]*`", CODE, piece) if not hidden else "")
                elif (tag := _QUOTING_TAG.match(piece)) and tag[2].lower() in quoting:
                    hidden = max(0, hidden + (-1 if tag[1] else 1))
        elif token.type in ("text", "code_inline"):
            spoken.append(token.content if token.type == "text" and not hidden else CODE)
        if token.block or token.type in ("softbreak", "hardbreak"):
            spoken.append("\n")
    return tuple(line.strip() for line in "".join(spoken).split("\n") if line.strip(f" {CODE}"))


def without_comments(text: str) -> str:
    """Leaves out only what Markdown takes for an HTML comment, so not a `<!--` in code."""
    text = text.replace("\r", "")
    for token in _tokens(text):
        if token.type in ("html_inline", "html_block"):
            for comment in (each for each in _HTML.findall(token.content) if each.endswith("-->")):
                text = text.replace(comment, "", 1)
    return text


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


def mentioned_in(text: str) -> set[str]:
    """Those whom GitHub has notified of it, in lower case."""
    return {handle.lower() for line in spoken_lines(text) for handle in handles_in(line)} if "@" in text else set()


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
