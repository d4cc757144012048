"""The history file: JSON Lines, gzipped or not, one merged change a line."""

import gzip
import unicodedata
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import msgspec

from bot.atomic import write_atomically
from bot.errors import BadInput
from bot.history.change import Change
from bot.history.dates import parse_time

MAX_LINE_BYTES = 32 * 1024 * 1024

_ALWAYS_WRITTEN = ("number", "title", "author", "created_at", "merged_at", "files", "reviewers", "merged_by", "labels")
_LISTS_OF_PEOPLE = ("reviewers", "approvers", "commenters", "cced")
_FIELDS = {name.replace("_", ""): name for name in Change.__struct_fields__}
_GZIP_START = b"\x1f\x8b"
_DECODER = msgspec.json.Decoder(Change)
_KEYS_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])
_Scalar = str | int | float | bool | None
_FLAT_DECODER = msgspec.json.Decoder(_Scalar | list[_Scalar] | dict[str, _Scalar])


def read_history(path: Path) -> list[Change]:
    """The file's changes, in its order. For a change that appears twice, the later line wins."""
    changes: dict[tuple[int, datetime], Change] = {}
    spellings = _Spellings()
    decode = None
    for line_number, line in _lines(path):
        try:
            decode = decode or (_decode if _has_usual_keys(line) else _decode_leniently)
            change = _normalise(decode(line), spellings)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise BadInput(f"{path}, line {line_number}: {_cause(error, line)}") from None
        changes[change.number, change.merged_at] = change
    return list(changes.values())


def encode_line(change: Change) -> bytes:
    always = {key: getattr(change, key) for key in _ALWAYS_WRITTEN}
    return msgspec.json.encode(always | msgspec.to_builtins(change)) + b"\n"


def write_history(path: Path, changes: Iterable[Change]) -> None:
    content = b"".join(map(encode_line, changes))
    write_atomically(path, gzip.compress(content, 6, mtime=0) if path.suffix.lower() == ".gz" else content)


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    line_number = 0
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_START) else file
        try:
            for line_number, line in enumerate(iter(partial(source.readline, MAX_LINE_BYTES + 1), b""), 1):
                if len(line) > MAX_LINE_BYTES and not line.endswith(b"\n"):
                    raise BadInput(f"{path}, line {line_number}: longer than {MAX_LINE_BYTES >> 20} MB")
                if line := line.removeprefix(BOM_UTF8).strip():
                    yield line_number, line
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise BadInput(f"{path}, line {line_number + 1}: the gzip data is cut short or damaged") from None


def _has_usual_keys(line: bytes) -> bool:
    return all(_field_name(key) == key for key in _KEYS_DECODER.decode(line))


@lru_cache
def _field_name(key: str) -> str:
    """The field that a key stands for: `mergedAt` and `Merged At` are `merged_at`."""
    return _FIELDS.get(key.lower().replace("_", "").replace(" ", "").replace("-", ""), key)


def _decode(line: bytes) -> Change:
    try:
        change = _DECODER.decode(line)
    except msgspec.ValidationError:
        return _decode_leniently(line)
    complete = (change.files or b'"files"' in line) and (change.reviewers or b'"reviewers"' in line)
    in_utc = change.created_at.tzinfo is change.merged_at.tzinfo is UTC
    in_utc &= all(at.tzinfo is UTC for at in change.reviewed_at.values())
    return change if complete and in_utc else _decode_leniently(line)


