"""Counting wrong passwords for each client, so that guessing is slow and one client never locks out another."""

from collections.abc import Hashable
from datetime import timedelta
from ipaddress import ip_address, ip_network

from aiohttp import web
from cachetools import TTLCache

from bot.clock import Clock

MOST_BY_A_CLIENT = 10
# Clients can share an address, so its limit is higher. It needs one because a guesser can pose as many clients.
MOST_FROM_AN_ADDRESS = 100
WINDOW = timedelta(minutes=1)

# These routers add addresses of their own to X-Forwarded-For, and give the visitor's in another header.
_ADDRESS_HEADERS = {"Fly.io": "Fly-Client-IP", "Render": "True-Client-IP"}


class Guesses:
    """Counts the different wrong passwords of each client and address.

    Repeats do not count, so a scraper with an old password locks out nobody, not even itself.
    """

    def __init__(self, clock: Clock, platform: str) -> None:
        self._address_header = _ADDRESS_HEADERS.get(platform, "X-Forwarded-For")
        self._wrong: TTLCache[Hashable, set[int]] = TTLCache(10_000, WINDOW.seconds, lambda: clock.now().timestamp())

    def are_too_many(self, request: web.Request) -> bool:
        return any(len(self._wrong.get(key, ())) >= most for key, most in self._limits(request))

    def add(self, request: web.Request, password: bytes) -> None:
        for key, most in self._limits(request):
            if len(wrong := self._wrong.setdefault(key, set())) < most:
                wrong.add(hash(password))

    def _limits(self, request: web.Request) -> list[tuple[Hashable, int]]:
        forwarded = ",".join(request.headers.getall(self._address_header, ()))
        address = _first_public([request.remote or "", *reversed(forwarded.split(","))])
        client = hash((request.remote, forwarded, request.headers.get("User-Agent")))
        return [(address, MOST_FROM_AN_ADDRESS), ((address, client), MOST_BY_A_CLIENT)]


def _first_public(hops: list[str]) -> str:
    """The first public address among the hops, which are listed nearest first, or else the nearest hop.

    A private address may be a router's, so its report of the hop before it is believed. IPv6 counts by /64 network.
    """
    for hop in hops:
        try:
            address = ip_address(hop.strip())
        except ValueError:
            break
        if address.is_global:
            return str(ip_network((address, 64), strict=False) if address.version == 6 else address)
    return hops[0]
