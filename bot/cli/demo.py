"""`usher demo`: run the server against the offline GitHub, on a made-up project."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Iterable
from datetime import datetime, timedelta
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
import uvloop

from bot.clock import Clock
from bot.dispatch.feature import Feature
from bot.environment import Environment
from bot.github.app import jwt_signer
from bot.github.deliveries import Delivery
from bot.github.transport import over_http
from bot.jobs.process import stop_signal
from bot.jobs.services import open_services
from bot.jobs.upkeep import start_upkeep
from bot.jobs.worker import start_working
from bot.listening import LOOPBACK, listening
from bot.local.writes import describe
from bot.logs import start_logging
from bot.offline import demo_activity
from bot.offline.github.api import OfflineGitHub
from bot.offline.github.keys import new_private_key
from bot.offline.github.model import BranchRule, Repository, Review
from bot.offline.github.webhooks import about_comment, about_installation, about_pull
from bot.offline.made_up import add_made_up_project
from bot.store.sqlite_runner import SQLiteRunner
from bot.terminal import note
from bot.web.server import make_app

RunStep = Callable[[str, Delivery | timedelta], Awaitable[None]]
SILENCE, WAIT_FOR_A_SECOND = timedelta(days=3), timedelta(days=3, hours=12)


def run(
    context: typer.Context,
    serve: Annotated[bool, typer.Option("--serve", help="Keep the dashboard up afterwards.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the dashboard. Default: any free one.")] = 0,
) -> None:
    """The real server talks to an offline GitHub on loopback."""
    start_logging(logging.WARNING)
    with TemporaryDirectory() as folder:
        uvloop.run(_demo(context.obj(), folder, serve, port))


class _OffsetClock(Clock):
    """A clock that starts in the past, so that the dashboard has several days to show."""

    def __init__(self, behind: timedelta) -> None:
        self.behind = behind

    def now(self) -> datetime:
        return super().now() - self.behind

    async def sleep_until(self, moment: datetime) -> None:
        """While the clock is behind real time, it jumps ahead instead of waiting."""
        self.behind = max(min(self.behind, super().now() - moment), timedelta())
        await super().sleep_until(moment)

    async def catch_up(self, span: timedelta, runner: SQLiteRunner) -> None:
        """Moves the clock forward by `span`, running each timer on the way."""
        goal = self.behind - span
        while (timer := runner.next_timer()) and (lag := super().now() - timer) > goal:
            self.behind = min(self.behind, lag)
            await runner.settle()
        self.behind = min(self.behind, max(goal, timedelta()))


async def _demo(features: Iterable[Feature], folder: str, serve: bool, port: int) -> None:
    clock = _OffsetClock(SILENCE + WAIT_FOR_A_SECOND + demo_activity.LENGTH)
    # Start on a Monday, so that no weekend changes the story.
    clock.behind += timedelta(days=clock.now().weekday())
    github = OfflineGitHub(clock)
    async with listening(github.web_app(), LOOPBACK, 0) as api, over_http(through_proxies=False) as request:
        environment = Environment(
            gh_app_id="1",
            gh_private_key=new_private_key(),
            gh_secret=secrets.token_hex(),
            gh_api_url=api,
            database_url=f"sqlite:///{folder}/demo.db",
            usher_password=secrets.token_hex(6),
            usher_pace_writes=False,
        )
        async with (
            open_services(environment, features, request, jwt_signer(environment), clock=clock) as services,
            listening(make_app(services), LOOPBACK, port) as address,
        ):
            await start_working(services)
            runner = services.runner
            assert isinstance(runner, SQLiteRunner)

            async def deliver(delivery: Delivery) -> None:
                await request("POST", f"{address}/webhook", *delivery.signed(environment.gh_secret))
                await asyncio.wait_for(runner.settle(), 30)

            async def run_step(caption: str, step: Delivery | timedelta) -> None:
                start = len(github.requests)
                await (clock.catch_up(step, runner) if isinstance(step, timedelta) else deliver(step))
                writes = [describe(each) for each in github.requests[start:] if each.is_write]
                print(f"── {caption}", *writes or [""], sep="\n", flush=True)

            project = add_made_up_project(github)
            await _run_steps(github, project, run_step)
            if serve:
                stop = stop_signal()
                start_logging(logging.CRITICAL)  # the simulated failures are intended
                await clock.catch_up(clock.behind - demo_activity.LENGTH, runner)
                await demo_activity.simulate(github, project, deliver, lambda span: clock.catch_up(span, runner))
                start_logging(logging.WARNING)
                await start_upkeep(services)
                note(
                    f"{demo_activity.LENGTH.days} made-up days later, with a broken config and a parked job among them:"
                )
                note(f"The dashboard is at {address}/ (any user name, password {environment.usher_password}).")
                note("Ctrl-C stops it.")
                await stop.wait()


async def _run_steps(github: OfflineGitHub, project: Repository, run_step: RunStep) -> None:
    assert project.installation
    await run_step(
        f"Usher is installed on {project.full_name}, a made-up project, and reads its {len(project.pulls)} merges.",
        about_installation(project.installation, "created", project),
    )
    files = ["src/parser/lexer.py", "src/parser/errors.py"]
    first = github.open_pull(project, "newcomer", title="[Parser] Point errors at the right column", files=files)
    await run_step(f"A newcomer opens #{first.number}: {first.title}", about_pull(first, "opened"))
    await run_step("The one who was asked stays silent, so Usher brings in the next.", SILENCE)
    away = github.add_comment(first, github.user("mei"), "/usher away 2w")
    await run_step(f"mei, who reviews most of the docs, comments: {away.body}", about_comment(first, away))
    await _show_a_wait_and_a_second_approval(github, project, run_step)


async def _show_a_wait_and_a_second_approval(github: OfflineGitHub, project: Repository, run_step: RunStep) -> None:
    project.protected_branches["release"] = BranchRule(approvals=2)
    details = {"title": "[Docs] Explain proxies", "files": ["src/net/client.py", "docs/install.md"], "base": "release"}
    pull = github.open_pull(project, "tomas", labels=["blocked"], **details)
    caption = f"tomas opens #{pull.number} with the label blocked, for a branch that requires two approvals."
    await run_step(caption, about_pull(pull, "opened"))
    pull.remove_label("blocked", pull.author)
    await run_step("tomas takes the label off.", about_pull(pull, "unlabeled"))
    pull.add_review(Review(github.user("kenji"), "APPROVED", pull.head, github.clock.now()))
    await run_step("kenji approves.", about_pull(pull, "submitted", "pull_request_review", github.user("kenji")))
    await run_step("No second approval comes by itself, so Usher asks for one.", WAIT_FOR_A_SECOND)
