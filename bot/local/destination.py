"""Where the importers put what they read: the database or a history file."""

from collections.abc import Iterable
from pathlib import Path

from bot.errors import BadInput
from bot.history.change import Change
from bot.history.jsonl import write_history
from bot.local.repository_names import checked_name
from bot.terminal import note


def check_destination(repo: str | None, output: Path | None) -> None:
    """Refuses a missing or unusable destination. Call it before a long import, so that a slip is caught at once."""
    if repo is None and output is None:
        raise BadInput("say where the history goes: --repo OWNER/NAME (the database) or --output FILE")
    if repo is not None:
        checked_name(repo)
    if output is not None and (output.is_dir() or not output.parent.is_dir()):
        raise BadInput(f"{output}: --output needs a file in a folder that exists")


def save(changes: Iterable[Change], repo: str | None, output: Path | None, *, from_github: bool = False) -> None:
    """Adds the changes to the database, replaces the output file with them, or both. Each write is all or nothing.

    If two changes have the same number, the later one is kept.
    """
    check_destination(repo, output)
    distinct = list({change.number: change for change in changes}.values())
    if not distinct and output is not None and output.is_file() and output.stat().st_size:
        raise BadInput(f"{output}: left as it was, because no changes were found to put in it")
    reviewed = sum(bool(change.reviewers) for change in distinct)
    summary = f"{len(distinct):,} change{'s' * (len(distinct) != 1)}, {reviewed:,} with reviewers"
    if repo is not None:
        from bot.local.database import save_history

        note(f"{repo}: {summary}; {save_history(repo, distinct, from_github=from_github):,} new or different")
    if output is not None:
        write_history(output, distinct)
        note(f"{output}: {summary}")
    if distinct and not reviewed:
        note("This history records no reviewers, so suggestions will go by authorship.")


def check_output(output: Path, *histories: Path | None) -> None:
    """Refuses a path that cannot be written, before any long work is done."""
    if output.is_dir():
        raise BadInput(f"{output}: is a folder; give a file name")
    if not output.parent.is_dir():
        raise BadInput(f"{output}: the folder {output.parent} does not exist")
    if any(history and output.resolve() == history.resolve() for history in histories):
        raise BadInput(f"{output}: is the history itself; give another name")
