"""`usher import git`: history from the log of a clone, with no token."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import DestinationOption, OutputOption
from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.local.clone_history import read_clone
from bot.local.destination import check_destination, save


def run(
    folders: Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", help="Clones, bare or not.")] = None,
    repo: DestinationOption = None,
    output: OutputOption = None,
    branch: Annotated[str | None, typer.Option(help="Read this branch, tag or commit, not the default branch.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=10**9, help="Read only this many of the newest commits.")
    ] = None,
) -> None:
    """Reviewers come from merges, committers and trailers such as Reviewed-by."""
    check_destination(repo, output)
    changes = []
    for clone in map(Clone, folders or [Path()]):
        tip = clone.commit(branch) if branch else clone.default_branch()
        if branch and tip is None:
            raise BadInput(f"{clone.path}: no branch, tag or commit is named {branch!r}")
        changes += read_clone(clone, tip, limit)
    save(changes, repo, output)
