"""`usher import github`: history from merged pull requests, through GitHub's API."""

import asyncio
import os
import re
from typing import Annotated

import typer
from gidgethub import BadRequest

from bot.cli.options import DestinationOption, OutputOption
from bot.clock import Clock
from bot.environment import Environment, read_environment
from bot.errors import BadInput, Later
from bot.github.app import GitHubApp, jwt_signer
from bot.github.client import Client, QueryRefused
from bot.github.merged import read_merges
from bot.github.remote import Gone, Remote
from bot.github.token import TokenClient
from bot.github.transport import Transport, Unavailable, over_http
from bot.history.accounts import under_latest_logins
from bot.history.change import Change
from bot.local.database import checked_name
from bot.local.destination import check_destination, save
from bot.records.progress import Progress
from bot.terminal import note


def run(
    sources: Annotated[list[str], typer.Argument(metavar="OWNER/NAME...", help="Repositories, or their addresses.")],
    repo: DestinationOption = None,
    output: OutputOption = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most to read. Default: USHER_HISTORY_LIMIT.")] = None,
) -> None:
    """It uses GH_TOKEN or GITHUB_TOKEN, or else the App. With no --repo or --output, each goes into the database."""
    names = [checked_name(re.sub(r"^https?://[^/]+/|(\.git)?/?$", "", source)) for source in sources]
    if len(names) > 1 and (repo or output):
        raise BadInput("numbers from different repositories would clash; import one at a time with --repo or --output")
    environment = read_environment()
    for name in names:
        destination = repo or (None if output else name)
        check_destination(destination, output)
        changes = asyncio.run(_read(environment, name, limit or environment.usher_history_limit))
        save(under_latest_logins(sorted(changes, key=lambda c: c.merged_at)), destination, output, from_github=True)


async def _read(environment: Environment, name: str, limit: int) -> list[Change]:
    clock, progress = Clock(), Progress()
    changes: list[Change] = []
    async with over_http() as transport:
        while not progress.caught_up_to:
            try:
                remote = Remote(await _client(environment, transport, name), name)
                async for page, reached in read_merges(remote, progress, limit, clock):
                    changes, progress = changes + page, reached
                    note(f"{name}: {len(changes):,} merged pull requests read")
            except Later as wait:
                note(f"Waiting for {wait} until {wait.at:%H:%M:%S} UTC.")
                await clock.sleep_until(wait.at)
            except Unavailable as error:
                raise BadInput(f"{environment.gh_api_url}: {error}. Nothing was imported") from None
            except (Gone, QueryRefused, BadRequest) as error:
                cause = "no such repository" if isinstance(error, Gone) else error
                raise BadInput(f"{name}: {cause}. Check the name, and that the token or the App can read it") from None
    return changes


async def _client(environment: Environment, transport: Transport, name: str) -> Client:
    if token := (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip():
        return TokenClient(transport, environment.gh_api_url, Clock(), token)
    if not environment.gh_app_id:
        raise BadInput("GH_TOKEN: not set. Give a personal token there, or the App's GH_APP_ID and GH_PRIVATE_KEY")
    app = GitHubApp(transport, environment.gh_api_url, Clock(), jwt_signer(environment))
    if not (installation_id := await app.installation_on(name)):
        raise Gone(name)
    return app.installation(installation_id)
