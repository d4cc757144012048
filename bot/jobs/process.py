"""What `serve` and `worker` share: a process that works until it is told to stop."""

import asyncio
import gc
import signal
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from bot.dispatch.feature import Feature
from bot.environment import Environment
from bot.github.app import jwt_signer
from bot.github.transport import over_http
from bot.jobs.services import Services, open_services
from bot.jobs.upkeep import start_upkeep, watch_the_clock
from bot.jobs.worker import start_working
from bot.store.database import DatabaseDown


@asynccontextmanager
async def working(
    environment: Environment, features: Iterable[Feature], dry_run: bool = False, record_to: Path | None = None
) -> AsyncIterator[Services]:
    sign_jwt = jwt_signer(environment)
    environment.require_lasting_database()
    if record_to:
        record_to.mkdir(mode=0o700, parents=True, exist_ok=True)
    async with (
        over_http() as transport,
        open_services(environment, features, transport, sign_jwt, dry_run=dry_run, record_to=record_to) as services,
    ):
        await start_working(services)
        await start_upkeep(services)
        # Freezing saves the garbage collector from walking the libraries' objects again and again.
        gc.freeze()
        # While a thread learns a history, the event loop waits this many seconds after each system call. The default is
        # ten times as long.
        sys.setswitchinterval(0.0005)
        watching = asyncio.create_task(_keep_watching_the_clock(services))
        try:
            yield services
        finally:
            watching.cancel()


async def _keep_watching_the_clock(services: Services) -> None:
    """Checks the clock every minute. Each job checks it too, but after a jump no job may be due."""
    while True:
        await asyncio.sleep(60)
        with suppress(*DatabaseDown):
            await watch_the_clock(services)


def stop_signal() -> asyncio.Event:
    """Returns an event that SIGTERM or SIGINT sets, however often they come."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
