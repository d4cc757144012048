"""Acting with a token that someone gave us: a workflow's, an App's or a person's."""

import json
import re
from collections.abc import Mapping

from bot.clock import Clock
from bot.github.client import Client
from bot.github.transport import Reply, Transport

WORKFLOWS_LOGIN = "github-actions"  # under which every workflow of every repository comments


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
        self.login = WORKFLOWS_LOGIN  # until GitHub has said

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """A token does not tell its permissions, so this knows only those that no workflow can grant."""
        beyond = needed.keys() & {"members", "workflows"} if self.login == WORKFLOWS_LOGIN else ()
        return [f"{name}: {needed[name]}" for name in beyond]

    async def app_name(self) -> str:
        return "" if self.login == WORKFLOWS_LOGIN else self.login

    def starts_workflows(self) -> bool:
        return self.login != WORKFLOWS_LOGIN


class ReadOnlyClient(TokenClient):
    """It refuses every write, so that no mistake elsewhere can make one with the user's token."""

    async def _request(self, method: str, url: str, headers: Mapping[str, str], body: bytes = b"") -> Reply:
        is_a_query = url == self._graphql_url and json.loads(body)["query"].startswith("query ")
        if not (method == "GET" or is_a_query):
            raise PermissionError(f"this command only reads, and so has refused {method} {url}")
        return await super()._request(method, url, headers, body)

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        """Nothing, since it stands in for an App that has what it needs."""
        return []
