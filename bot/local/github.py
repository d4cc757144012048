"""Reading a repository on GitHub from a command, with the user's own token."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import urlsplit

from gidgethub import BadRequest

from bot.clock import Clock
from bot.environment import read_environment
from bot.errors import BadInput, Later
from bot.github.client import Client, QueryRefused
from bot.github.hosts import site_of
from bot.github.merged import read_merges
from bot.github.remote import Gone, Remote
from bot.github.token import TokenClient, could_be_a_token
from bot.github.transport import Transport, Unavailable, over_http
from bot.history.change import Change, merge_order
from bot.records.progress import Progress
from bot.terminal import note

T = TypeVar("T")
MakeClient = Callable[[Transport, str], Awaitable[Client]]

NO_TOKEN = "GH_TOKEN: not set. Put a token that can read the repository there, or sign in with `gh auth login`"


def token_variable() -> str:
    return os.environ.get("GH_TOKEN", "").strip() or os.environ.get("GITHUB_TOKEN", "").strip()


def _users_token() -> str:
    token = token_variable()
    if not token and (gh := shutil.which("gh")):
        command = [gh, "auth", "token", "--hostname", urlsplit(site_of(read_environment().gh_api_url)).netloc]
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        token = "" if answer.returncode else answer.stdout.strip()
    if not could_be_a_token(token):
        raise BadInput("GH_TOKEN: holds a character that no token has" if token else NO_TOKEN)
    return token


async def as_the_user(transport: Transport, name: str) -> Client:
    return TokenClient(transport, read_environment().gh_api_url, Clock(), _users_token())


def on_github(name: str, work: Callable[[Remote], Awaitable[T]], make_client: MakeClient = as_the_user) -> T:
    """Runs the work again after a rate limit, and turns any other failure into BadInput."""

    async def run() -> T:
        async with over_http() as transport:
            while True:
                try:
                    return await work(Remote(await make_client(transport, name), name))
                except Later as wait:
                    note(f"Waiting for {wait} until {wait.at:%H:%M:%S} UTC.")
                    await Clock().sleep_until(wait.at)

    try:
        return asyncio.run(run())
    except Unavailable as error:
        raise BadInput(f"{read_environment().gh_api_url}: {error}") from None
    except (Gone, QueryRefused, BadRequest) as error:
        cause = "no such repository" if isinstance(error, Gone) else error
        raise BadInput(f"{name}: {cause}. Check the name, and that the token or the App can read it") from None


class Merges:
    """Merged pull requests, and how far reading them has come."""

    def __init__(self) -> None:
        self._by_number: dict[int, Change] = {}
        self._progress = Progress()

    @property
    def changes(self) -> list[Change]:
        """The oldest merge first."""
        return sorted(self._by_number.values(), key=merge_order)

    async def read_on(self, remote: Remote, limit: int) -> None:
        """Goes on from where it stopped, and reads what is new."""
        for _ in range(2 if self._progress.started_at else 1):
            async for page, progress in read_merges(remote, self._progress, limit, remote.client.clock):
                is_long = bool(progress.started_at or self._progress.started_at or not self._progress.caught_up_to)
                self._by_number |= {change.number: change for change in page}
                self._progress = progress
                if is_long:
                    note(f"{remote.full_name}: {len(self._by_number):,} merged pull requests read")
