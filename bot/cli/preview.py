"""`usher preview`: what Usher would do on one live pull request."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from bot.dispatch.feature import schema_of
from bot.errors import BadInput
from bot.github.remote import Remote
from bot.github.token import ReadOnlyClient
from bot.local.config import checked_config, config_sources
from bot.local.github import NoSuchRepository, on_github
from bot.local.writes import describe
from bot.preview.finding import Branch, forget_number, number_of, wanted_pull
from bot.preview.remote import PreviewRemote
from bot.preview.run import Person, Preview, preview
from bot.terminal import duration, note, printable

_TURNS = {
    "reviewers": "the reviewers' turn",
    "author": "the author's turn",
    "merge": "ready",
    "nobody": "nobody's turn",
}


def run(
    context: typer.Context,
    pull: Annotated[
        str, typer.Argument(metavar="[PULL]", help="A number, OWNER/NAME#N or an address. Default: this branch's.")
    ] = "",
    checkout: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Try the config and owner files here, before you commit them.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """It needs only a token: GH_TOKEN, GITHUB_TOKEN or that of `gh`. It cannot write anything."""
    features = context.obj()
    if checkout:
        checked_config(config_sources(checkout), schema_of(features))
    name, wanted = wanted_pull(pull)

    async def work(plain: Remote) -> Preview:
        client = plain.client
        assert isinstance(client, ReadOnlyClient)
        remote = PreviewRemote(client, name, checkout)
        if not isinstance(wanted, Branch):
            return await preview(remote, client, wanted, features)
        found = await preview(remote, client, await number_of(remote, wanted), features)
        if not found.is_closed:
            return found
        forget_number(remote, wanted)  # the branch may have a new pull request by now
        return await preview(remote, client, await number_of(remote, wanted), features)

    try:
        found = on_github(name, work)
    except NoSuchRepository as error:
        if "#" not in error.missing:
            raise
        raise BadInput(f"{error.missing}: no such pull request") from None
    print(msgspec.json.encode(found).decode() if as_json else "\n".join(_lines(found)))
    for problem in found.problems:
        note(f"The config is not used: {problem}")
    note(f"Nothing was written. Not known here: {'; '.join(found.lacked)}.")


def _lines(found: Preview) -> Iterator[str]:
    yield printable(f"{found.repository}#{found.number}: {found.title}")
    if found.blockers:
        yield f"\nIt is {_TURNS[found.turn]}, and is waiting for:"
    for blocker in found.blockers:
        people = f" ({', '.join(blocker.people)})" if blocker.people else ""
        yield printable(f"  {blocker.reason}{people}, since {blocker.since:%Y-%m-%d}")
    yield ""
    if not found.asked_now:
        yield printable(f"Nobody would be asked now{found.why_nobody and f': {found.why_nobody}'}.")
    rows = [(each, "asked now") for each in found.asked_now] + [(each, "told now") for each in found.told]
    rows += [(each, _when(each, found.at)) for each in found.asked_later]
    rows += [(each, "passed over") for each in found.passed_over]
    widths = [max(map(len, column), default=0) for column in ([each.login for each, _ in rows], [w for _, w in rows])]
    for person, when in rows:
        yield printable(f"  {person.login:<{widths[0]}}  {when:<{widths[1]}}  {person.reason}")
    yield "\nUsher would write:\n" if found.writes else "\nUsher would write nothing now."
    yield from map(describe, found.writes)


def _when(person: Person, now: datetime) -> str:
    if not person.at:
        return "after the wait"
    return f"if nobody answers in {duration((person.at - now).total_seconds() / 3600)}"
