"""gidgethub's client, plus token renewal, rate limits, and the GraphQL URL of Enterprise Server."""

import re
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from http import HTTPStatus
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import urlsplit

import msgspec
from gidgethub import BadRequest
from gidgethub.abc import GitHubAPI

from bot.clock import Clock
from bot.errors import Later
from bot.github.queries import TEAM_NAME
from bot.github.transport import Reply, Transport, Unavailable

T = TypeVar("T")
# Returns an Authorization header. Its argument is the header that GitHub has just rejected, if there is one.
Authorize = Callable[[str | None], Awaitable[str]]

_HEADERS = {"user-agent": "pr-usher", "x-github-api-version": "2022-11-28"}
RATE_LIMIT_MESSAGE = re.compile(rb"rate limit|abuse detection|submitted too quickly", re.IGNORECASE)
_NO_DIFF_MESSAGE = re.compile(rb"diff is (?:taking too long|unavailable)|problem generating this diff")
_SECONDARY_LIMIT = "secondary"  # blocks both REST and GraphQL
_MAY_BE_HIDDEN = {
    "organisation",
    "requestedReviewer",
    "workflowRun",
    "protection",
    "rules",
    "rollup",
    "assignable",
    "homes",
    "activeIssues",
}


class QueryRefused(Exception):
    """GitHub understood a GraphQL request and would not do it."""


class LacksScope(QueryRefused):
    """A classic token lacks the scope for some field, so GitHub has refused the whole query."""


class NoDiff(Exception):
    """GitHub cannot compute a pull request's diff, however often it is asked."""


_FIXES = {
    "not accessible": "Usher needs the permissions `contents: read` and `pull_requests: read` there",
    "ip allow list": "Add this machine's address to the organisation's IP allow list",
    "saml": "Authorize the token for the organisation's single sign-on",
    "suspended": "An owner can lift that in the installation's settings",
}
_REFUSALS = {"FORBIDDEN": QueryRefused, "UNPROCESSABLE": QueryRefused, "INSUFFICIENT_SCOPES": LacksScope}


def is_final(error: BadRequest) -> bool:
    """Whether a retry is pointless. Only a 401 is worth retrying."""
    return error.status_code != HTTPStatus.UNAUTHORIZED


class RateLimit(NamedTuple):
    remaining: int
    limit: int
    resets_at: datetime


class _Error(msgspec.Struct):
    message: str = ""
    type: str = ""
    path: list[str | int] | None = None

    def is_ignorable(self) -> bool:
        """Whether the error is about a missing or optional field, which comes back as null."""
        # After this error the rest of the answer is missing, and a smaller query can get it.
        if self.type == "RESOURCE_LIMITS_EXCEEDED":
            return False
        path = set(self.path or ())
        hidden = self.type == "FORBIDDEN" and bool(path & _MAY_BE_HIDDEN)
        is_of_one_in_a_list = (self.path or [])[1:3] == ["pullRequests", "nodes"] and self.type != "FORBIDDEN"
        hidden |= (self.path or [])[:3] == ["owner", "page", "nodes"]  # one repository in an owner's list
        is_optional = bool(path & {"status", "contributingGuidelines", "files", "size", "mark", "rollup"})
        return hidden or is_optional or is_of_one_in_a_list or self.type == "NOT_FOUND"


class _Response(msgspec.Struct, Generic[T]):
    data: T | None = None
    errors: list[_Error] = []


def _explanation(content: bytes) -> str:
    """A suffix for an error message: GitHub's reason for a refusal, and what to do about the usual reasons."""
    try:
        message = msgspec.json.decode(content, type=_Error).message.strip().rstrip(".")[:300]
    except msgspec.DecodeError:
        return ""
    fix = next((f". {fix}" for sign, fix in _FIXES.items() if sign in message.lower()), "")
    return message and f": {message}{fix}"


def _is_rate_limited(status: int, headers: Mapping[str, str], content: bytes) -> bool:
    if status in (403, 422):
        return "retry-after" in headers or bool(RATE_LIMIT_MESSAGE.search(content))
    return status == 429


def _missing_permission(method: str, url: str, headers: Mapping[str, str]) -> BadRequest:
    """The error for a REST request that the token may not make, naming the permissions that would allow it."""
    # GitHub lists the sets of permissions that would do, as `issues=write; pull_requests=write`.
    accepted = headers.get("x-accepted-github-permissions", "").replace("=", ": ").split("; ")
    needed = f"the permission `{'` or `'.join(accepted)}`" if any(accepted) else "a permission that it lacks"
    request = f" to read {urlsplit(url).path}" if method == "GET" else ""
    return BadRequest(HTTPStatus.FORBIDDEN, f"Usher needs {needed}{request}")


@cache
def _decoder(kind: Any) -> "msgspec.json.Decoder[_Response[Any]]":
    # Decoding is not strict, because GitHub sends 64-bit ids as strings.
    return msgspec.json.Decoder(_Response[kind], strict=False)


