"""The history file: JSON Lines, gzipped or not, one merged change a line."""

import gzip
from collections.abc import Iterable
from pathlib import Path

import msgspec

from bot.errors import BadInput
from bot.history.change import Change

_ALWAYS_WRITTEN = ("number", "title", "author", "created_at", "merged_at", "files", "reviewers", "merged_by", "labels")


def read_history(path: Path) -> list[Change]:
    decoder = msgspec.json.Decoder(Change)
    changes = []
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
        for place, line in enumerate(lines, 1):
            try:
                if line.strip():
                    changes.append(decoder.decode(line))
            except msgspec.DecodeError as error:
                raise BadInput(f"{path}, line {place}: {error}") from None
    return changes


def encode_line(change: Change) -> bytes:
    always = {key: getattr(change, key) for key in _ALWAYS_WRITTEN}
    return msgspec.json.encode(always | msgspec.to_builtins(change)) + b"\n"


def write_history(path: Path, changes: Iterable[Change]) -> None:
    content = b"".join(map(encode_line, changes))
    path.write_bytes(gzip.compress(content, mtime=0) if path.suffix == ".gz" else content)
