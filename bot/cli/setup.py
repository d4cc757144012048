"""`usher setup`: create the GitHub App."""

import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from bot.admin.credentials import check_can_create
from bot.admin.manifest import web_address
from bot.admin.setup import Outcome, Setup
from bot.dispatch.feature import Need, needs_of
from bot.environment import read_environment
from bot.github.hosts import api_of
from bot.github.transport import over_http
from bot.jobs.process import stop_signal
from bot.listening import LOOPBACK, listening
from bot.terminal import note, printable


def run(
    context: typer.Context,
    github: Annotated[
        str, typer.Option(metavar="URL", help="Your GitHub Enterprise. Default: GH_API_URL's, or github.com.")
    ] = "",
    output: Annotated[Path, typer.Option(metavar="FILE", help="A new file for the credentials.")] = Path(".env"),
    port: Annotated[int, typer.Option(min=0, max=65535, help="On loopback. Default: any free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, where there is a screen.")] = True,
) -> None:
    """A page on this machine asks a few questions, GitHub creates the App, and its credentials are saved."""
    api_url = api_of(web_address(github, "--github").geturl()) if github else read_environment().gh_api_url
    check_can_create(output)
    setup = uvloop.run(_serve(api_url, needs_of(context.obj()), output, port, browser))
    if not setup.outcome:
        lost = "The App exists, but its key was never saved. Delete the App on GitHub, and run this again."
        note(lost if setup.unsaved else "Stopped. Nothing was saved.")
        raise typer.Exit(1)
    print(*map(printable, _next_steps(setup.outcome)), sep="\n")


async def _serve(api_url: str, needs: list[Need], output: Path, port: int, browser: bool) -> Setup:
    async with over_http() as transport:
        setup = Setup(transport, api_url, needs, output)
        setup.finished = stop_signal()  # Ctrl-C ends it too
        async with listening(setup.web_app(), LOOPBACK, port) as address:
            link, number = f"{address}/?state={setup.state}", address.rpartition(":")[2]
            note(f"Open {link}")
            note(f"From another machine, first run there: ssh -L {number}:{LOOPBACK}:{number} USER@THIS-MACHINE")
            if browser and _has_screen():
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
            await setup.finished.wait()
            async with setup.save_lock:  # wait for a save in progress
                return setup


def _has_screen() -> bool:
    """Whether a graphical browser is likely to open. A text browser would take over the terminal."""
    return sys.platform == "darwin" or any(os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))


def _next_steps(outcome: Outcome) -> Iterator[str]:
    yield f"Created the App {outcome.slug}. Its credentials are in {outcome.file}, which only you can read."
    if not outcome.github_has_secret:
        yield "GitHub did not take the webhook secret. Paste GH_SECRET from that file into the App's settings."
    yield ""
    yield f"1. Deploy ({outcome.platform.name}). {outcome.platform.advice}"
    yield from (f"     {command}" for command in outcome.platform.commands_for(outcome.file))
    yield f"2. Install the App: {outcome.install_url}"
    yield "3. Check it with `usher doctor`, where the server runs or with the file's variables set."
    yield "   The dashboard is at the server's address. Its password is USHER_PASSWORD in the file."
