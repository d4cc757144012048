"""`usher queue`: a repository's open pull requests, by whose turn it is."""

import json
from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from bot.cli.options import schema_loader
from bot.environment import read_environment
from bot.github.hosts import site_of
from bot.github.remote import MOST_PULLS
from bot.local.github_history import open_pulls
from bot.local.repository_names import name_here, name_in
from bot.records.queue import HEADINGS, Entry, Group, Queue
from bot.terminal import duration, note, printable

LONGEST_TITLE = 60


def run(
    context: typer.Context,
    repository: Annotated[
        str, typer.Argument(metavar="[OWNER/NAME]", help="The default is that of the clone here.")
    ] = "",
    login: Annotated[str, typer.Option("--for", metavar="LOGIN", help="Only what waits for this person or team.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """It needs only a token: GH_TOKEN, GITHUB_TOKEN or that of `gh`. The longest wait comes first."""
    queue, name = open_pulls(name_in(repository) if repository else name_here(), schema_loader(context)())
    groups = queue.groups(login := login.strip())
    if as_json:
        site = site_of(read_environment().gh_api_url)
        print(json.dumps([_as_json(entry, site, name) for entries in groups.values() for entry in entries]))
    elif groups:
        print(*map(printable, list(_lines(groups, queue))[1:]), sep="\n")
    else:
        print(printable(f"Nothing is waiting for {login}." if login else "No pull request is open."))
    if queue.is_cut:
        note(f"Only the {MOST_PULLS:,} that were updated last were read.")


def _as_json(entry: Entry, site: str, repository: str) -> dict[str, object]:
    fields = msgspec.to_builtins(entry)
    shown = {name: fields[name] for name in ("number", "title", "author", "turn", "people", "since", "is_draft")}
    address = f"{site}/{repository}/pull/{entry.number}"
    return shown | {"url": address, "repository": repository, "blockers": fields["blockers"]}


def _lines(groups: dict[Group, list[Entry]], queue: Queue) -> Iterator[str]:
    width = len(str(max(queue.entries))) + 1
    for group, entries in groups.items():
        yield from ("", f"{HEADINGS[group]} ({len(entries):,})")
        for entry in entries:
            waited = duration((queue.read_at - entry.since).total_seconds() / 3600)
            title = entry.short_title(LONGEST_TITLE) + " (draft)" * entry.is_draft
            people = f"  [{', '.join(entry.people)}]" if entry.people else ""
            reason = entry.waiting_for and f"  waits for {entry.waiting_for}"
            yield f"  {f'#{entry.number}':>{width}}  {waited:>10}  {title}{people}{reason}"
