"""`usher setup`: create the GitHub App."""

import asyncio
import os
import sys
import threading
import time
import webbrowser
from collections.abc import Callable, Iterator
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

# GitHub sends the App's private key only once, so giving up on a slow answer would lose the key.
SECONDS_FOR_THE_KEY = 1800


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
    if setup.what_is_left:
        note(setup.what_is_left)
    if not setup.has_succeeded:
        raise typer.Exit(1)


async def _serve(api_url: str, needs: list[Need], output: Path, port: int, browser: bool) -> Setup:
    async with over_http(SECONDS_FOR_THE_KEY) as transport:
        setup, stop = Setup(transport, api_url, needs, output, _print_next_steps), stop_signal()
        async with listening(setup.web_app(), LOOPBACK, port) as address:
            link, number = f"{address}/?state={setup.state}", address.rpartition(":")[2]
            note(f"Open {link}")
            note(f"From another machine, first run there: ssh -L {number}:{LOOPBACK}:{number} USER@THIS-MACHINE")
            if browser and _has_screen():
                threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
            await _until(stop, lambda: setup.has_succeeded and time.monotonic() > setup.visited_at + _lingering())
            if setup.is_waiting_for_a_key and not setup.has_succeeded:
                stop.clear()
                note("The App exists, and GitHub sends its key only once. Waiting for it; Ctrl-C again gives it up.")
                await _until(stop, lambda: not setup.is_waiting_for_a_key)
            return setup


async def _until(stop: asyncio.Event, is_done: Callable[[], bool]) -> None:
    while not (stop.is_set() or is_done()):  # noqa: ASYNC110 (it waits for a time as well as for events)
        await asyncio.sleep(0.1)


def _lingering() -> float:
    """For how many seconds the last page stays up after a visit. A script should not have to wait long."""
    return 3600 if sys.stdin and sys.stdin.isatty() else 5


def _print_next_steps(outcome: Outcome) -> None:
    print(*map(printable, _next_steps(outcome)), sep="\n", flush=True)
    note("The page stays up for a while. Ctrl-C ends set-up.")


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
