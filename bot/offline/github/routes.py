"""Declaring the offline GitHub's REST routes, and the request object that they receive."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlencode

from bot.offline.github.model import Installation, Pull, Repository, User, may_see
from bot.offline.github.state import State

REPOSITORY = r"(?:/repos/(?P<name>[^/]+/[^/]+)|/repositories/(?P<repository_id>\d+))"


class Rejected(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] = {}) -> None:
        self.headers = dict(headers)
        self.status = status
        self.message = message


@dataclass
class Call:
    github: State
    address: str  # without the query
    parts: dict[str, str]  # of the path
    query: dict[str, str]
    body: Any
    installation: Installation | None  # None for the App itself, or a personal token
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def repository(self) -> Repository:
        github, name = self.github, self.parts["name"]
        found = github.names.get(name.lower()) if name else github.repositories.get(int(self.parts["repository_id"]))
        if not found or not may_see(self.installation, found):
            raise Rejected(404, "Not Found")
        return found

    @property
    def actor(self) -> User:
        return (self.installation and self.installation.login) or self.github.bot

    @property
    def pull(self) -> Pull:
        if not (pull := self.repository.pulls.get(int(self.parts["number"]))):
            raise Rejected(404, "Not Found")
        return pull

    def require(self, permission: str, level: str = "read") -> None:
        if self.installation and self.installation.permissions.get(permission) not in (level, "write"):
            # https://docs.github.com/en/rest/using-the-rest-api/troubleshooting-the-rest-api#resource-not-accessible
            accepted = {"x-accepted-github-permissions": f"{permission}={level}"}
            raise Rejected(403, "Resource not accessible by integration", accepted)

    def page(self, items: Sequence[Any]) -> Sequence[Any]:
        size, number = min(int(self.query.get("per_page", 30)), 100), int(self.query.get("page", 1))
        if number * size < len(items):
            self.headers["link"] = f'<{self.address}?{urlencode(self.query | {"page": number + 1})}>; rel="next"'
        return items[(number - 1) * size : number * size]


Respond = Callable[[Call], Any]


class Route(NamedTuple):
    method: str
    path: re.Pattern[str]
    respond: Respond
    status: int


class Routes(list[Route]):
    def add(self, method: str, path: str, status: int = 200) -> Callable[[Respond], Respond]:
        """Declares a route. `{repo}` matches a repository's name or id, `{+x}` the rest, `{x}` one segment."""
        pattern = re.sub(
            r"\{(\+?)(\w+)\}", lambda m: f"(?P<{m[2]}>{'.+' if m[1] else '[^/]+'})", path.replace("{repo}", "\0")
        )

        def declare(respond: Respond) -> Respond:
            self.append(Route(method, re.compile(pattern.replace("\0", REPOSITORY)), respond, status))
            return respond

        return declare
