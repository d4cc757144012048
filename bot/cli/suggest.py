"""`usher suggest`: who should review some paths, a patch or the current branch."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from bot.cli.options import GitOption, HistoryOption, RepoOption
from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.history.identity import Contact
from bot.history.trailers import parse_contacts
from bot.local.checkout import repository_paths
from bot.local.config import read_policy
from bot.local.recommend import Recommendation, ranking_time, recommend
from bot.local.sources import load_experience, source_clone
from bot.ranking.experience import Experience
from bot.ranking.proposal import Proposal
from bot.reviewers.choice import is_weak
from bot.terminal import note, printable
from bot.text.references import numbers_in


class Work(NamedTuple):
    files: list[str]
    title: str = ""
    author: Contact = Contact("")
    text: str = ""  # of a patch


def run(
    context: typer.Context,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Files or folders that change.")
    ] = None,
    history: HistoryOption = None,
    git: GitOption = None,
    repo: RepoOption = None,
    author: Annotated[str, typer.Option(help="The change's author: a login, a name or an address.")] = "",
    title: Annotated[str, typer.Option(help="The change's title.")] = "",
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take paths, title and author from a patch.")
    ] = None,
    checkout: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read the config and owner files here, not in the clone.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """With no paths and no patch, the change is the current branch with its uncommitted work."""
    clone = source_clone(history, git, repo)
    for_branch = not paths and not patch
    if for_branch:
        clone = clone or _clone_here()
        work = _branch(clone)
    else:
        work = _patch(patch) if patch else Work([])
    work_tree = clone.work_tree if clone else None
    files = work.files + repository_paths(paths or [], work_tree or checkout or _root_holding(paths))
    learned = load_experience(history, git, repo, for_branch=for_branch)
    title = title or work.title
    who = next(iter(parse_contacts(author)), Contact(author)) if author else work.author
    proposal = Proposal(
        at=ranking_time(learned.experience),
        files=files,
        title=title,
        author=learned.person(who),
        refers_to=numbers_in(title),
    )
    if patch:
        from bot.local.recipients import Recipients

        # A history of logins gives `cc` nobody to write to, but its answer is still worth showing here.
        chosen = Recipients(learned, clone, checkout, context.obj).choose(
            proposal, who, work.text, needs_address=bool(learned.addresses)
        )
    else:
        root = checkout or work_tree
        chosen = recommend(learned, proposal, root, read_policy(root, context.obj))
    _print(chosen, as_json)
    _print_caveats(chosen, learned.experience, proposal)


def _clone_here() -> Clone:
    try:
        return Clone(Path())
    except BadInput:
        raise BadInput("name the paths that change, or run this in a clone to answer for its current branch") from None


def _root_holding(paths: list[str] | None) -> Path | None:
    """With a history from elsewhere, the clone here may be another project's. It counts only if it has the paths."""
    with suppress(BadInput, OSError):
        if paths and any(Path(path).exists() for path in paths):
            return Clone(Path()).work_tree
    return None


def _branch(clone: Clone) -> Work:
    files, title = clone.branch_work(clone.default_branch(besides_current=True))
    if not files:
        note("Nothing here differs from the default branch, so this answer is for the repository as a whole.")
    return Work(files, title, clone.user)


def _patch(path: Path) -> Work:
    from bot.history.mail.patch import read_patch

    patch = read_patch(path)
    return Work(patch.files, patch.title, patch.author, patch.text)


def _print(chosen: list[Recommendation], as_json: bool) -> None:
    if as_json:
        rows = [{"login": name, "probability": round(chance, 4), "reason": reason} for (name, chance), reason in chosen]
        print(json.dumps({"reviewers": rows}))
        return
    width = max((len(each.candidate.person) for each in chosen), default=0)
    for (name, chance), reason in chosen:
        print(printable(f"{name:<{width}}  {chance:4.0%}  {reason}"))


def _print_caveats(chosen: list[Recommendation], experience: Experience, proposal: Proposal) -> None:
    if not chosen:
        cause = (
            "everyone is inactive, the author, or ruled out by the config"
            if len(experience)
            else "the history is empty"
        )
        note(f"Nobody to suggest: {cause}, and no owner file offers anyone.")
        return
    if len(experience) and not experience.has_reviews:
        note("This history records no reviewers, so the suggestions go by authorship.")
    if is_weak([each.candidate for each in chosen]):
        note("The evidence is weak, so take these as guesses.")
    if proposal.at == experience.newest:
        note(f"As of {proposal.at:%Y-%m-%d}, when this history ends.")
