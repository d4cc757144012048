"""The offline GitHub as a transport or an HTTP server: authentication and routing."""

import asyncio
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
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

    async def __call__(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        path, content = unquote(urlsplit(url).path), msgspec.json.decode(body) if body else None
        if path in ("/graphql", "/api/graphql"):
            path = re.findall(r"\w+", (content or {})["query"][:40])[1]
        request = Request(method, path.removeprefix("/api/v3"), content, self.clock.now())
        self.requests.append(request)
        return await self._serve(request, url, headers)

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
        app.add_routes(self._pages())
        app.router.add_route("*", "/{path:.*}", handle)
        return app

    def _pages(self) -> list[web.RouteDef]:
        return Site(self).routes()

    async def _serve(self, request: Request, url: str, headers: Mapping[str, str]) -> Reply:
        # Let other tasks run, as they would during a real request.
        await asyncio.sleep(0)
        return self._reply(request, url, headers)

    def _reply(self, request: Request, url: str, headers: Mapping[str, str]) -> Reply:
        """Routes a request and returns the response. Raises NotImplementedError for an unknown route."""
        scheme, _, credential = headers.get("authorization", "").partition(" ")
        try:
            if not request.path.startswith("/"):
                answer = Answer(self, self._installation(credential, request), request.body).to(request.path)
                return json_reply(200, answer, self._limit_headers(self.points_left))
            for route in (*repository_routes.routes, *app_routes.routes):
                if route.method == request.method and (match := route.path.fullmatch(request.path)):
                    break
            else:
                raise NotImplementedError(f"the offline GitHub has no route for {request.method} {request.path}")
            if route in app_routes.routes:
                self._check_app(scheme, credential)
                installation = None
            else:
                installation = self._installation(credential, request)
            address, _, query = url.partition("?")
            call = Call(self, address, match.groupdict(), dict(parse_qsl(query)), request.body, installation)
            name = call.parts.get("name")
            if request.is_write and name and name.lower() != call.repository.full_name.lower():
                raise Rejected(307, "Moved Permanently")
            result = route.respond(call)
        except Rejected as rejection:
            return json_reply(rejection.status, {"message": rejection.message}, rejection.headers)
        if isinstance(result, bytes):
            return 200, {"content-type": "text/plain; charset=utf-8"}, result
        return json_reply(route.status, result, call.headers)

    def _check_app(self, scheme: str, credential: str) -> None:
        if scheme.lower() != "bearer":
            raise Rejected(401, "A JSON web token is required")

    def _installation(self, token: str, request: Request) -> Installation | None:
        if token == PERSONAL_TOKEN:
            return None
        installation, expires_at = self.tokens.get(token, (None, self.clock.now()))
        if not installation or expires_at <= self.clock.now() or installation.id not in self.installations:
            raise Rejected(401, "Bad credentials")
        if installation.suspended:
            raise Rejected(403, "This installation has been suspended")
        return installation

    def _limit_headers(self, remaining: int) -> dict[str, str]:
        figures = {"limit": 5000, "remaining": remaining, "reset": int(self.clock.now().timestamp()) + 600}
        return {f"x-ratelimit-{name}": str(figure) for name, figure in figures.items()}


def json_reply(status: int, content: Any, headers: dict[str, str]) -> Reply:
    body = b"" if content is None else msgspec.json.encode(content)
    return status, headers | {"content-type": "application/json; charset=utf-8"}, body
