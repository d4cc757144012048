"""`usher replay`: run recorded webhooks offline, or send them to a server."""

import gc
import json
import logging
import uuid
from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer
import uvloop

from bot.cli.options import HistoryOption
from bot.config.loading import CONFIG_PATHS, Schema, load_config
from bot.dispatch.feature import schema_of
from bot.environment import read_environment
from bot.errors import BadInput
from bot.github.deliveries import Delivery
from bot.github.transport import Unavailable, over_http
from bot.history.jsonl import read_history
from bot.local.checkout import read_files
from bot.local.config import config_sources
from bot.local.writes import describe
from bot.logs import start_logging
from bot.offline.github.graph import GUIDES
from bot.offline.github.model import Pull, stamp
from bot.offline.replay.player import Given, Played, Player, Write
from bot.offline.replay.recordings import Recorded, read_recordings
from bot.owners.ownership import owner_files
from bot.terminal import note, printable


def run(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="A .json or .jsonl file, or a folder of them.")
    ],
    history: HistoryOption = None,
    checkout: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The default branch's files: config and owner files.")
    ] = None,
    files: Annotated[str | None, typer.Option(metavar="A,B", help="The paths that each pull request changes.")] = None,
    event: Annotated[str | None, typer.Option(metavar="NAME", help="The event of bare payloads.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each write.")] = False,
    to: Annotated[str | None, typer.Option(metavar="URL", help="Sign with GH_SECRET and send to a server.")] = None,
) -> None:
    """Nothing reaches GitHub. With --to, the server that receives them does whatever it is set up to do."""
    recordings = read_recordings(paths, event)
    if to:
        if history or checkout or files or as_json:
            raise BadInput("--to sends only the payloads, so it takes no --history, --checkout, --files or --json")
        return uvloop.run(_send(recordings, to))
    start_logging(logging.ERROR)
    given = Given(history=read_history(history) if history else None)
    if files is not None:
        given.files = [path.strip().removeprefix("./") for path in files.split(",") if path.strip()]
    if checkout:
        # Reading no files still checks the folder, so a wrong one is refused before anything is played.
        read_files(checkout, [])
        given.checkout = lambda changed: _relevant_files(checkout, tuple(changed), schema_of(context.obj()))
    # Spare the garbage collector from walking the loaded recordings again and again.
    gc.freeze()
    return uvloop.run(_play(Player(context.obj(), given), recordings, as_json))


@lru_cache(maxsize=1000)
def _relevant_files(checkout: Path, changed: tuple[str, ...], schema: Schema) -> dict[str, str]:
    """The config, guide and owner files that the server could fetch for a pull request with these paths."""
    codeowners = load_config(config_sources(checkout), {}, schema).policy.reviewers.codeowners
    return read_files(checkout, [*CONFIG_PATHS, *GUIDES, *owner_files(list(changed), codeowners, limit=None)])


async def _play(player: Player, recordings: list[Recorded], as_json: bool) -> None:
    failed, unwanted = False, Counter[str]()
    async for played in player.play(recordings):
        if as_json:
            for pull, request in (*played.by_timers, *played.writes):
                print(json.dumps(request._asdict() | {"at": stamp(request.at), "number": pull and pull.number}))
        else:
            _show(played)
        if not played.is_wanted:
            unwanted[_kind(played)] += 1
        for failure in played.failures:
            failed = True
            note(f"{played.recorded.place}: {failure}")
    if unwanted:
        kinds = ", ".join(f"{kind} ({count:,})" for kind, count in unwanted.most_common())
        note(f"No feature acts on {unwanted.total():,} of the deliveries: {kinds}.")
    for fact in player.missing_facts:
        note(f"The recording lacked {fact}.")
    if failed:
        raise typer.Exit(1)


def _kind(played: Played) -> str:
    entry = played.recorded.entry
    return ".".join(filter(None, [entry.event, entry.payload.get("action")]))


def _show(played: Played) -> None:
    def show_by_thread(cause: str, writes: list[Write]) -> None:
        for (pull, at), group in groupby(writes, lambda write: (write.pull, write.request.at)):
            print(_heading(cause, pull, at), *(describe(write.request) for write in group), sep="\n")

    show_by_thread("timer", played.by_timers)
    own = [describe(write.request) for write in played.writes if write.pull in (played.pull, None)]
    print(_heading(_kind(played), played.pull, played.at), *own or ["Writes nothing."], sep="\n")
    show_by_thread("as a result, on", [write for write in played.writes if write.pull not in (played.pull, None)])


def _heading(cause: str, pull: Pull | None, at: datetime) -> str:
    subject = f" {pull.repository.full_name}#{pull.number}: {pull.title}" if pull else ""
    return printable(f"── {cause}{subject} ({at.astimezone(UTC):%Y-%m-%d %H:%M} UTC)")


async def _send(recordings: list[Recorded], address: str) -> None:
    environment = read_environment()
    environment.require("GH_SECRET")
    if not address.startswith(("http://", "https://")):
        raise BadInput(f"--to {address}: expected an address such as http://127.0.0.1:8080/webhook")
    if not urlsplit(address).path.strip("/"):
        address = f"{address.rstrip('/')}/webhook"
    async with over_http() as request:
        for recorded in recordings:
            entry = recorded.entry
            delivery = Delivery(entry.event, entry.payload, entry.guid or str(uuid.uuid4()))
            try:
                status, _, answer = await request("POST", address, *delivery.signed(environment.gh_secret))
            except Unavailable:
                raise BadInput(f"--to {address}: no answer. Is `usher serve` running there?") from None
            outcome = printable(f"{recorded.place}: {status} {answer[:200].decode(errors='replace')}")
            if status >= 300:
                raise BadInput(outcome)
            print(outcome)
