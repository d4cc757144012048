"""`usher check-config`: validate a repository's config and owner files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import GitOption, HistoryOption, RepoOption
from bot.config.loading import LARGEST_CONFIG, Source
from bot.config.policy import Policy
from bot.dispatch.feature import schema_of
from bot.dispatch.reference import json_schema, reference_page
from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.local.checkout import read_files, repository_paths
from bot.local.config import checked_config, config_sources
from bot.local.sources import load_experience
from bot.local.stale_owners import stale_owners
from bot.owners.ownership import find_owners, owner_files
from bot.terminal import note, printable


def run(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A repository's root, or a config file.")] = Path(),
    checkout: Annotated[Path | None, typer.Option(metavar="DIR", help="The same as giving a folder as PATH.")] = None,
    history: HistoryOption = None,
    git: GitOption = None,
    repo: RepoOption = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, for editors.")] = False,
    reference: Annotated[bool, typer.Option("--reference", help="Print every setting and command.")] = False,
) -> None:
    """Owners who have gone inactive are listed, with replacements from the history."""
    features = context.obj()
    if schema or reference:
        return print(json.dumps(json_schema(features), indent=1) if schema else reference_page(features).rstrip())
    root = checkout or (path if path.is_dir() else None)
    if root == Path():
        with suppress(BadInput):
            root = Clone(root).work_tree or root
    if root and path.is_dir():
        sources = config_sources(root)
    else:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            sources = [Source(str(path), file.read(LARGEST_CONFIG + 1))]
    policy = checked_config(sources, schema_of(features)).policy
    print(printable(f"{sources[0].name}: no errors") if sources else "There is no config, so the defaults apply.")
    return _check_owners(root, policy, history, git, repo) if root else None


def _check_owners(root: Path, policy: Policy, history: Path | None, git: Path | None, repo: str | None) -> None:
    settings = policy.reviewers
    paths = repository_paths([str(root.resolve())], root)
    files = read_files(root, owner_files(paths, settings.codeowners, limit=None))
    if settings.codeowners and owner_files([], settings.codeowners)[0] not in files:
        raise BadInput(f"reviewers.codeowners: there is no file {printable(settings.codeowners)}")
    if not files:
        return
    ownership = find_owners(paths, files, settings.codeowners)
    findings = [
        *ownership.problems,
        *(f"{address} is an address; the server needs a login" for address in ownership.emails),
    ]
    if not (history or git or repo) and not (root / ".git").exists():
        note("This is not a clone, so inactive owners cannot be found without --history, --git or --repo.")
    else:
        learned = load_experience(history, git or (None if history or repo else root), repo)
        findings += map(str, stale := stale_owners(files, paths, learned.experience, policy))
        if any(owner.replacements for owner in stale):
            note("Replacements are based on the history and the config, not on availability or access.")
    print(*map(printable, findings or ["Owner files: nothing to report"]), sep="\n")
