"""The hidden line in which the Action keeps data in a comment, and which shows that the comment is Usher's.

Every workflow comments under one login, so another could be made to echo a stranger's text. A seal therefore names
its own comment's id, which nobody knows until that comment exists: Usher posts first, and seals by an edit.
"""

import base64
import re
import zlib
from typing import NamedTuple, TypeVar

import msgspec

from bot.dispatch import sticky
from bot.github.nodes import Comment

T = TypeVar("T")

TAKEN_OVER = "app"  # in place of data, once the App keeps this thread's state
_MOST_BYTES = 2_000_000
_AT_THE_START = re.compile(rf"(?:{re.escape(sticky.MARKER)}\s*)?{sticky.SEAL.pattern}")


class Seal(NamedTuple):
    number: int  # of the thread
    comment_id: int = 0  # 0 until the comment is sealed
    data: str = ""


def sealed(body: str, seal: Seal) -> str:
    line, body = f"<!--usher-seal:1:{seal.number}:{seal.comment_id}:{seal.data}-->", sticky.SEAL.sub("", body).strip()
    if body.startswith(sticky.MARKER):
        return f"{sticky.MARKER}\n{line}\n\n{body.removeprefix(sticky.MARKER).lstrip()}"
    return f"{line}\n\n{body}"


def seal_of(comment: Comment, number: int) -> Seal | None:
    """The comment's seal, if it holds. Anyone can seal their own comment, so it must be a bot's or our token's."""
    seal = _written_seal(comment, number)
    is_trusted = comment.viewer_did_author or (comment.author and comment.author.type == "Bot")
    return seal if seal and is_trusted and seal.comment_id == comment.id else None


def is_unsealed(comment: Comment, number: int) -> bool:
    """Whether it may be ours, from a run that has not sealed it. Nothing that it says can be believed."""
    return comment.viewer_did_author and _written_seal(comment, number) == Seal(number)


def encode(value: object) -> str:
    return base64.b64encode(zlib.compress(msgspec.json.encode(value), 9)).decode()


def decode(seal: Seal | None, kind: type[T]) -> T | None:
    """None if there is no such data, or it is damaged."""
    try:
        packed = base64.b64decode(seal.data if seal else "")
        return msgspec.json.decode(zlib.decompressobj().decompress(packed, _MOST_BYTES), type=kind)
    except (ValueError, zlib.error, msgspec.DecodeError):
        return None


def _written_seal(comment: Comment, number: int) -> Seal | None:
    """An echo comes after its workflow's own words. Only a maintainer's edit puts words before a real seal."""
    is_edited_by_hand = comment.editor and comment.editor.is_person
    found = sticky.SEAL.search(comment.body) if is_edited_by_hand else _AT_THE_START.match(comment.body)
    return Seal(number, int(found[2]), found[3]) if found and int(found[1]) == number else None
