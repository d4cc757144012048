"""App authentication: the JWT, and a client with a cached token for each installation."""

import asyncio
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from http import HTTPStatus
from typing import Any

import msgspec
from cachetools import LRUCache
from gidgethub import BadRequest
from gidgethub.apps import get_jwt

from bot.clock import Clock
from bot.environment import Environment
from bot.github.client import RATE_LIMIT_MESSAGE, Client
from bot.github.transport import Reply, Transport

_AGES_TO_TRY_AGAIN_AT = timedelta(seconds=1), timedelta(seconds=5)
_RENEWAL_MARGIN = timedelta(minutes=5)
_LEVELS = ("", "read", "write", "admin")


class Uninstalled(Exception):
    """The installation does not exist."""


class _Token(msgspec.Struct):
    token: str
    expires_at: datetime
    permissions: dict[str, str] = {}


def missing_permissions(needed: dict[str, str], granted: dict[str, str]) -> list[str]:
    return [
        f"{name}: {level}"
        for name, level in needed.items()
        if _LEVELS.index(granted.get(name, "")) < _LEVELS.index(level)
    ]


def jwt_signer(environment: Environment) -> Callable[[], str]:
    # The key is loaded once, since a loaded key signs a hundred times faster than PEM text.
    key: Any = environment.private_key()
    return lambda: get_jwt(app_id=environment.gh_app_id, private_key=key)


class Installation(Client):
    lack_message = "The App lacks the permission {}, which an owner can grant in its settings."

    def __init__(self, app: "GitHubApp", installation_id: int) -> None:
        super().__init__(app.transport, app.base_url, app.clock, self._authorization)
        self.id = installation_id
        self._app = app
        self._token: _Token | None = None
        self._token_made_at = app.clock.now()
        self._renewing = asyncio.Lock()

    async def lacks(self, needed: dict[str, str]) -> list[str]:
        return missing_permissions(needed, (await self.token()).permissions)

    async def app_name(self) -> str:
        return await self._app.slug()

    def starts_workflows(self) -> bool:
        return True

    def drop_token(self) -> None:
        """Makes the next request fetch a new token, since a token keeps the permissions that it was made with."""
        self._token = None

    async def token(self) -> _Token:
        async with self._renewing:
            if not self._token or self._token.expires_at - self.clock.now() < _RENEWAL_MARGIN:
                try:
                    reply = await self._app.send("POST", f"/app/installations/{self.id}/access_tokens")
                except BadRequest as error:
                    if error.status_code == 404:
                        raise Uninstalled from None
                    raise
                self._token, self._token_made_at = msgspec.convert(reply, _Token), self.clock.now()
            return self._token

    async def _send(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> Reply:
        """Sends a request, and sends it again if it gets a 403 while the token is only seconds old.

        A new token takes a moment to reach all of GitHub's servers, so its first refusals are not final.
        """
        reply = await super()._send(method, url, headers, body)
        for at in [self._token_made_at + age for age in _AGES_TO_TRY_AGAIN_AT]:
            if reply[0] == HTTPStatus.FORBIDDEN and self.clock.now() < at and not RATE_LIMIT_MESSAGE.search(reply[2]):
                await self.clock.sleep_until(at)
                reply = await super()._send(method, url, headers, body)
        return reply

    async def _authorization(self, rejected: str | None) -> str:
        if self._token and rejected == f"token {self._token.token}":
            self.drop_token()
        return f"token {(await self.token()).token}"


class GitHubApp(Client):
    def __init__(self, transport: Transport, base_url: str, clock: Clock, sign_jwt: Callable[[], str]) -> None:
        async def authorization(_rejected: str | None) -> str:
            return f"bearer {sign_jwt()}"

        super().__init__(transport, base_url, clock, authorization)
        self.transport = transport
        self._installations: LRUCache[int, Installation] = LRUCache(1000)
        self._slug = ""

    def installation(self, installation_id: int) -> Installation:
        if installation_id not in self._installations:
            self._installations[installation_id] = Installation(self, installation_id)
        return self._installations[installation_id]

    async def installation_on(self, full_name: str) -> int | None:
        """The id of the repository's installation, or None if the App is not installed there."""
        try:
            return int((await self.getitem("/repos/{+name}/installation", {"name": full_name}))["id"])
        except BadRequest as error:
            if error.status_code == 404:
                return None
            raise

    async def slug(self) -> str:
        self._slug = self._slug or (await self.getitem("/app"))["slug"]
        return self._slug
