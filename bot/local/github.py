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
from bot.github.remote import Gone, Remote
from bot.github.token import ReadOnlyClient, could_be_a_token
from bot.github.transport import Transport, Unavailable, over_http
from bot.terminal import note

T = TypeVar("T")
MakeClient = Callable[[Transport, str], Awaitable[Client]]

NO_TOKEN = "GH_TOKEN: not set. Put a token that can read the repository there, or sign in with `gh auth login`"
FAILURES = (Unavailable, Gone, QueryRefused, BadRequest)


class NoSuchRepository(BadInput):
    def __init__(self, message: str, missing: str) -> None:
        super().__init__(message)
        self.missing = missing  # OWNER/NAME, with #NUMBER if only that is missing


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
    return ReadOnlyClient(transport, read_environment().gh_api_url, Clock(), _users_token())


def on_github(name: str, work: Callable[[Remote], Awaitable[T]], make_client: MakeClient = as_the_user) -> T:
    """Runs `work` on a repository, and again after waiting out a rate limit. Each of FAILURES becomes BadInput."""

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
    except FAILURES as error:
        raise refusal_of(name, error) from None


def refusal_of(name: str, error: Exception) -> BadInput:
    """Converts one of FAILURES to an error that is worded for the user."""
    if isinstance(error, Unavailable):
        return BadInput(f"{read_environment().gh_api_url}: {error}")
    advice = "Check the name, and that the token or the App can read it"
    if isinstance(error, Gone):
        return NoSuchRepository(f"{name}: no such repository. {advice}", missing=str(error))
    return BadInput(f"{name}: {error}. {advice}")
