"""The seam between Usher and GitHub: one function that makes one request."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

import aiohttp

Reply = tuple[int, Mapping[str, str], bytes]
Transport = Callable[[str, str, Mapping[str, str], bytes], Awaitable[Reply]]

SECONDS_FOR_A_REQUEST = 15  # GitHub itself gives up after ten


class Unavailable(Exception):
    """GitHub did not answer, or answered that it is broken. A write may have landed all the same."""


@asynccontextmanager
async def over_http() -> AsyncIterator[Transport]:
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(SECONDS_FOR_A_REQUEST), cookie_jar=aiohttp.DummyCookieJar()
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
