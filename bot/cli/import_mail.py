"""`usher import mail`: history from mailing list archives."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import DestinationOption, OutputOption
from bot.errors import BadInput
from bot.history.change import Change
from bot.history.git.clone import Clone
from bot.history.mail.archives import read_archive
from bot.history.mail.digest import Digest
from bot.history.mail.pulls import merged_pulls, repository_key
from bot.history.mail.reviews import reviewed_patches
from bot.local.clone_history import read_clone
from bot.local.destination import check_destination, save
from bot.owners.gcc import read_roster
from bot.terminal import note, progress


def run(
    archives: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...", help="Mboxes, messages, maildirs, public-inboxes, threads' pages, folders."
        ),
    ],
    repo: DestinationOption = None,
    output: OutputOption = None,
    git: Annotated[
        Path | None,
        typer.Option(metavar="CLONE", help="Take pull requests' files and merge times, and identities, from a clone."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep only this repository's pull requests. Repeat it for a former name."),
    ] = None,
) -> None:
    """Reads Apache GitBox notifications and the review of mailed patches."""
    check_destination(repo, output)
    for path in archives:
        path.stat()  # fail on a mistyped name before reading any archive
    clone = Clone(git) if git else None
    digest = Digest(read_roster(clone.work_tree if clone else None).current)
    mails = (mail for path in archives for mail in read_archive(path, lambda file: note(f"{file}: not mail; left out")))
    for mail in progress(mails, "Mails read"):
        digest.add(mail)

    pulls = _pulls(digest, _repositories(digest, only, repo), clone)
    patches = [] if only else reviewed_patches(digest.posts, clone.mailmap if clone else "", digest.skipped)
    note(f"Mails read: {digest.read:,}. Pull requests learned: {len(pulls):,}. Patches learned: {len(patches):,}.")
    for what, count in (+digest.skipped).most_common():
        note(f"Skipped {what}: {count:,}")
    save(sorted(pulls + patches, key=lambda change: (change.merged_at, change.number)), repo, output)


def _repositories(digest: Digest, only: list[str] | None, repo: str | None) -> list[str]:
    """The names of the one repository to import. Pull request numbers would collide if there were two."""
    merged = {name: len(merged_pulls(notices, {}, Counter())) for name, notices in digest.notices.items()}
    names = sorted(merged, key=lambda name: (-merged[name], -len(digest.notices[name]), name))
    found = ", ".join(f"{name} ({merged[name]:,} merged)" for name in names) or "none"
    wanted = list(dict.fromkeys(map(repository_key, only or [repo or ""])))
    if missing := [name for name in wanted if name not in merged]:
        if only:
            raise BadInput(f"--only {missing[0]}: no pull request of that repository is in this mail; it has: {found}")
        if repo and len(names) > 1:
            raise BadInput(f"--repo {repo} is not among this mail's repositories; pick one with --only NAME: {found}")
        wanted = names[:1]
    if len(names) > len(wanted):
        note(f"This mail is about several repositories: {found}.")
        note(f"Only {' and '.join(wanted)} is imported. Pick another with --only NAME.")
    return wanted


def _pulls(digest: Digest, names: list[str], clone: Clone | None) -> list[Change]:
    notices = [notice for name in names for notice in digest.notices[name]]
    digest.skipped["notices about other repositories"] = sum(map(len, digest.notices.values())) - len(notices)
    if not (clone and notices):
        return merged_pulls(notices, {}, digest.skipped)
    landed = {change.number: change for change in read_clone(clone, clone.default_branch(), None)}
    pulls = merged_pulls(notices, landed, digest.skipped)
    note(f"Pull requests found in {clone.path}: {sum(pull.number in landed for pull in pulls):,} of {len(pulls):,}.")
    return pulls
