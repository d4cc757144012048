"""`usher worker`: run an extra worker."""

import structlog
import typer
import uvloop

from bot.cli.options import DryRunOption, RecordOption
from bot.environment import read_environment
from bot.errors import BadInput
from bot.jobs.process import stop_signal, working
from bot.logs import start_logging


def run(context: typer.Context, dry_run: DryRunOption = False, record: RecordOption = None) -> None:
    """It takes the same variables as `serve`, and listens on no port."""
    environment = read_environment()
    if environment.database_url.startswith("sqlite"):
        raise BadInput("DATABASE_URL: further workers need PostgreSQL. On SQLite, `usher serve` does all the work")
    start_logging()

    async def work() -> None:
        stop = stop_signal()
        async with working(environment, context.obj(), dry_run, record):
            structlog.get_logger().info("working", dry_run=dry_run)
            await stop.wait()

    uvloop.run(work())
