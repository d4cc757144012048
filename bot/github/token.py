"""Acting with a token that someone gave us: a workflow's, an App's or a person's."""

import json
import re
from collections.abc import Mapping

from bot.clock import Clock
from bot.github.client import Client
from bot.github.transport import Reply, Transport

# Every workflow of every repository comments under this login.
WORKFLOWS_LOGIN = "github-actions"


def could_be_a_token(text: str) -> bool:
    return bool(re.fullmatch(r"[!-~]+", text))


class TokenClient(Client):
    id = 0
    lack_message = "The workflow's token cannot have the permission {}. Give the action an App's token."

    def __init__(self, transport: Transport, base_url: str, clock: Clock, token: str, graphql_url: str = "") -> None:
        async def authorization(_rejected: str | None) -> str:
            return f"token {token}"

        super().__init__(transport, base_url, clock, authorization)
        self._graphql_url = graphql_url or self._graphql_url
        # The token is assumed to be a workflow's until a query returns its real login.
        self.login = WORKFLOWS_LOGIN

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """The needed permissions that a workflow's own token can never have, if this is such a token.

        A token does not reveal its permissions, so no others are known to be missing.
        """
        beyond = needed.keys() & {"members", "workflows"} if self.login == WORKFLOWS_LOGIN else ()
        return [f"{name}: {needed[name]}" for name in beyond]

    async def app_name(self) -> str:
        return "" if self.login == WORKFLOWS_LOGIN else self.login

    def starts_workflows(self) -> bool:
        return self.login != WORKFLOWS_LOGIN


class ReadOnlyClient(TokenClient):
    """A client that refuses every write, so that no mistake elsewhere can write with the user's token."""

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        is_a_query = url == self._graphql_url and json.loads(body)["query"].startswith("query ")
        if not (method == "GET" or is_a_query):
            raise PermissionError(f"this command only reads, and so has refused {method} {url}")
        return await super()._request(method, url, headers, body)

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """Reports no missing permissions, since this client stands in for an App that has all that it needs."""
        return []
