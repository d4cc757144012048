"""`usher check-config`: validate a repository's config and owner files."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import GitHubOption, GitOption, HistoryOption, RepoOption
from bot.config.loading import LARGEST_CONFIG, Source
from bot.config.policy import Policy
from bot.dispatch.feature import schema_of
from bot.errors import BadInput
from bot.features.reference import json_schema, reference_page
from bot.history.git.clone import Clone
from bot.local.checkout import read_files, repository_paths
from bot.local.config import checked_config, config_sources
from bot.local.learning import learn_from
from bot.local.other_bots import advice_on_other_bots
from bot.local.sources import HistorySource
from bot.local.stale_owners import stale_owners
from bot.owners.ownership import find_owners, owner_files
from bot.terminal import note, printable

MOST_NAMES = 10


def run(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A repository's root, or a config file.")] = Path(),
    checkout: Annotated[Path | None, typer.Option(metavar="DIR", help="The same as giving a folder as PATH.")] = None,
    history: HistoryOption = None,
    git: GitOption = None,
    repo: RepoOption = None,
    github: GitHubOption = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, for editors.")] = False,
    reference: Annotated[bool, typer.Option("--reference", help="Print every setting and command.")] = False,
) -> None:
    """Owners who have gone inactive are listed, with replacements from the history."""
    features = context.obj()
    if schema or reference:
        return print(json.dumps(json_schema(features), indent=1) if schema else reference_page(features).rstrip())
    root = checkout or (path if path.is_dir() else None)
    if root == Path():
        root = Path.cwd()
        with suppress(BadInput):
            root = Clone(root).work_tree or root
    if root and path.is_dir():
        sources = config_sources(root)
    else:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            sources = [Source(str(path), file.read(LARGEST_CONFIG + 1))]
    policy = checked_config(sources, schema_of(features)).policy
    print(printable(f"{sources[0].name}: no errors" if sources else f"{root} has no config, so the defaults apply."))
    if root:
        if advice := advice_on_other_bots(root):
            note(printable(advice))
        is_named = bool(history or git or repo) or github is not None
        own = partial(HistorySource, git=root) if (root / ".git").exists() else None
        _check_owners(root, policy, partial(HistorySource, history, git, repo, github) if is_named else own)


def _check_owners(root: Path, policy: Policy, open_source: Callable[[], HistorySource] | None) -> None:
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
    if not open_source:
        note("This is not a clone, so inactive owners cannot be found without --history, --git, --repo or --github.")
    else:
        stale = stale_owners(files, paths, learn_from(source := open_source()), policy)
        findings += [str(owner) for owner in stale if owner.is_certain]
        if any(owner.replacements for owner in stale):
            note("Replacements are based on the history and the config, not on availability or access.")
        if unsure := list(dict.fromkeys(owner.login for owner in stale if not owner.is_certain)):
            names = ", ".join(unsure[:MOST_NAMES]) + " and others" * (len(unsure) > MOST_NAMES)
            advice = (
                "" if source.github else " `usher check-config --github` can, and `.mailmap` joins names to logins."
            )
            note(f"This history lacks reviews or logins, so it cannot tell if these are active: {names}.{advice}")
    print(*map(printable, findings or ["Owner files: nothing to report"]), sep="\n")
