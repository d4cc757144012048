"""The HTTP transport: one function that makes one request. The offline GitHub can replace it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

import aiohttp

Reply = tuple[int, Mapping[str, str], bytes]
Transport = Callable[[str, str, Mapping[str, str], bytes], Awaitable[Reply]]

TIMEOUT_SECONDS = 15  # GitHub itself gives up after ten


class Unavailable(Exception):
    """GitHub did not respond, or returned a server error. A write may still have been applied."""


@asynccontextmanager
async def over_http() -> AsyncIterator[Transport]:
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS), cookie_jar=aiohttp.DummyCookieJar()
    ) as session:

        async def request(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
            try:
                # A redirected POST would silently turn into a GET.
                async with session.request(
                    method, url, headers=headers, data=body or None, allow_redirects=method == "GET"
                ) as reply:
                    return reply.status, reply.headers, await reply.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                raise Unavailable(f"GitHub did not answer: {type(error).__name__}") from None

        yield request
