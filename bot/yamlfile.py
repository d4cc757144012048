"""YAML from people's repositories: only mappings, lists, text and null, within limits.

Scalars stay text, since 007 and `no` are logins. Errors quote nothing, since the file may be private.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from bot.errors import BadInput

MAX_CHARACTERS = 500_000
MAX_VALUES = 50_000
MAX_DEPTH = 20

KeyPath = tuple[str | int, ...]

_NULLS = ("", "~", "null", "Null", "NULL")
# YAML forbids a bare @name, but people type it. A private-use character stands in while the text is parsed.
_AT = "\U0010fffd"
# Text that was copied from a web page can have no-break spaces where YAML needs real spaces.
_WHERE_A_SPACE_IS_SYNTAX = re.compile("^[ \xa0-]+|[:,]\xa0", re.MULTILINE)
_TOO_DEEP = f"nested too deeply; the limit is {MAX_DEPTH} levels"
_QUOTE_IT = "put quotes around a value that starts with *, !, &, %, ` or {, or that holds a colon"


def load_yaml(text: str, name: str) -> Any:
    """The file's content, or None if it holds only comments."""
    return YamlFile(text, name).content


def _advice(line: str) -> str:
    if line.startswith("```"):
        return "remove the lines of backticks, which are Markdown's"
    return "indent with spaces, not tabs" if "\t" in line else f"check the indentation, and {_QUOTE_IT}"


class YamlFile:
    def __init__(self, text: str, name: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise BadInput(f"{name}: too large; the limit is {MAX_CHARACTERS:,} characters")
        self._name = name
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0
        text = text.removeprefix("\ufeff")
        if "\xa0" in text:
            text = _WHERE_A_SPACE_IS_SYNTAX.sub(lambda found: found[0].replace("\xa0", " "), text)
        source = text.replace("@", _AT).encode(errors="replace")
        events: Iterator[Any] = yaml.parse(source, yaml.CBaseLoader)
        try:
            self.content = self._document(events)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark if error.context != "while scanning a simple key" else error.context_mark
            line = min(mark.line + 1 if mark else 1, len(text.rstrip().split("\n")))
            if error.problem == "exceeded maximum nesting depth":  # the C parser looks ahead, and has its own limit
                raise self._error(line, _TOO_DEEP) from None
            advice = _advice(text.split("\n")[line - 1])
            # The C parser's messages are fixed phrases, with none of the file in them.
            raise self._error(line, f"not valid YAML ({error.problem}); {advice}") from None
        except yaml.reader.ReaderError as error:
            raise self._error(
                source.count(b"\n", 0, error.position) + 1, "a control character; save as UTF-8"
            ) from None

    def line(self, path: Sequence[str | int]) -> int:
        """The line number of the key path, or else of its nearest parent."""
        parents = (tuple(path[:length]) for length in range(len(path), 0, -1))
        return next((self._lines[parent] for parent in parents if parent in self._lines), 1)

    def _document(self, events: Iterator[Any]) -> Any:
        content = None
        for event in events:
            if (
                isinstance(event, yaml.DocumentStartEvent)
                and (value := self._node(next(events), events, ())) is not None
            ):
                if content is not None:
                    raise self._error(_line(event), "a second document; remove the --- line")
                content = value
        return content

    def _node(self, event: Any, events: Iterator[Any], path: KeyPath) -> Any:
        self._lines.setdefault(path, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(_line(event), f"an alias with no anchor before it; {_QUOTE_IT}")
            value, values, characters, height = self._anchors[str(event.anchor)]
            self._count(event, values, characters, len(path) + height)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(_line(event), f"YAML tags are not supported; {_QUOTE_IT}")
        values, characters, deepest, self._deepest = self._values, self._characters, self._deepest, 0
        self._count(event, 1, len(getattr(event, "value", "")), len(path))
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.value in _NULLS and not (event.style or event.tag) else event.value.replace(_AT, "@")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._node(item, events, (*path, index)) for index, item in enumerate(_children(events))]
        else:
            value = self._mapping(events, path)
        if event.anchor:
            size = self._values - values, self._characters - characters, self._deepest - len(path)
            self._anchors[event.anchor] = (value, *size)
        self._deepest = max(deepest, self._deepest)
        return value

    def _mapping(self, events: Iterator[Any], path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in _children(events):
            if not isinstance(event, yaml.ScalarEvent) or event.tag:
                raise self._error(_line(event), f"a key must be plain text; {_QUOTE_IT}")
            key = event.value.replace(_AT, "@")
            if key in mapping:
                raise self._error(_line(event), f"this key is already set on line {self._lines[*path, key]}")
            self._count(event, 1, len(key), len(path))
            self._lines[*path, key] = _line(event)
            mapping[key] = self._node(next(events), events, (*path, key))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._error(self._lines[*path, "<<"], "only mappings can be merged with <<")
            mapping.update({key: value for key, value in defaults.items() if key not in mapping})
        return mapping

    def _count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(_line(event), _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            cause = "aliases expand too far" if isinstance(event, yaml.AliasEvent) else "too large"
            raise self._error(
                _line(event), f"{cause}; the limit is {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            )

    def _error(self, line: int, cause: str) -> BadInput:
        return BadInput(f"{self._name}, line {line}: {cause}")


def _children(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
