"""`usher suggest`: who should review some paths, a patch or the current branch."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from bot.cli.options import CheckoutOption, GitHubOption, GitOption, HistoryOption, RepoOption, schema_loader
from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.history.identity import Contact
from bot.history.people import lookalikes, mailmap_hint
from bot.history.trailers import parse_contacts
from bot.local.checkout import repository_paths
from bot.local.choosing import choose, facts_lacked, policy_for, ranking_time
from bot.local.learning import Learned, learn_from
from bot.local.sources import HistorySource
from bot.ranking.proposal import Proposal
from bot.records.preferences import WhyNot
from bot.reviewers.pick import Choice, Planned
from bot.terminal import note, printable
from bot.text.holds import is_work_in_progress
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
    github: GitHubOption = None,
    author: Annotated[str, typer.Option(help="The change's author: a login, a name or an address.")] = "",
    title: Annotated[str, typer.Option(help="The change's title.")] = "",
    patch: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take paths, title and author from a patch.")
    ] = None,
    checkout: CheckoutOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """With no paths and no patch, the change is the current branch with its uncommitted work."""
    source = HistorySource(history, git, repo, github)
    clone = source.clone
    for_branch = not paths and not patch
    if for_branch:
        clone = clone or _clone_here()
        work = _branch(clone)
    else:
        work = _patch(patch) if patch else Work([])
    work_tree = clone.work_tree if clone else None
    files = work.files + _typed_paths(paths, work_tree or checkout)
    learned = learn_from(source, for_branch=for_branch)
    if for_branch and not author:
        author = _own_login(source)
    title = title or work.title
    who = _contact_in(author) if author else work.author
    proposal = Proposal(
        at=ranking_time(learned.experience),
        files=files,
        title=title,
        author=learned.person(who),
        refers_to=numbers_in(title),
    )
    alike = learned.lookalikes_of(proposal.author) if proposal.author else {}
    if patch:
        from bot.local.recipients import Recipients

        # If the history has no addresses, `usher cc` has nobody to write to. The suggestions are still worth showing
        # here, so in that case no address is required.
        recipients = Recipients(learned, clone, checkout, schema_loader(context))
        root = recipients.checkout
        choice = recipients.choose(proposal, who, work.text, needs_address=bool(learned.history.addresses))
    else:
        root = checkout or work_tree
        policy = policy_for(learned, root, schema_loader(context))
        choice = choose(learned, proposal, root, policy, lambda name: WhyNot.LIKE_THE_AUTHOR if name in alike else None)
    lacked = facts_lacked(learned, root)
    _print_choice(choice, learned, lacked, as_json=as_json)
    _warn_about_names(choice, learned, author, alike)
    for caveat in _caveats(choice, learned, lacked, is_from_github=bool(source.github)):
        note(caveat)


def _typed_paths(paths: list[str] | None, root: Path | None) -> list[str]:
    return repository_paths(paths or [], root or _root_holding(paths))


def _own_login(source: HistorySource) -> str:
    """The login of the token's owner if the history is from GitHub, and otherwise "".

    A history from GitHub names people by login, and git knows only the user's name.
    """
    if not source.github:
        return ""
    from bot.local.github_history import token_owner

    return token_owner(source.github)


def _contact_in(author: str) -> Contact:
    return next(iter(parse_contacts(author)), Contact(author))


def _print_choice(choice: Choice, learned: Learned, lacked: list[str], *, as_json: bool) -> None:
    if as_json:
        print(_as_json(choice, learned, lacked))
    else:
        for line in _lines(choice):
            print(printable(line))


def _warn_about_names(choice: Choice, learned: Learned, author: str, alike: dict[str, tuple[str, str]]) -> None:
    """Warns if one person may appear under two names. `alike` holds the names that may be the author's."""
    named = [*(each.person for each in choice.plan), *choice.passed_over]
    if pairs := [*(alike[name] for name in named if name in alike), *lookalikes(named)]:
        note(mailmap_hint(pairs))
    if author and not alike and learned.may_hide(login := author.removeprefix("@")):
        note(f"This history does not know {login}. If they are among those named, give their name as the author.")


def _clone_here() -> Clone:
    try:
        return Clone(Path())
    except BadInput:
        raise BadInput("name the paths that change, or run this in a clone to answer for its current branch") from None


def _root_holding(paths: list[str] | None) -> Path | None:
    """The root of the clone here, if any of the paths exists here.

    When the history comes from elsewhere, the clone here may be another project's.
    """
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
    return Work(patch.files, patch.full_title, patch.author, patch.text)


def _as_json(choice: Choice, learned: Learned, lacked: list[str]) -> str:
    def who(person: str) -> dict[str, object]:
        return {"login": learned.login_of(person), "name": person}

    def row(each: Planned) -> dict[str, object]:
        reason = choice.reason(each.person).render()
        return who(each.person) | {"probability": round(each.probability, 4), "reason": reason}

    return json.dumps(
        {
            "reviewers": [row(each) for each in choice.reviewers],
            "later": [row(each) | {"after_hours": choice.hours_until(each)} for each in choice.later],
            "told": [who(name) | {"reason": choice.reason_told(name).render()} for name in choice.told],
            "passed_over": [who(name) | {"reason": why} for name, why in choice.passed_over.items()],
            "lacked": lacked,
        }
    )


def _lines(choice: Choice) -> list[str]:
    def reason(each: Planned) -> str:
        when = f" (if nobody answers in {choice.hours_until(each):.0f} hours)" if each in choice.later else ""
        return choice.reason(each.person).render() + when

    rows = [(each.person, f"{each.probability:4.0%}", reason(each)) for each in choice.plan]
    rows += [(name, "told", choice.reason_told(name).render()) for name in choice.told]
    width = max((len(name) for name, _, _ in rows), default=0)
    return [f"{name:<{width}}  {role}  {why}" for name, role, why in rows]


def _caveats(choice: Choice, learned: Learned, lacked: list[str], *, is_from_github: bool) -> Iterator[str]:
    experience, proposal = choice.shortlist.experience, choice.shortlist.proposal
    for name, why in choice.passed_over.items():
        if why is WhyNot.INACTIVE and learned.may_hide(name):
            yield f"Passed over: {name} is not in this history, unless under a full name. `.mailmap` can join the two."
        else:
            yield f"Passed over: {name} {why}."
    if not choice.reviewers:
        yield f"Nobody to suggest: {choice.why_no_reviewers}."
    else:
        if choice.is_weak:
            yield "The evidence is weak, so take these as guesses."
        if proposal.at == experience.newest:
            yield f"As of {proposal.at:%Y-%m-%d}, when this history ends."
    if len(experience) and not experience.has_reviews:
        next_step = "" if is_from_github else " `usher suggest --github` reads the real reviews, with your token."
        yield f"The latest changes name few reviewers or none, so suggestions go by authorship.{next_step}"
    if is_work_in_progress(proposal.title):
        yield "The title says that it is work in progress, so a pull request would wait until it does not."
    yield f"Not known here: {', '.join(lacked)}."
