"""usher demo"""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterable
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
import uvloop

from bot.cli.process import stop_signal, working
from bot.cli.progress import note
from bot.cli.writes import describe
from bot.clock import Clock
from bot.dispatch.feature import Feature
from bot.environment import Environment
from bot.github.offline.github import OfflineGitHub
from bot.github.offline.keys import new_private_key
from bot.github.offline.webhooks import Delivery, about_comment, about_installation, about_pull
from bot.github.transport import over_http
from bot.logs import start_logging
from bot.replay.made_up import add_made_up_project
from bot.store.sqlite_runner import SQLiteRunner
from bot.web.server import listening, make_app

LOOPBACK = "127.0.0.1"

Deliver = Callable[[str, Delivery], Awaitable[None]]


def run(
    context: typer.Context,
    serve: Annotated[bool, typer.Option("--serve", help="Keep the dashboard up afterwards.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the dashboard. Default: any free one.")] = 0,
) -> None:
    """The real server talks to an offline GitHub on loopback."""
    start_logging(logging.WARNING)
    with TemporaryDirectory() as folder:
        uvloop.run(_demo(context.obj(), folder, serve, port))


async def _demo(features: Iterable[Feature], folder: str, serve: bool, port: int) -> None:
    github = OfflineGitHub(Clock())
    async with listening(github.web_app(), LOOPBACK, 0) as api, over_http() as request:
        environment = Environment(
            gh_app_id="1",
            gh_private_key=new_private_key(),
            gh_secret=secrets.token_hex(),
            gh_api_url=api,
            database_url=f"sqlite:///{folder}/demo.db",
            usher_password=secrets.token_urlsafe(9),
            usher_pace_writes=False,
        )
        async with working(environment, features) as services, listening(make_app(services), LOOPBACK, port) as address:

            async def deliver(story: str, delivery: Delivery) -> None:
                start = len(github.requests)
                await request("POST", f"{address}/webhook", *delivery.signed(environment.gh_secret))
                assert isinstance(services.runner, SQLiteRunner)
                await asyncio.wait_for(services.runner.settle(), 30)
                writes = [describe(each) for each in github.requests[start:] if each.is_write]
                print(f"── {story}", *writes or [""], sep="\n", flush=True)

            await _story(github, deliver)
            if serve:
                stop = stop_signal()
                note(f"The dashboard is at {address}/ (any user name, password {environment.usher_password}).")
                note("Ctrl-C stops it.")
                await stop.wait()


async def _story(github: OfflineGitHub, deliver: Deliver) -> None:
    project = add_made_up_project(github)
    assert project.installation
    await deliver(
        f"Usher is installed on {project.full_name}, a made-up project, and reads its {len(project.pulls)} merges.",
        about_installation(project.installation, "created", project),
    )
    files = ["src/parser/lexer.py", "src/parser/errors.py"]
    first = github.open_pull(project, "newcomer", title="[Parser] Point errors at the right column", files=files)
    await deliver(f"A newcomer opens #{first.number}: {first.title}", about_pull(first, "opened"))
    away = github.add_comment(first, github.user("mei"), "/usher away 2w")
    await deliver(f"mei, who reviews most of the docs, comments: {away.body}", about_comment(first, away))
    second = github.open_pull(project, "tomas", title="[Docs] Explain proxies", files=["docs/install.md"])
    await deliver(f"tomas opens #{second.number}: {second.title}", about_pull(second, "opened"))
