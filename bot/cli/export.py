"""`usher export`: a stored history, as a history file."""

import sys
from typing import Annotated

import typer

from bot.cli.options import OutputOption
from bot.history.jsonl import encode_line
from bot.local.database import load_changes
from bot.local.destination import save


def run(
    repo: Annotated[str, typer.Option(metavar="OWNER/NAME", help="The repository whose history is wanted.")],
    output: OutputOption = None,
) -> None:
    """Without --output it goes to standard output."""
    changes = load_changes(repo)
    if output:
        save(changes, None, output)
    else:
        sys.stdout.buffer.writelines(map(encode_line, changes))
