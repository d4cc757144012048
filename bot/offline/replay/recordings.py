"""Reading recordings: bare payloads, deliveries as GitHub's API returns them, and payloads with recorded facts."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from bot.errors import BadInput
from bot.github.nodes import Account
from bot.offline.github.model import BranchRule

MAX_FILE_BYTES = 500_000_000
MAX_ENTRIES = 500_000  # in a file

# A bare payload is taken to be the first event in this list for which it has all the keys.
_EVENT_KEYS = (
    ("ping", "zen"),
    ("pull_request_review", "review pull_request"),
    ("pull_request_review_comment", "comment pull_request"),
    ("pull_request_review_thread", "thread pull_request"),
    ("issue_comment", "comment issue"),
    ("pull_request", "pull_request"),
    ("issues", "issue"),
    ("check_run", "check_run"),
    ("check_suite", "check_suite"),
    ("workflow_run", "workflow_run"),
    ("workflow_job", "workflow_job"),
    ("status", "sha state"),
    ("push", "ref commits"),
    ("installation_repositories", "installation repositories_added"),
    ("installation_repositories", "installation repositories_removed"),
)
_IN_ANY_PAYLOAD = {"action", "sender", "organization", "enterprise", "installation", "changes", "requester"}


class RecordedReview(msgspec.Struct):
    id: int = 0
    body: str | None = None
    user: Account | None = None
    state: str = "commented"
    commit_id: str | None = None
    submitted_at: datetime | None = None


class Entry(msgspec.Struct, kw_only=True):
    """One delivery in a recording, with facts about the repository. A fact is None if it was not recorded.

    This is the recording format, so keys may be added, with defaults, but not renamed.
    """

    event: str
    payload: dict[str, Any]
    guid: str | None = None
    files: list[str] | None = None
    checkout: dict[str, str] | None = None
    organisation_config: str | None = None
    collaborators: list[Account] | None = None
    writers: list[str] = []
    base_rule: BranchRule | None = None
    head: str | None = None
    other_pulls: list[int] | None = None
    reviews: list[RecordedReview] | None = None


_KEYS = set(Entry.__struct_fields__)


class Recorded(msgspec.Struct):
    entry: Entry
    file: Path
    place: str


def read_recordings(paths: list[Path], event: str | None = None) -> list[Recorded]:
    """Reads recordings in the order given, and a folder's files by name. `event` is for bare payloads."""
    found: list[Recorded] = []
    for path in paths:
        files = sorted(filter(_is_recording, path.rglob("*"))) if path.is_dir() else [path]
        before = len(found)
        for file in files:
            found += _read_file(file, event)
        if len(found) == before:
            raise BadInput(f"{path}: holds no deliveries; a recording is a .json or .jsonl file, or a folder of them")
    return found


def _is_recording(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl") and path.is_file() and not path.name.startswith(".")


def _read_file(file: Path, event: str | None) -> list[Recorded]:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise BadInput(f"{file}: too large; the limit is {MAX_FILE_BYTES // 10**6} MB a file")
    found: list[Recorded] = []
    with suppress(MemoryError):  # JSON can take many times its size
        for line, text in _documents(file):
            _read_document(file, line, text, event, found)
        return found
    found.clear()
    raise BadInput(f"{file}: does not fit in memory; replay fewer or smaller deliveries at a time")


def _documents(file: Path) -> Iterator[tuple[int | None, bytes]]:
    """Each line of a .jsonl file with its number, or else the whole file. Blank ones are left out."""
    offset = 0
    with file.open("rb") as stream:
        texts = enumerate(stream, 1) if file.suffix.lower() == ".jsonl" else [(None, file.read_bytes())]
        for line, text in texts:
            try:
                is_blank = not text or _is_blank(text)
            except UnicodeDecodeError as error:
                raise BadInput(f"{file}, byte {offset + error.start}: not UTF-8 text") from None
            if not is_blank:
                yield line, text if offset else text.removeprefix(BOM_UTF8)
            offset += len(text)


def _is_blank(text: bytes) -> bool:
    """Whether the text is only whitespace. Raises UnicodeDecodeError. ASCII is not decoded, to save memory."""
    return text.isspace() if text.isascii() else not text.decode().removeprefix("\ufeff").strip()


def _read_document(file: Path, line: int | None, text: bytes, event: str | None, found: list[Recorded]) -> None:
    """Adds the entry, or the list of entries, in a JSON document to `found`.

    Each entry is checked as it is decoded, so reading stops at the first bad entry.
    """
    place = f"{file}, line {line}" if line else str(file)
    before = len(found)

    def keep(kind: type, item: Any) -> object:
        if len(found) == MAX_ENTRIES:
            raise BadInput(f"{file}: too large; the limit is {MAX_ENTRIES:,} deliveries a file")
        own_place = f"{place}, entry {len(found) - before + 1}" if is_list else place
        found.append(Recorded(_entry(item, event, own_place), file, own_place))
        return kind()

    is_list = bool(re.match(rb"\s*\[", text))
    try:
        msgspec.json.decode(text, type=list[_Item] if is_list else _Item, dec_hook=keep)
    except RecursionError:
        raise BadInput(f"{place}: nested too deeply") from None
    except msgspec.DecodeError as error:
        if line and text.strip() in (b"[", b"{"):
            raise BadInput(f"{place}: this JSON goes on over several lines, so name the file .json") from None
        if not line and (offset := re.search(r"\(byte (\d+)\)", str(error))):
            place += f", line {text.count(10, 0, int(offset[1])) + 1}"
        raise BadInput(f"{place}: {error}") from None


class _Item:
    """A type that msgspec does not know, which makes it pass each value to `dec_hook` as soon as it is decoded."""


def _entry(item: Any, event: str | None, place: str) -> Entry:
    if not isinstance(item, dict):
        raise BadInput(f"{place}: expected a JSON object")
    if isinstance(item.get("request"), dict):
        item = item | {"payload": item["request"].get("payload")}
    elif "guid" in item and "payload" not in item:
        raise BadInput(f"{place}: a summary with no payload; fetch the whole delivery by its id")
    elif "payload" not in item:
        item = {"payload": item}
    else:
        for key in item.keys() - _KEYS:
            if nearest := get_close_matches(key.lower()[:40], _KEYS, 1, 0.8):
                raise BadInput(f"{place}: unknown key {key[:40]!r}; did you mean {nearest[0]!r}?")
    name = item.get("event") or event or (_event_of(item["payload"]) if isinstance(item["payload"], dict) else "")
    if name is None:
        raise BadInput(f"{place}: this is not shaped like any event that Usher knows; name it with --event")
    try:
        entry = msgspec.convert(item | {"event": name}, Entry, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"{place}: {error}") from None
    entry.event = entry.event.strip().lower().partition(".")[0]
    return entry


def _event_of(payload: dict[str, Any]) -> str | None:
    for event, keys in _EVENT_KEYS:
        if payload.keys() >= set(keys.split()):
            return event
    rest = payload.keys() - _IN_ANY_PAYLOAD
    if "action" in payload and rest == {"repository"}:
        return "repository"
    return "installation" if "installation" in payload and rest <= {"repositories"} else None
