"""`usher import jsonl`: history from history files."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import DestinationOption, OutputOption
from bot.errors import BadInput
from bot.history.change import Change
from bot.history.jsonl import read_history
from bot.local.destination import check_destination, save
from bot.terminal import progress


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="History files, gzipped or not.")],
    repo: DestinationOption = None,
    output: OutputOption = None,
) -> None:
    """Every line is checked before anything is written."""
    check_destination(repo, output)
    changes: dict[int, Change] = {}
    for file in progress(files, "Files read", len(files)):
        for change in read_history(file):
            if changes.get(change.number, change).merged_at != change.merged_at:
                raise BadInput(
                    f"{file}: number {change.number} is merged at two times; import one repository at a time"
                )
            changes[change.number] = change
    save(changes.values(), repo, output)
