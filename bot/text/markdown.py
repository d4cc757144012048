"""Parsing Markdown within size limits, and finding its code and HTML comments."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MOST_LINES, MOST_PROSE = 3000, 20_000  # of one text; what comes after is not read

HTML = re.compile(r"(<!--.*?(?:-->|\Z)|</?[A-Za-z][^<>]*>)", re.DOTALL)
HTML_TOKENS = ("html_inline", "html_block")
_CODE_TOKENS = ("fence", "code_block", "code_inline")
_CODE_TAG = re.compile(r"<(/?)(?:pre|code)[\s>]", re.IGNORECASE)
_MARK = "\U0010fffc"  # a private-use character, which means nothing in Markdown


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 12}).enable("strikethrough")


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")[:MOST_LINES]


def code_lines(lines: list[str]) -> set[int]:
    """The numbers of the lines in fenced code blocks."""
    blocks: list[Token] = []
    if "```" in (text := "\n".join(lines)) or "~~~" in text:
        _parser().block.parse(text, _parser(), {}, blocks)
    return {number for block in blocks if block.type == "fence" and block.map for number in range(*block.map)}


def tokens(lines: list[str]) -> Iterator["Token"]:
    """Block and inline tokens in order. Inline parsing is slow, so it stops after MOST_PROSE characters."""
    blocks: list[Token] = []
    definitions: dict[str, object] = {}
    _parser().block.parse("\n".join(lines), _parser(), definitions, blocks)
    left = MOST_PROSE
    for block in blocks:
        if block.type != "inline":
            yield block
        elif (left := left - len(block.content)) >= 0:
            yield from _parser().parseInline(block.content, definitions)[0].children or ()


def without_comments(text: str) -> str:
    """Removes HTML comments. A `<!--` in code is kept."""
    text = text.replace("\r", "")
    for token in tokens(lines_of(text)):
        if token.type in HTML_TOKENS:
            for comment in (each for each in HTML.findall(token.content) if each.endswith("-->")):
                text = text.replace(comment, "", 1)
    return text


def in_code(text: str, positions: list[int]) -> set[int]:
    """Which of these ascending positions are in code. The parser gives no positions, so markers are inserted."""
    text = text.replace(_MARK, " ")
    pieces = (text[start:end] for start, end in zip([0, *positions], [*positions, None], strict=True))
    marked = next(pieces) + "".join(f"{_MARK}{at}{_MARK}{piece}" for at, piece in zip(positions, pieces, strict=True))
    code, open_tags = [], 0
    for token in tokens(lines_of(marked)):
        for piece in HTML.split(token.content) if token.type in HTML_TOKENS else [token.content]:
            if token.type in HTML_TOKENS and (tag := _CODE_TAG.match(piece)):
                open_tags = max(0, open_tags + (-1 if tag[1] else 1))
            elif open_tags or token.type in _CODE_TOKENS:
                code.append(piece)
    return {int(at) for at in re.findall(rf"{_MARK}(\d+){_MARK}", " ".join(code))}
