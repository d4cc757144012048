"""`usher action`: one run inside GitHub Actions."""

import asyncio
import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from bot.action.inputs import read_inputs
from bot.action.report import annotation
from bot.action.run import Failed, Run
from bot.clock import Clock
from bot.dispatch.feature import Feature
from bot.errors import BadInput, without_credentials
from bot.github.transport import over_http


def run(
    context: typer.Context,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the history here between runs.")] = None,
) -> None:
    """It reads GITHUB_TOKEN, and the variables that GitHub Actions sets."""
    # Logging is off, because the Actions runner obeys workflow commands in whatever is printed.
    logging.disable()
    try:
        asyncio.run(_run(context.obj(), cache))
    except (BadInput, Failed) as error:
        cause = without_credentials(str(error))
        typer.echo(annotation("error", cause) if os.environ.get("GITHUB_ACTIONS") else f"usher: {cause}", err=True)
        raise typer.Exit(2 if isinstance(error, BadInput) else 1) from None


async def _run(features: tuple[Feature, ...], cache: Path | None) -> None:
    inputs = read_inputs(os.environ)
    async with over_http() as transport:
        await Run(inputs, features, transport, Clock(), cache).run()
