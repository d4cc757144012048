"""Reading request bodies whose signature is not checked yet, in bounded time and memory."""

import asyncio
from dataclasses import dataclass, field

from aiohttp import web

from bot.github.payloads import LARGEST_PAYLOAD

MOST_BYTES = 64 * 2**20  # of all unfinished bodies together
SECONDS_FOR_A_BODY = 30  # the longest that any GitHub waits for an answer


class TooLarge(Exception):
    """The body is larger than any that GitHub sends."""


@dataclass(eq=False)
class _Upload:
    deadline: asyncio.Timeout
    chunks: list[bytes] = field(default_factory=list)
    size: int = 0


class Uploads:
    """The request bodies that are still arriving.

    When together they exceed MOST_BYTES, the oldest is cut off. A real delivery arrives quickly, so it is never the
    oldest.
    """

    def __init__(self) -> None:
        self._unfinished: dict[_Upload, None] = {}
        self._size = 0

    async def read(self, request: web.Request) -> bytes:
        """Returns the request's body. Raises TooLarge, or TimeoutError if the upload is too slow or is cut off."""
        if (request.content_length or 0) > LARGEST_PAYLOAD:
            raise TooLarge
        if request.content.is_eof():
            return request.content.read_nowait()
        async with asyncio.timeout(SECONDS_FOR_A_BODY) as deadline:
            self._unfinished[upload := _Upload(deadline)] = None
            try:
                async for chunk in request.content.iter_any():
                    self._add(upload, chunk)
                return b"".join(upload.chunks)
            finally:
                self._release(upload)

    def _add(self, upload: _Upload, chunk: bytes) -> None:
        while self._size + len(chunk) > MOST_BYTES and upload in self._unfinished:
            self._release(oldest := next(iter(self._unfinished)))
            if not oldest.deadline.expired():
                oldest.deadline.reschedule(0)
        if upload not in self._unfinished:
            raise TimeoutError
        if upload.size + len(chunk) > LARGEST_PAYLOAD:
            raise TooLarge
        upload.chunks.append(chunk)
        upload.size += len(chunk)
        self._size += len(chunk)

    def _release(self, upload: _Upload) -> None:
        self._unfinished.pop(upload, None)
        self._size -= upload.size
        upload.chunks, upload.size = [], 0
