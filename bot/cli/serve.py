"""`usher serve`: run the server and a worker."""

import structlog
import typer
import uvloop

from bot.cli.options import DryRunOption, RecordOption
from bot.environment import read_environment
from bot.jobs.process import stop_signal, working
from bot.listening import listening
from bot.logs import start_logging
from bot.web.server import make_app


def run(context: typer.Context, dry_run: DryRunOption = False, record: RecordOption = None) -> None:
    """It needs GH_APP_ID, GH_PRIVATE_KEY and GH_SECRET, and reads DATABASE_URL, HOST and PORT."""
    environment = read_environment()
    environment.require("GH_APP_ID", "GH_PRIVATE_KEY", "GH_SECRET")
    start_logging()

    async def serve() -> None:
        stop = stop_signal()
        async with (
            working(environment, context.obj(), dry_run, record) as services,
            listening(make_app(services), environment.host, environment.port) as address,
        ):
            structlog.get_logger().info("listening", address=address, dry_run=dry_run)
            await stop.wait()

    uvloop.run(serve())
