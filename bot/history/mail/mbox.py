"""Splitting a stream of mail, an mbox or one bare message, without holding more than one message."""

import re
from collections.abc import Iterable, Iterator

MAX_MESSAGE_BYTES = 32 * 2**20

_HEADER = rb"[!-9;-~]{1,76}:"
# Some archivers do not escape a body line such as "From my point of view". So a separator must have the usual form, and
# be followed by a header.
_SEPARATOR = re.compile(
    rb"\nFrom (?:\S{1,200}|[^\n]{1,200} \d\d?:\d\d[^\n]{0,40}\d{4}[^\n]{0,40})\r?\n(?=%b)" % _HEADER
)
_LONGEST_SEPARATOR = 400
_FORMAT_PATCH = re.compile(rb"\n?From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001")
_QUOTED_FROM = re.compile(rb"\n>(>*From )")
_STARTS_WITH_HEADER = re.compile(rb"(?:From [^\n]*\n)?" + _HEADER)
_MAIL_HEADER = re.compile(rb"^(?:from|message-id|received|return-path):[^\n]*(?:@| at )|^subject:", re.I | re.M)


def looks_like_mail(start: bytes) -> bool:
    return bool(_STARTS_WITH_HEADER.match(start) and _MAIL_HEADER.search(start))


def split_messages(start: bytes, rest: Iterable[bytes]) -> Iterator[bytes]:
    """Yields each message in `start` and the chunks that follow. A message over the size limit is yielded empty."""
    is_mbox = start.startswith(b"From ")
    # In a list's archive, git's own separator belongs to a patch that someone pasted.
    is_from_git = bool(_FORMAT_PATCH.match(start))
    buffer = bytearray(start.partition(b"\n")[2] if is_mbox else start)
    chunks = iter(rest)
    searched, too_long = 0, False

    def message(end: int) -> bytes:
        if too_long or end > MAX_MESSAGE_BYTES:
            return b""
        raw = bytes(buffer[:end])
        return _QUOTED_FROM.sub(rb"\n\1", raw) if is_mbox and b">From " in raw else raw

    while True:
        if is_mbox and (separator := _SEPARATOR.search(buffer, searched)):
            searched = separator.end()
            if is_from_git or not _FORMAT_PATCH.match(separator[0]):
                yield message(separator.start() + 1)
                del buffer[:searched]
                searched, too_long = 0, False
        elif chunk := next(chunks, b""):
            if len(buffer) > MAX_MESSAGE_BYTES + _LONGEST_SEPARATOR:
                del buffer[:-_LONGEST_SEPARATOR]
                too_long = True
            searched = max(0, len(buffer) - _LONGEST_SEPARATOR)
            buffer += chunk
        else:
            yield message(len(buffer))
            return