def _decode_leniently(line: bytes) -> Change:
    known = {key: raw for key, raw in _KEYS_DECODER.decode(line).items() if _field_name(key) in _FIELDS.values()}
    written = {key: _decode_field(key, raw) for key, raw in known.items()}
    fields = {_field_name(key): value for key, value in written.items() if value is not None}
    for key in fields.keys() & ("created_at", "merged_at"):
        fields[key] = _time(key, fields[key])
    if isinstance(times := fields.get("reviewed_at"), dict):
        fields["reviewed_at"] = {person: _time("reviewed_at", at) for person, at in times.items() if at}
    elif "reviewed_at" in fields:
        raise ValueError('reviewed_at gives a time for each reviewer, as in {"lin": "2020-03-09T20:00:00Z"}')
    if isinstance(fields.get("number"), str):
        fields["number"] = fields["number"].strip().removeprefix("#")
    for key in fields.keys() & ("title", "author", "merged_by"):
        fields[key] = _as_text(fields[key])
    for key in fields.keys() & _LISTS_OF_PEOPLE:
        if isinstance(fields[key], list):
            fields[key] = [_as_text(person) for person in fields[key] if person is not None]
        else:
            raise ValueError(f'{key} is a list of people, as in ["lin", "ada"]')
    change = msgspec.convert(fields, Change, strict=False)
    # These two keys are required, because a misspelt key would otherwise silently give an empty list.
    if missing := {"files", "reviewers"}.difference(map(_field_name, written)):
        raise ValueError(f"Object missing required field `{min(missing)}`")
    return change


def _time(key: str, written: object) -> datetime:
    try:
        return parse_time(str(written))
    except ValueError as error:
        raise ValueError(f"{key} {error}") from None


def _decode_field(key: str, raw: msgspec.Raw) -> Any:
    """Decodes a scalar, or a list or object of scalars.

    A nested value is refused before it is built, since it would take thirty times its size in memory.
    """
    try:
        return _FLAT_DECODER.decode(raw)
    except msgspec.ValidationError as error:
        raise ValueError(f"{_field_name(key)}: {error}") from None


def _as_text(value: object) -> object:
    return str(value) if type(value) is int else value


class _Spellings(dict[str, str]):
    """Maps each spelling of a person's name to the first one seen."""

    def __missing__(self, written: str) -> str:
        name = written.strip().removeprefix("@")
        self[written] = self.setdefault(unicodedata.normalize("NFC", name).lower(), name)
        return self[written]


def _normalise(change: Change, spellings: _Spellings) -> Change:
    _check_ranges(change)
    change.author = spellings[change.author or ""] or None
    change.merged_by = spellings[change.merged_by or ""] or None
    change.reviewers = _besides_the_author(change.reviewers, change.author, spellings)
    if change.approvers:
        change.approvers = _besides_the_author(change.approvers, change.author, spellings)
    times = ((spellings[person], at) for person, at in change.reviewed_at.items())
    change.reviewed_at = {person: at for person, at in times if person in change.reviewers}
    if change.commenters or change.cced or change.ids or change.addresses:
        _respell_optional_fields(change, spellings)
    return change


def _check_ranges(change: Change) -> None:
    if not 0 <= change.number < 2**63:
        raise ValueError("number is out of range")
    if not all(1970 <= at.year < 3000 for at in (change.created_at, change.merged_at, *change.reviewed_at.values())):
        raise ValueError("created_at, merged_at or reviewed_at is out of range")


def _besides_the_author(people: list[str], author: str | None, spellings: _Spellings) -> list[str]:
    """Each person once, in their first spelling, without the author and empty names."""
    distinct = dict.fromkeys(map(spellings.__getitem__, people))
    return [person for person in distinct if person and person != author]


def _respell_optional_fields(change: Change, spellings: _Spellings) -> None:
    change.commenters = [spellings[person] for person in change.commenters]
    change.cced = [spellings[person] for person in change.cced]
    change.ids = {spellings[person]: account for person, account in change.ids.items()}
    change.addresses = {spellings[person]: mailbox for person, mailbox in change.addresses.items()}


def _cause(error: Exception, line: bytes) -> str:
    if isinstance(error, RecursionError):
        return "nested too deeply"
    if isinstance(error, UnicodeError) or b"\0" in line:
        return "not UTF-8 text; save the file as UTF-8"
    if line == b"{" or not line.startswith(b"{"):
        return "expected one whole JSON object a line (`jq -c '.[]'` makes that of an array)"
    return str(error)
