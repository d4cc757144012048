"""The hidden line in which the Action keeps data in a comment, and which shows that the comment is Usher's.

Every workflow comments under one login, so another could be made to echo a stranger's text. A seal therefore names
its own comment's id, which nobody knows until that comment exists: Usher posts first, and seals by an edit.
"""

import base64
import re
import zlib
from typing import NamedTuple, TypeVar

import msgspec

from bot.github.nodes import Comment
from bot.text.sticky import MARKER

T = TypeVar("T")

SEAL = re.compile(r"<!--usher-seal:1:(\d{1,19}):(\d{1,19}):([\w+/=]*)-->", re.ASCII)
# A seal holds this in place of data once the App keeps the thread's state.
TAKEN_OVER = "app"
_MOST_BYTES = 2_000_000
_AT_THE_START = re.compile(rf"(?:{re.escape(MARKER)}\s*)?{SEAL.pattern}")


class Seal(NamedTuple):
    number: int  # of the thread
    comment_id: int = 0  # 0 until the comment is sealed
    data: str = ""


def sealed(body: str, seal: Seal) -> str:
    line, body = f"<!--usher-seal:1:{seal.number}:{seal.comment_id}:{seal.data}-->", without_seal(body)
    if body.startswith(MARKER):
        return f"{MARKER}\n{line}\n\n{body.removeprefix(MARKER).lstrip()}"
    return f"{line}\n\n{body}"


def without_seal(body: str) -> str:
    return SEAL.sub("", body).strip()


def claimed_seal(comment: Comment, number: int) -> Seal | None:
    """Returns the comment's seal, if that names this thread and either this comment or no comment yet.

    This proves nothing by itself, since anyone can write a seal in their own comment. `Trust` checks the author.
    """
    # A seal must come first, since another workflow that echoes a stranger's text puts its own words before it. Only a
    # maintainer's edit can put words before a real seal.
    is_edited_by_hand = comment.editor and comment.editor.is_person
    found = SEAL.search(comment.body) if is_edited_by_hand else _AT_THE_START.match(comment.body)
    seal = Seal(int(found[1]), int(found[2]), found[3]) if found else None
    return seal if seal == Seal(number) or (seal and seal[:2] == (number, comment.id)) else None


def encode(value: object) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(value), 9)).decode()


def decode(seal: Seal | None, kind: type[T]) -> T | None:
    """Decodes a seal's data as `kind`. Returns None if there is no data of that kind, or if it is damaged."""
    try:
        packed = base64.b64decode(seal.data if seal else "")
        return msgspec.json.decode(zlib.decompressobj().decompress(packed, _MOST_BYTES), type=kind)
    except (ValueError, zlib.error, msgspec.DecodeError):
        return None
