"""The HTTP transport: one function that makes one request. The offline GitHub can replace it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass

import aiohttp

Reply = tuple[int, Mapping[str, str], bytes]
Transport = Callable[[str, str, Mapping[str, str], bytes], Awaitable[Reply]]

TIMEOUT_SECONDS = 15  # GitHub itself gives up after ten


class Unavailable(Exception):
    """GitHub did not respond, or returned a server error. A write may still have been applied."""


@asynccontextmanager
async def over_http(seconds: float = TIMEOUT_SECONDS, *, through_proxies: bool = True) -> AsyncIterator[Transport]:
    """Opens a transport that makes real HTTP requests, and honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY.

    The proxies are chosen here because aiohttp's own support looks them up in a thread for each request.
    """
    proxies = getproxies_environment() if through_proxies else {}

    def proxy_for(url: str) -> str | None:
        proxy = proxies.get(url.partition(":")[0])
        if not proxy or proxy_bypass(urlsplit(url).netloc):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(seconds), cookie_jar=aiohttp.DummyCookieJar()
    ) as session:

        async def request(method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
            try:
                # Only a GET follows redirects, since a redirected POST would silently turn into a GET.
                async with session.request(
                    method,
                    url,
                    headers=headers,
                    data=body or None,
                    allow_redirects=method == "GET",
                    proxy=proxy_for(url),
                ) as reply:
                    return reply.status, reply.headers, await reply.read()
            except (aiohttp.ClientError, TimeoutError) as error:
                raise Unavailable(f"GitHub did not answer: {type(error).__name__}") from None

        yield request
