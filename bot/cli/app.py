"""The table of commands. Only the one that was asked for is imported, which keeps start-up short."""

import sys
from collections.abc import Callable
from importlib import import_module

import typer

from bot.cli.options import with_github_value
from bot.errors import BadInput

COMMANDS = {
    "demo": "Watch Usher at work on a made-up project, offline.",
    "backtest": "Score the suggestions on a project's own history.",
    "suggest": "Name reviewers for some paths, or for the current branch.",
    "preview": "Show what Usher would do on a live pull request, and write nothing.",
    "queue": "List the open pull requests by whose turn it is.",
    "cc": "Print addresses for git send-email --cc-cmd.",
    "replay": "Run recorded webhooks offline and show what would be posted.",
    "init": "Write the workflow that runs Usher as a GitHub Action.",
    "action": "One run inside GitHub Actions.",
    "setup": "Create the GitHub App.",
    "serve": "Run the server, with a worker inside.",
    "worker": "Run an extra worker (PostgreSQL only).",
    "doctor": "Check a deployment, and name the fix for each fault.",
    "check-config": "Check a repository's config and owner files.",
    "migrate": "Bring the database's tables up to date.",
    "export": "Write a repository's stored history as JSON Lines.",
    "forget": "Erase a person from the stored history.",
    "train": "Fit the ranker's weights to history files.",
}
_LEARNING = (["backtest"], ["suggest"], ["check-config"])
IMPORTS = {
    "github": "Merged pull requests, through GitHub's API.",
    "git": "The log of a clone.",
    "mail": "Mailing list archives.",
    "jsonl": "History files.",
}


def run(load_features: Callable[[], object]) -> None:
    """Commands that need the features call `context.obj()`."""
    words = sys.argv[1:]
    app = _group("Welcome pull requests and bring the right reviewers to them.", COMMANDS, words[:1], "")
    app.add_typer(_group("Read review history.", IMPORTS, words[1:2], "import_"), name="import")
    try:
        app(with_github_value(words) if words[:1] in _LEARNING else words, prog_name="usher", obj=load_features)
    except BadInput as error:
        _exit_with_error(str(error))
    except OSError as error:
        _exit_with_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _group(summary: str, commands: dict[str, str], wanted: list[str], prefix: str) -> typer.Typer:
    group = typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    for name, line in commands.items():
        command = import_module(f"bot.cli.{prefix}{name.replace('-', '_')}").run if [name] == wanted else lambda: None
        group.command(name, help=f"{line}\n\n{command.__doc__ or ''}", short_help=line)(command)
    return group


def _exit_with_error(cause: str) -> None:
    print(f"usher: {cause}", file=sys.stderr)
    sys.exit(2)
