"""Checking what people wrote against the settings that are declared."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache
from itertools import chain, islice
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Struct

from bot.config.fields import ADDS_UP, Label, LabelOrOff, Login, Pattern, Person
from bot.history.accounts import is_login
from bot.owners.patterns import alternatives
from bot.switches import switch_in
from bot.yamlfile import KeyPath

IS_ON = "(on)"
LONGEST_LIST = 1000
LONGEST_TEXT, LONGEST_LABEL = 4000, 50
# Patterns have tighter limits, since each pattern is tried on every path.
MOST_PATTERNS, LONGEST_PATTERN = 200, 200
_TEAM = re.compile(r"[\w-]{1,39}/[\w-][\w.-]{0,99}", re.ASCII)


class Mistake(Exception):
    """An error in a config. `cause` holds none of the file's own words, so it is safe to show anywhere."""

    def __init__(self, path: KeyPath, cause: str) -> None:
        self.path = path
        self.cause = cause


class _AddsUp(list[Any]):
    pass


@cache
def fields_of(kind: type[Struct]) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def clean_sections(written: Any, sections: Mapping[str, type[Struct]]) -> dict[str, Any]:
    """The checked values of each section, with IS_ON added, since a section can also be just switched on or off."""
    cleaned = {}
    for key, (path, value) in _known_keys(written, list(sections), ()).items():
        switch = switch_in(value)
        cleaned[key] = _clean(value if switch is None else None, sections[key], path) | {IS_ON: switch is not False}
    return cleaned


def layered(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        # The keys that are only in `under` come first, since the last matching pool wins.
        kept = {key: value for key, value in under.items() if key not in over}
        return kept | {key: layered(under.get(key), value) for key, value in over.items()}
    if isinstance(over, _AddsUp):
        return [*(under or ()), *over]
    return over


def _known_keys(written: Any, known: list[str], path: KeyPath) -> dict[str, tuple[KeyPath, Any]]:
    found = {}
    for key, value in _mapping(written, path).items():
        tidy = key.strip().lower().replace("-", "_")
        if tidy in found:
            raise Mistake((*path, key), f"`{tidy}` is set twice")
        if tidy not in known:
            nearest = get_close_matches(tidy[:60], known, 1, 0.5)
            advice = f"did you mean `{nearest[0]}`?" if nearest else f"the keys here are `{'`, `'.join(known)}`"
            raise Mistake((*path, key), f"unknown key; {advice}" if known else "unknown key; this section has none")
        found[tidy] = ((*path, key), value)
    return found


def _mapping(written: Any, path: KeyPath) -> dict[str, Any]:
    if not isinstance(written, dict | None):
        raise Mistake(path, "expected lines of `key: value`")
    return written or {}


def _clean(written: Any, kind: Any, path: KeyPath) -> Any:
    base, *notes = get_args(kind) if get_origin(kind) is Annotated else (kind,)
    if get_origin(base) is list:
        [item] = get_args(base)
        items = written if isinstance(written, list) else [written]
        if item in (Login, Person):  # "ada, lin" and "@ada @lin" are lists too
            items = [
                word for each in items for word in (re.split(r"[,\s]+", each) if isinstance(each, str) else [each])
            ]
        _check_length(items, item, path)
        cleaned = [_clean(each, item, (*path, index)) for index, each in enumerate(items) if each]
        return _AddsUp(cleaned) if ADDS_UP in notes else cleaned
    if get_origin(base) is dict:
        name, item = get_args(base)
        _check_length(entries := _mapping(written, path), name, path)
        return {_clean(key, name, (*path, key)): _clean(value, item, (*path, key)) for key, value in entries.items()}
    if isinstance(base, type) and issubclass(base, Struct):
        fields = fields_of(base)
        found = _known_keys(written, list(fields), path)
        return {key: _clean(value, fields[key], place) for key, (place, value) in found.items()}
    if isinstance(written, list | dict):
        raise Mistake(path, "expected a single value; put quotes around text that starts with { or [")
    return _scalar((written or "").strip(), kind, base, path)


def _check_length(entries: Collection[Any], item: Any, path: KeyPath) -> None:
    if len(entries) > (most := MOST_PATTERNS if item is Pattern else LONGEST_LIST):
        raise Mistake(path, f"more than {most} entries")
    patterns = (each for each in entries if item is Pattern and isinstance(each, str) and len(each) <= LONGEST_PATTERN)
    if any(True for _ in islice(chain.from_iterable(map(alternatives, patterns)), most, None)):
        raise Mistake(path, f"more than {most} patterns, once each choice in braces is counted")


def _scalar(text: str, kind: Any, base: Any, path: KeyPath) -> Any:
    """One checked value. `kind` is the setting's declared type, and `base` is that type without its annotations."""
    if kind is Pattern and (text.startswith("!") or not 0 < len(text) <= LONGEST_PATTERN):
        raise Mistake(path, f"expected a path pattern of up to {LONGEST_PATTERN} characters, with no leading `!`")
    if kind is Label and not _is_a_label(text):
        raise Mistake(path, f"expected a label of 1 to {LONGEST_LABEL} characters")
    if get_args(LabelOrOff)[1] in get_args(kind):
        return _label_or_off(text, path)
    if kind in (Login, Person):
        return _login(text, path, may_be_a_team=kind is Person)
    if get_origin(base) is Literal:
        return _choice(text, get_args(base), path)
    if base is bool:
        if (switch := switch_in(text)) is None:
            raise Mistake(path, "expected `true` or `false`")
        return switch
    if base is str:
        if len(text) > LONGEST_TEXT:
            raise Mistake(path, f"longer than {LONGEST_TEXT} characters")
        return text
    return _number(text, kind, base, path)


def _is_a_label(text: str) -> bool:
    return 0 < len(text) <= LONGEST_LABEL and bool(text.strip("."))


def _label_or_off(text: str, path: KeyPath) -> str:
    """The label, or an empty string for `off`."""
    if not _is_a_label(text) or switch_in(text):
        raise Mistake(path, f"expected a label of 1 to {LONGEST_LABEL} characters, or `off`")
    return "" if switch_in(text) is False else text


def _login(text: str, path: KeyPath, *, may_be_a_team: bool) -> str:
    login = text.removeprefix("@")
    if not (is_login(login) or (may_be_a_team and _TEAM.fullmatch(login))):
        raise Mistake(path, "expected a GitHub login" + (", or a team as org/name" if may_be_a_team else ""))
    return login.lower()


def _choice(text: str, choices: tuple[str, ...], path: KeyPath) -> str:
    choice = text.lower().replace("_", "-").replace(" ", "-")
    if choice not in choices:
        raise Mistake(path, f"expected one of `{'`, `'.join(choices)}`")
    return choice


def _number(text: str, kind: Any, base: Any, path: KeyPath) -> Any:
    try:
        return msgspec.convert(text.removeprefix("#"), kind, strict=False)
    except msgspec.ValidationError:
        limits: Any = msgspec.inspect.type_info(kind).type  # type: ignore[attr-defined]
        number = "a whole number" if base is int else "a number"
        raise Mistake(path, f"expected {number} from {limits.ge} to {limits.le}") from None
