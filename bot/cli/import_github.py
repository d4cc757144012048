"""`usher import github`: history from merged pull requests, through GitHub's API."""

from functools import partial
from typing import Annotated

import typer

from bot.cli.options import DestinationOption, OutputOption
from bot.clock import Clock
from bot.environment import read_environment
from bot.errors import BadInput
from bot.github.app import GitHubApp, jwt_signer
from bot.github.client import Client
from bot.github.remote import Gone
from bot.github.transport import Transport
from bot.history.accounts import under_latest_logins
from bot.local.destination import check_destination, save
from bot.local.github import as_the_user, on_github, token_variable
from bot.local.github_history import report_progress
from bot.local.repository_names import name_in
from bot.merges import KeptMerges, Merges


def run(
    sources: Annotated[list[str], typer.Argument(metavar="OWNER/NAME...", help="Repositories, or their addresses.")],
    repo: DestinationOption = None,
    output: OutputOption = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The most to read. Default: USHER_HISTORY_LIMIT.")] = None,
) -> None:
    """It uses GH_TOKEN or GITHUB_TOKEN, or else the App, or else `gh`'s token.

    With no --repo or --output, each goes into the database.
    """
    names = list(map(name_in, sources))
    if len(names) > 1 and (repo or output):
        raise BadInput("numbers from different repositories would clash; import one at a time with --repo or --output")
    environment = read_environment()
    for name in names:
        destination = repo or (None if output else name)
        check_destination(destination, output)
        merges = Merges(KeptMerges(), limit or environment.usher_history_limit)
        on_github(name, partial(merges.read_on, on_page=report_progress(name, merges)), _client)
        save(under_latest_logins(merges.changes()), destination, output, from_github=True)


async def _client(transport: Transport, name: str) -> Client:
    if token_variable() or not (environment := read_environment()).gh_app_id:
        return await as_the_user(transport, name)
    app = GitHubApp(transport, environment.gh_api_url, Clock(), jwt_signer(environment))
    if not (installation_id := await app.installation_on(name)):
        raise Gone(name)
    return app.installation(installation_id)
