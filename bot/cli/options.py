"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

HistoryOption = Annotated[Path | None, typer.Option("--history", metavar="FILE", help="Learn from a history file.")]
GitOption = Annotated[
    Path | None, typer.Option("--git", metavar="DIR", help="Learn from a clone's log. The default is the clone here.")
]
RepoOption = Annotated[
    str | None, typer.Option("--repo", metavar="OWNER/NAME", help="Learn from a history in the database.")
]
GitHubOption = Annotated[
    str | None,
    typer.Option(
        "--github",
        metavar="[OWNER/NAME]",
        help="Learn from the reviews on GitHub, with your token. The default is the repository of the clone here.",
    ),
]
CheckoutOption = Annotated[
    Path | None,
    typer.Option("--checkout", metavar="DIR", help="Read the config and owner files here, not in the clone."),
]
DestinationOption = Annotated[
    str | None, typer.Option("--repo", metavar="OWNER/NAME", help="Store the history in the database, under this name.")
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a history file; gzipped if it ends in .gz.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Log what would be written to GitHub; write nothing.")]
RecordOption = Annotated[
    Path | None, typer.Option("--record", metavar="DIR", help="Save deliveries here, with the facts to replay them.")
]


def schema_loader(context: typer.Context) -> Callable[[], Any]:
    """Returns a function that imports the features and builds the config schema when it is called."""

    def load() -> Any:
        from bot.dispatch.feature import schema_of

        return schema_of(context.obj())

    return load


def with_github_value(words: list[str]) -> list[str]:
    """Rewrites a bare `--github` as `--github=`, since typer has no options whose value is optional.

    A local path that follows `--github` is not taken for its value.
    """

    def is_a_repository(word: str) -> bool:
        return "://" in word or (
            word.count("/") == 1 and word[0] != "-" and word[-1] != "/" and not Path(word).exists()
        )

    following = [*words[1:], ""]
    return [
        "--github=" if w == "--github" and not is_a_repository(f) else w for w, f in zip(words, following, strict=True)
    ]
