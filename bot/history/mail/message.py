"""One mail, decoded: the few headers that matter, its text and its attached patches."""

import bz2
import email
import quopri
import re
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import cast

import msgspec

from bot.history.mail.mbox import MAX_MESSAGE_BYTES

# For speed, only these headers are read, and plain text bypasses the email package's parser.
_WANTED_HEADER = re.compile(
    r"\n(from|to|cc|subject|date|received|message-id|in-reply-to|references|reply-to|x-original-from"
    r"|x-original-sender|auto-submitted|content-type|content-transfer-encoding):(.*(?:\n[ \t].*)*+)",
    re.IGNORECASE,
)
_MESSAGE_ID = re.compile(r"<([^<>]+)>")
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?: ?=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.IGNORECASE)
_LONGEST_HEADER = 10_000
_MOST_PARTS = 10_000
_GZIP_START, _BZIP_START = b"\x1f\x8b", b"BZh"


class Mail(msgspec.Struct, kw_only=True):
    id: str
    at: datetime | None
    headers: dict[str, str]  # lower-case names, unfolded values
    ancestors: list[str] = []  # message ids, nearest first
    text: str | None = ""  # None where an archive's page lists a mail without showing it
    attachments: list[str] = []

    def header(self, name: str) -> str:
        return _ENCODED_WORDS.sub(_decode_words, self.headers.get(name, "")[:_LONGEST_HEADER])


def parse_mail(raw: bytes) -> Mail | None:
    """The decoded mail, or None if it cannot be read."""
    try:
        return _parse(raw)
    except (MessageError, ValueError, RecursionError, MemoryError):
        # Memory can run out, because a mail of short lines takes thirty times its size when it is parsed.
        return None


def _parse(raw: bytes) -> Mail | None:
    raw = raw.replace(b"\r\n", b"\n") if b"\r" in raw else raw
    head, _, body = raw.partition(b"\n\n")
    headers: dict[str, str] = {}
    for name, value in map(re.Match.groups, _WANTED_HEADER.finditer("\n" + head.decode(errors="replace"))):
        # The last Received line is the first hop, which every copy of an archive shares.
        if (name := name.lower()) not in headers or name == "received":
            headers[name] = " ".join(value.split())
    if "from" not in headers and "subject" not in headers:
        return None
    text, attachments = _content(headers, raw, body)
    own_id = headers.get("message-id", "")
    own_ids = _MESSAGE_ID.findall(own_id) or own_id.split()
    parents = _MESSAGE_ID.findall(headers.get("in-reply-to", ""))[:1]
    return Mail(
        id=own_ids[0]
        if own_ids
        else content_id(*(headers.get(n, "") for n in ("from", "date", "subject")), text.strip()),
        at=_date(headers.get("date", "")) or _date(headers.get("received", "").rpartition(";")[2]),
        headers=headers,
        ancestors=list(dict.fromkeys(parents + _MESSAGE_ID.findall(headers.get("references", ""))[::-1])),
        text=text,
        attachments=attachments,
    )


def content_id(*content: str) -> str:
    """An id for mail without a Message-ID, the same for every copy of it."""
    return sha256("\n".join(content).encode()).hexdigest()[:32]


def _date(text: str) -> datetime | None:
    try:
        at = parsedate_to_datetime(text) if text[:4].strip("0123456789") else datetime.fromisoformat(text)
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _content(headers: dict[str, str], raw: bytes, body: bytes) -> tuple[str, list[str]]:
    kind, charset = _content_type(headers.get("content-type", ""))
    encoding = headers.get("content-transfer-encoding", "").lower()
    if kind == "text/plain" and encoding != "base64":
        return _text(quopri.decodestring(body) if encoding == "quoted-printable" else body, charset), []
    message = _parse_mime(raw)
    bytes_left = MAX_MESSAGE_BYTES  # for all the compressed parts together
    texts: list[str] = []
    attachments: list[str] = []
    for part in message.walk():
        kind = part.get_content_type()
        if kind != "text/html" and kind.startswith(("text/", "application/")) and not part.is_multipart():
            is_attached = part is not message and (kind != "text/plain" or part.get_filename())
            content = cast(bytes, part.get_payload(decode=True))
            text = _text(content, part.get_content_charset(), bytes_left)
            bytes_left -= len(text) if content.startswith((_GZIP_START, _BZIP_START)) else 0
            (attachments if is_attached else texts).append(text)
    return "\n".join(texts), attachments


def _parse_mime(raw: bytes) -> Message:
    parts = count()

    def new_part() -> Message:
        if next(parts) > _MOST_PARTS:
            raise MessageError("too many parts")
        return Message()

    return email.message_from_bytes(raw, new_part)


@lru_cache(maxsize=256)
def _content_type(header: str) -> tuple[str, str | None]:
    message = Message()
    message["content-type"] = header
    return message.get_content_type(), message.get_content_charset()


def _text(content: bytes, charset: str | None, bytes_left: int = MAX_MESSAGE_BYTES) -> str:
    bytes_left = max(1, bytes_left)  # to zlib, 0 means no limit
    # GCC's list accepts large patches compressed. If such a patch is damaged, only its paths are lost.
    with suppress(OSError, zlib.error):
        if content.startswith(_GZIP_START):
            content = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(content, bytes_left)
        elif content.startswith(_BZIP_START):
            content = bz2.BZ2Decompressor().decompress(content, bytes_left)
    text = _decode(content, charset)
    return text.replace("\r\n", "\n") if "\r" in text else text


def _decode_words(words: re.Match[str]) -> str:
    try:
        parts = decode_header(words[0])
    except (MessageError, ValueError):
        return words[0]
    return " ".join("".join(p if isinstance(p, str) else _decode(p, charset) for p, charset in parts).split())


def _decode(content: bytes, charset: str | None) -> str:
    try:
        # UTF-7 can yield half of a surrogate pair, which no history file could hold.
        return content.decode(charset or "utf-8", "replace").encode(errors="replace").decode()
    except (LookupError, ValueError):  # an unknown charset, such as the "unknown-8bit" that mail servers write
        return content.decode(errors="replace")
