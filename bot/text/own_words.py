"""Extracting what a person wrote: their text without quotes, code, hidden parts, quoted mail and signatures."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from bot.text.mailed import without_old_mail
from bot.text.markdown import HTML, HTML_TOKENS, code_lines, lines_of, tokens

if TYPE_CHECKING:
    from markdown_it.token import Token

GAP = "\N{OBJECT REPLACEMENT CHARACTER}"  # stands for what was left out, so that the words around it do not join up

_TAG = re.compile(r"<(/?)([a-z][a-z0-9]*)[\s/>]", re.IGNORECASE)
_HIDING_TAGS = {"pre", "blockquote", "script", "style", "code", "kbd", "samp", "tt", "q", "del", "s", "strike", "a"}
_NESTING_TAGS = {"li", "td", "th", "details", "h1", "h2", "h3", "h4", "h5", "h6"}
_HIDING_TOKENS = ("blockquote", "s", "link")
_NESTING_TOKENS = ("list_item", "heading")
_WORD_END = re.compile(r"[@\w-]")


class Markup(IntEnum):
    NONE = 0
    STYLED = 1  # with emphasis or tags
    NESTED = 2  # in a list, a heading, a table or a folded part


class Line(NamedTuple):
    text: str
    markup: Markup


class OwnWords(NamedTuple):
    lines: tuple[Line, ...]
    # The links' addresses. A link's text is left out of `lines`, since GitHub finds no mention in it.
    links: tuple[str, ...]
    is_mailed: bool


@lru_cache(maxsize=128)
def own_words(text: str, *, is_description: bool = False) -> OwnWords:
    """The author's own lines and links. Quoted mail is removed from comments, but not from descriptions."""
    lines, is_mailed = lines_of(text), False
    if not is_description:
        lines, is_mailed = without_old_mail(lines, code_lines(lines))
    reader = _Reader({name.lower() for slash, name in _TAG.findall(text) if slash})
    for token in tokens(lines):
        reader.read(token)
    reader.end_line()
    return OwnWords(tuple(reader.lines), tuple(reader.links), is_mailed)


class _Reader:
    def __init__(self, closed_tags: set[str]) -> None:
        self.lines: list[Line] = []
        self.links: list[str] = []
        # Most tags hide text only if they are closed somewhere. An unclosed <S> is more likely a type parameter than a
        # strike through all that follows.
        self._hiding_tags = _HIDING_TAGS & closed_tags | {"pre", "blockquote"}
        self._pieces: list[str] = []
        self._markup = Markup.NONE
        self._hidden = self._hidden_by_tags = self._nested = self._nested_by_tags = self._styled = 0

    def read(self, token: "Token") -> None:
        kind = token.type.rpartition("_")[0]
        if token.type == "link_open" and not (self._hidden or self._hidden_by_tags):
            self.links.append(str(token.attrs["href"]))
        if kind in _HIDING_TOKENS:
            self._hidden += token.nesting
        elif kind in _NESTING_TOKENS:
            self._nested += token.nesting
        elif kind in ("em", "strong"):
            self._styled += token.nesting
        elif token.type in HTML_TOKENS:
            self._read_html(token.content)
        elif token.type == "text":
            self._add(token.content)
        elif token.type in ("code_inline", "image"):
            self._add(GAP)
        if token.block or token.type in ("softbreak", "hardbreak"):
            self.end_line()

    def end_line(self) -> None:
        text = "".join(self._pieces).strip()
        if text.strip(f" {GAP}") and not text.startswith("[^"):  # a footnote shows only if something points to it
            self.lines.append(Line(text, self._markup))
        self._pieces, self._markup = [], Markup.NONE

    def _read_html(self, html: str) -> None:
        for place, piece in enumerate(HTML.split(html)):
            if not place % 2:  # text, such as the line under a pasted image
                for number, line in enumerate(re.sub(r"`[^`]*`", GAP, piece).split("\n")):
                    if number:
                        self.end_line()
                    self._add(line)
            elif tag := _TAG.match(piece):
                self._markup, name, step = max(self._markup, Markup.STYLED), tag[2].lower(), -1 if tag[1] else 1
                self._hidden_by_tags = max(0, self._hidden_by_tags + step * (name in self._hiding_tags))
                self._nested_by_tags = max(0, self._nested_by_tags + step * (name in _NESTING_TAGS))

    def _add(self, text: str) -> None:
        if not text:
            return
        if self._nested or self._nested_by_tags:
            self._markup = Markup.NESTED
        elif self._styled:
            self._markup = max(self._markup, Markup.STYLED)
        # GitHub looks for mentions in each run of text alone, so `@<b></b>ada` mentions nobody.
        is_split_word = self._pieces and _WORD_END.match(self._pieces[-1][-1]) and text[0].isalnum()
        self._pieces.append(GAP if self._hidden or self._hidden_by_tags else GAP + text if is_split_word else text)