class Client(GitHubAPI):
    """A REST and GraphQL client.

    It retries only when GitHub rejects the token or its scopes. The worker decides on other retries.
    """

    def __init__(self, transport: Transport, base_url: str, clock: Clock, authorize: Authorize) -> None:
        super().__init__(_HEADERS["user-agent"], base_url=base_url)
        self.rate_limits: dict[str, RateLimit] = {}
        self._graphql_url = f"{base_url.removesuffix('/v3')}/graphql"
        self._transport = transport
        self.clock = clock
        self._authorize = authorize
        self._blocked_until: dict[str, datetime] = {}
        self._backoff_exponent = 0
        self._may_name_teams = True

    async def query(self, kind: type[T], document: str, /, **variables: object) -> T:
        """Runs a GraphQL query and decodes its data as `kind`.

        If the token may not read teams, the query is sent without the field for teams' names.
        """
        if self._may_name_teams:
            try:
                return await self._query(kind, document, variables)
            except LacksScope:
                self._may_name_teams = False
        return await self._query(kind, document.replace(TEAM_NAME, ""), variables)

    async def _query(self, kind: type[T], document: str, variables: dict[str, object]) -> T:
        body = msgspec.json.encode({"query": document, "variables": variables})
        headers = {"content-type": "application/json"}
        status, reply_headers, content = await self._request("POST", self._graphql_url, headers, body)
        if status == HTTPStatus.UNAUTHORIZED:
            raise BadRequest(HTTPStatus.UNAUTHORIZED, "GitHub answered 401 to a query")
        if status != 200:
            raise QueryRefused(f"GitHub answered {status} to a query{_explanation(content)}")
        try:
            answer: _Response[T] = _decoder(kind).decode(content)  # type: ignore[arg-type]
        except msgspec.DecodeError as error:
            raise Unavailable(f"GitHub's answer was unreadable: {error}") from None
        for problem in answer.errors:
            if problem.type.startswith("RATE_LIMIT") or RATE_LIMIT_MESSAGE.search(problem.message.encode()):
                raise self._back_off("graphql", reply_headers)
            if not problem.is_ignorable():
                failure = _REFUSALS.get(problem.type, Unavailable)(problem.message)
                failure.add_note(
                    f"({document.partition('(')[0]}, at {'.'.join(map(str, problem.path or ['the top']))})"
                )
                raise failure
        if answer.data is None:
            raise Unavailable("GitHub's response to a query had no data")
        return answer.data

    async def pages(self, kind: type[T], url: str, most: int, within: str = "", /, **url_vars: str | int) -> list[T]:
        """Up to `most` items of a paged REST list. `within` is the key of the list, if the endpoint wraps it."""
        items = []
        async for item in self.getiter(f"{url}{'&' if '?' in url else '?'}per_page=100", url_vars, iterable_key=within):
            items.append(msgspec.convert(item, kind))
            if len(items) >= most:
                break
        return items

    async def send(self, method: str, path: str, body: object = None) -> Any:
        request: Any = {"POST": self.post, "PATCH": self.patch, "PUT": self.put, "DELETE": self.delete}[method]
        try:
            return await request(path, data=b"" if body is None else body)
        except BadRequest as error:
            error.add_note(f"({method} {path})")
            raise

    async def sleep(self, seconds: float) -> None:
        await self.clock.sleep_until(self.clock.now() + timedelta(seconds=seconds))

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        resource = "graphql" if url == self._graphql_url else "core"
        if resource == "core" and not url.startswith(f"{self.base_url}/"):
            raise Unavailable("GitHub linked to another host; the token is not sent there")
        self._raise_if_blocked(resource)

        status, reply_headers, content = await self._send(method, url, headers, body)
        self._note_rate_limit(resource, reply_headers)
        if _is_rate_limited(status, reply_headers, content):
            raise self._back_off(resource, reply_headers)
        if status >= 400 and _NO_DIFF_MESSAGE.search(content):
            raise NoDiff
        # A redirect means that the repository was renamed. The job's next attempt reads the new name.
        if status >= 500 or status in (301, 307):
            raise Unavailable(f"GitHub answered {status} to {method} {urlsplit(url).path}")
        if status == HTTPStatus.FORBIDDEN and resource == "core" and b"not accessible" in content:
            raise _missing_permission(method, url, reply_headers)
        return status, reply_headers, content

    def _raise_if_blocked(self, resource: str) -> None:
        for scope in (resource, _SECONDARY_LIMIT):
            if (until := self._blocked_until.get(scope)) and until > self.clock.now():
                raise Later(until, "GitHub's rate limit")

    def _note_rate_limit(self, resource: str, headers: Mapping[str, str]) -> None:
        if "x-ratelimit-reset" in headers:
            remaining, limit, reset = (int(headers[f"x-ratelimit-{n}"]) for n in ("remaining", "limit", "reset"))
            self.rate_limits[resource] = RateLimit(remaining, limit, datetime.fromtimestamp(reset, UTC))

    async def _send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        authorization = None
        for _ in range(2):
            authorization = await self._authorize(authorization)
            reply = await self._transport(method, url, {**headers, **_HEADERS, "authorization": authorization}, body)
            if reply[0] != HTTPStatus.UNAUTHORIZED:
                break
        return reply

    def _back_off(self, resource: str, headers: Mapping[str, str]) -> Later:
        now = self.clock.now()
        if headers.get("retry-after", "").isdigit():
            scope, until = _SECONDARY_LIMIT, now + timedelta(seconds=int(headers["retry-after"]))
        elif headers.get("x-ratelimit-remaining") == "0" and resource in self.rate_limits:
            scope, until = resource, self.rate_limits[resource].resets_at
        else:
            last = self._blocked_until.get(_SECONDARY_LIMIT)
            self._backoff_exponent = (
                self._backoff_exponent + (last <= now) if last and now - last < timedelta(minutes=5) else 0
            )
            scope, until = _SECONDARY_LIMIT, now + timedelta(minutes=2 ** min(self._backoff_exponent, 4))
        self._blocked_until[scope] = max(until, now + timedelta(seconds=1))
        return Later(self._blocked_until[scope], "GitHub's rate limit")
