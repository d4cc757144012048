"""`usher queue`: the open pull requests of one repository or of many, by whose turn it is."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import msgspec
import typer

from bot.cli.options import schema_loader
from bot.dispatch.markup import code
from bot.environment import read_environment
from bot.errors import BadInput
from bot.features.own_queue import OwnQueue, waiting_for
from bot.features.queue_text import queue_text
from bot.github.hosts import site_of
from bot.github.remote import MOST_PULLS, Remote
from bot.local.github import on_github
from bot.local.queues import Reading
from bot.local.repository_names import name_here, name_or_owner_in
from bot.local.slack import slack_message
from bot.records.queue import HEADINGS, Entry, Groups, grouped, joined, why_empty
from bot.terminal import duration, note, printable

LONGEST_TITLE = 60
LONGEST_DIGEST = 15_000  # characters, which fits a GitHub comment and a post in Mattermost
MOST_NAMED = 5  # of the repositories that could not be read


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    SLACK = "slack"


def run(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OWNER | OWNER/NAME]...", help="The default is the repository of the clone here."),
    ] = None,
    login: Annotated[str, typer.Option("--for", metavar="LOGIN", help="Only what waits for this person or team.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="A digest that mentions nobody, to pipe elsewhere.")
    ] = Format.TEXT,
) -> None:
    """It needs only a token: GH_TOKEN, GITHUB_TOKEN or that of `gh`. The longest wait comes first."""
    if as_json and form is not Format.TEXT:
        raise BadInput("give only one of --json and --format")
    reading = Reading(schema_loader(context)(), list(map(name_or_owner_in, names)) if names else [name_here()])
    login = login.strip()
    if re.search(r"[,\s]", login):
        raise BadInput(f"--for {login}: give one login, or one team as ORG/NAME")

    async def read(remote: Remote) -> OwnQueue:
        await reading.read_on(remote.client)
        entries = joined(reading.queues)
        return await waiting_for(login, entries, remote.team_members) if login else OwnQueue(entries, 0)

    own = on_github(reading.wanted[0], read)
    if reading.unreadable and not reading.queues:
        raise next(iter(reading.unreadable.values()))
    groups, site, now = grouped(own.entries), site_of(read_environment().gh_api_url), datetime.now(UTC)
    is_one_repository = len(reading.wanted) == 1 and "/" in reading.wanted[0]
    name = code(login) if form is Format.MARKDOWN else login
    empty = "" if groups else own.why_empty(name) if login else why_empty(reading.queues.values())
    whose = f"Only what waits for {name}." if login and groups else ""
    caveats = list(filter(None, [own.caveat, _on_the_limit(reading)]))
    remarks = list(filter(None, [empty, whose, *caveats, _on_the_unreadable(reading)]))
    if as_json:
        print(json.dumps([_as_json(entry, site) for entries in groups.values() for entry in entries]))
    elif form is Format.SLACK:
        print(json.dumps(slack_message(groups, site, now, remarks)))
    elif form is Format.MARKDOWN:
        print(*filter(None, [queue_text(groups, site, longest=LONGEST_DIGEST), *remarks]), sep="\n\n")
    else:
        print(*map(printable, list(_lines(groups, now, is_one_repository))[1:] or [empty]), sep="\n")
    for problem in (*map(str, reading.unreadable.values()), *caveats):
        note(problem)


def _on_the_unreadable(reading: Reading) -> str:
    names = list(reading.unreadable)
    more = f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else ""
    return f"Could not be read: {', '.join(map(code, names[:MOST_NAMED]))}{more}." if names else ""


def _on_the_limit(reading: Reading) -> str:
    is_cut = any(queue.is_cut for queue in reading.queues.values())
    return f"Only the {MOST_PULLS:,} that were updated last were read, of each repository." if is_cut else ""


def _as_json(entry: Entry, site: str) -> dict[str, object]:
    fields = msgspec.to_builtins(entry)
    shown = {name: fields[name] for name in ("number", "title", "author", "turn", "people", "since", "is_draft")}
    address = f"{site}/{entry.repository}/pull/{entry.number}"
    return shown | {"url": address, "repository": entry.repository, "blockers": fields["blockers"]}


def _lines(groups: Groups, now: datetime, is_one_repository: bool) -> Iterator[str]:
    def name_of(entry: Entry) -> str:
        return f"{'' if is_one_repository else entry.repository}#{entry.number}"

    width = max((len(name_of(entry)) for entries in groups.values() for entry in entries), default=0)
    for group, entries in groups.items():
        yield from ("", f"{HEADINGS[group]} ({len(entries):,})")
        for entry in entries:
            waited = duration((now - entry.since).total_seconds() / 3600)
            title = entry.short_title(LONGEST_TITLE) + " (draft)" * entry.is_draft
            people = f"  [{', '.join(entry.people)}]" if entry.people else ""
            reason = entry.waiting_for and f"  waits for {entry.waiting_for}"
            yield f"  {name_of(entry):>{width}}  {waited:>10}  {title}{people}{reason}"
