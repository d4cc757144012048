"""The offline GitHub as a transport or an HTTP server: authentication, routing, limits and fault injection."""

import asyncio
import re
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import msgspec
from aiohttp import web

from bot.clock import Clock
from bot.github.transport import Reply, Unavailable
from bot.offline.github import app_routes, repository_routes
from bot.offline.github.graph import Answer
from bot.offline.github.model import Installation
from bot.offline.github.routes import Call, Rejected
from bot.offline.github.site import Site
from bot.offline.github.state import State

PERSONAL_TOKEN = "ghp_offline"
CONTENT_LIMITS = {timedelta(minutes=1): 80, timedelta(hours=1): 500}

# "held" gets no reply and is applied only when `land_held` is called.
Fault = Literal["502", "403", "lost reply", "held", "secondary limit", "primary limit"]


class Request(NamedTuple):
    method: str
    path: str  # for GraphQL, the operation's name
    body: Any
    at: datetime

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and self.path.startswith("/repos")


class OfflineGitHub(State):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.requests: list[Request] = []
        self.check_jwt: Callable[[str], object] = lambda token: None  # raises for a bad one
        self.fault_for: Callable[[Request], Fault | None] = lambda request: None
        self.seconds_a_request = 0.0
        self.has_content_limits = False
        self.new_tokens_fail_for = timedelta()
        self.seconds_a_page_of_merges = 0.0
        self._query_times: dict[Installation | None, list[tuple[datetime, float]]] = defaultdict(list)
        self._held: list[Callable[[], object]] = []
        self._writes: dict[Installation | None, deque[datetime]] = defaultdict(lambda: deque(maxlen=500))

    async def __call__(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        await asyncio.sleep(self.seconds_a_request / 2)
        path, content = unquote(urlsplit(url).path), msgspec.json.decode(body) if body else None
        if path in ("/graphql", "/api/graphql"):
            path = re.findall(r"\w+", (content or {})["query"][:40])[1]
        request = Request(method, path.removeprefix("/api/v3"), content, self.clock.now())
        self.requests.append(request)
        fault = self.fault_for(request)
        if fault == "held":
            self._held.append(lambda: self._reply(request, url, headers))
        reply = (
            self._reply(request, url, headers) if fault in (None, "lost reply") else self._fault_reply(request, fault)
        )
        await asyncio.sleep(self.seconds_a_request / 2)
        if request.path == "Merged" and self.seconds_a_page_of_merges:
            await asyncio.sleep(0.001)  # so that requests that were sent together all start at one time
            await self.clock.sleep_until(request.at + timedelta(seconds=self.seconds_a_page_of_merges))
        if fault in ("lost reply", "held"):
            raise Unavailable("GitHub did not answer")
        return reply

    def land_held(self) -> None:
        while self._held:
            self._held.pop(0)()

    def web_app(self) -> web.Application:
        async def handle(request: web.Request) -> web.Response:
            try:
                status, headers, body = await self(
                    request.method, str(request.url), request.headers, await request.read()
                )
            except Unavailable:
                if request.transport:
                    request.transport.close()
                raise web.HTTPGatewayTimeout from None
            return web.Response(status=status, headers=headers, body=body)

        app = web.Application(client_max_size=2**24)
        app.add_routes(Site(self).routes())
        app.router.add_route("*", "/{path:.*}", handle)
        return app

    def _fault_reply(self, request: Request, fault: Fault | None) -> Reply:
        if fault == "403":
            return _json(403, {"message": "Resource not accessible by integration"}, {})
        if fault == "secondary limit":
            return _json(403, {"message": "You have exceeded a secondary rate limit."}, {"retry-after": "2"})
        if fault == "primary limit" and request.path.startswith("/"):
            return _json(403, {"message": "API rate limit exceeded."}, self._limit_headers(0))
        if fault == "primary limit":
            return _json(200, {"errors": [{"type": "RATE_LIMITED", "message": "Exceeded."}]}, self._limit_headers(0))
        return 502, {"content-type": "text/html"}, b"<h1>Bad gateway</h1>"

    def _reply(self, request: Request, url: str, headers: Mapping[str, str]) -> Reply:
        """Routes a request and returns the response. Raises NotImplementedError for an unknown route."""
        scheme, _, credential = headers.get("authorization", "").partition(" ")
        try:
            if not request.path.startswith("/"):
                self._count_query_time(installation := self._installation(credential), request)
                answer = Answer(self, installation, request.body["variables"]).to(request.path)
                return _json(200, answer, self._limit_headers(self.points_left))
            for route in (*repository_routes.routes, *app_routes.routes):
                if route.method == request.method and (match := route.path.fullmatch(request.path)):
                    break
            else:
                raise NotImplementedError(f"the offline GitHub has no route for {request.method} {request.path}")
            is_for_app = route in app_routes.routes
            installation = self._check_app(scheme, credential) if is_for_app else self._installation(credential)
            address, _, query = url.partition("?")
            call = Call(self, address, match.groupdict(), dict(parse_qsl(query)), request.body, installation)
            if request.is_write:
                if call.parts["name"] and call.parts["name"].lower() != call.repository.full_name.lower():
                    raise Rejected(307, "Moved Permanently")
                self._count_write(installation)
            result = route.respond(call)
        except Rejected as rejection:
            return _json(rejection.status, {"message": rejection.message}, rejection.headers)
        if isinstance(result, bytes):
            return 200, {"content-type": "text/plain; charset=utf-8"}, result
        return _json(route.status, result, call.headers)

    def _check_app(self, scheme: str, credential: str) -> Any:
        try:
            self.check_jwt(credential)
        except Exception:
            raise Rejected(401, "A JSON web token could not be decoded") from None
        if scheme.lower() != "bearer":
            raise Rejected(401, "A JSON web token is required")

    def _installation(self, token: str) -> Installation | None:
        if token == PERSONAL_TOKEN:
            return None
        installation, expires_at = self.tokens.get(token, (None, self.clock.now()))
        if not installation or expires_at <= self.clock.now() or installation.id not in self.installations:
            raise Rejected(401, "Bad credentials")
        # @octokit/auth-app repeats a request for this long, because a token is slow to reach every server.
        if self.new_tokens_fail_for and self.clock.now() < expires_at - timedelta(hours=1) + self.new_tokens_fail_for:
            raise Rejected(403, "Resource not accessible by integration")
        if installation.suspended:
            raise Rejected(403, "This installation has been suspended")
        return installation

    def _count_query_time(self, installation: Installation | None, request: Request) -> None:
        """https://docs.github.com/en/graphql/overview/rate-limits-and-query-limits-for-the-graphql-api"""
        if self.seconds_a_page_of_merges:
            spent = self._query_times[installation]
            if sum(seconds for at, seconds in spent if request.at - at < timedelta(minutes=1)) >= 60:
                raise Rejected(403, "You have exceeded a secondary rate limit.")
            spent.append((request.at, self.seconds_a_page_of_merges * (request.path == "Merged")))

    def _count_write(self, installation: Installation | None) -> None:
        if self.has_content_limits:
            now, past = self.clock.now(), self._writes[installation]
            if any(len(past) >= most and now - past[-most] < period for period, most in CONTENT_LIMITS.items()):
                raise Rejected(403, "You have exceeded a secondary rate limit.")
            past.append(now)

    def _limit_headers(self, remaining: int) -> dict[str, str]:
        figures = {"limit": 5000, "remaining": remaining, "reset": int(self.clock.now().timestamp()) + 600}
        return {f"x-ratelimit-{name}": str(figure) for name, figure in figures.items()}


def _json(status: int, content: Any, headers: dict[str, str]) -> Reply:
    body = b"" if content is None else msgspec.json.encode(content)
    return status, headers | {"content-type": "application/json; charset=utf-8"}, body
