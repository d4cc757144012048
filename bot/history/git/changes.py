"""From a clone's commits to changes: who wrote, reviewed and merged each one, and when."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import repeat

from bot.history.change import FIRST_SYNTHETIC_NUMBER, Change
from bot.history.git.log import Commit
from bot.history.git.merges import CommitGroup
from bot.history.identity import Contact, Identities, fold
from bot.history.machines import without_merge_machines

_LATER_NUMBERS_CHECKED = 20
_SEVERAL_AUTHORS = 5
_DAY = 86_400


def changes_from(
    commits: Sequence[Commit], groups: list[CommitGroup], mailmap: str, host_account: str
) -> tuple[list[Change], Identities]:
    """The changes, oldest merge first, and the people in them. `commits` must be newest first."""
    people = Identities(_all_contacts(commits), mailmap, _fork_logins(groups, host_account))
    merge_times = _merge_times(groups)
    numbered: dict[int, int] = {}
    mergers = _who_sign_as_they_merge(commits, people)
    changes = []
    for group, merged in zip(groups, merge_times, strict=True):
        number = group.message.number
        if not number or number in numbered:
            number = FIRST_SYNTHETIC_NUMBER + int((group.commits or [group.last])[-1].hash[:12], 16)
        change = _change(group, number, merged, people, mergers)
        if change.reviewers or (change.author and change.files):
            numbered[number] = merged
            changes.append(change)
    for change in changes:
        if change.number < FIRST_SYNTHETIC_NUMBER:
            # Git does not record when a pull request was opened, but it was before a higher number was merged.
            later_numbers = range(change.number, change.number + _LATER_NUMBERS_CHECKED)
            latest = min(map(numbered.get, later_numbers, repeat(numbered[change.number])))
            change.created_at = min(change.created_at, datetime.fromtimestamp(latest, UTC))
    changes.sort(key=lambda change: change.merged_at)
    return without_merge_machines(changes), people


def _change(group: CommitGroup, number: int, merged: int, people: Identities, mergers: set[str]) -> Change:
    message, last = group.message, group.last
    author = people.name(_author(group))
    merger = people.name(message.merger or (last.author if group.is_merge else last.committer))
    if not merger and (signer := _last_signer(last, people)) in mergers:
        merger = signer
    credited = list(message.reviewers)
    written = merged
    for commit in group.commits:
        credited += commit.message.reviewers
        if commit.message.signers:
            credited += _maintainers_who_signed(commit, people)
        if 0 < commit.authored_at < written:
            written = commit.authored_at
    reviewers = people.names(credited, besides=author)
    # A trailer on an earlier commit approves only that commit. With no trailer, the approvers are unknown.
    approvers = people.names(message.reviewers or last.message.reviewers, besides=author) or None
    if not reviewers and merger and merger != author:
        reviewers = [merger]
    files, renames = last.files, last.renames
    if group.diffs != [last]:
        files = list(dict.fromkeys(path for commit in group.diffs for path in commit.files))
        renames = {old: new for commit in group.diffs for old, new in commit.renames.items()}
    change = Change(
        number=number,
        title=message.title,
        author=author,
        created_at=datetime.fromtimestamp(written, UTC),
        merged_at=datetime.fromtimestamp(merged, UTC),
        files=files,
        reviewers=reviewers,
        approvers=approvers,
        merged_by=merger,
        cced=people.names(message.cced, besides=author) if message.cced else [],
        refers_to=list(message.refers_to),
        renames=renames,
    )
    return people.annotate(change)


def _author(group: CommitGroup) -> Contact:
    if len(group.commits) > 2:
        return Counter(commit.author for commit in group.commits).most_common(1)[0][0]
    return group.commits[0].author if group.commits else Contact(group.message.fork or "")


def _maintainers_who_signed(commit: Commit, people: Identities) -> Sequence[Contact]:
    """The people who signed off after the author, and so passed the patch on.

    Earlier signers and co-authors are left out, because they helped to write the patch.
    """
    author = people.name(commit.author)
    signers = commit.message.signers
    names = list(map(people.name, signers))
    if author in names:
        signers = signers[names.index(author) + 1 :]
    elif people.name(commit.committer) in (author, None):
        return ()
    if not commit.message.coauthors:
        return signers
    coauthors = people.names(commit.message.coauthors, besides=people.name(commit.committer))
    return [signer for signer in signers if people.name(signer) not in coauthors]


def _who_sign_as_they_merge(commits: Sequence[Commit], people: Identities) -> set[str]:
    """The people who add the last sign-off when they merge, as some projects do when a machine is the committer.

    An author's own sign-off under another name looks the same, so only people who sign for several authors count.
    """
    authors: dict[str, set[str | None]] = defaultdict(set)
    for commit in commits:
        if commit.message.signers and not people.name(commit.committer) and (signer := _last_signer(commit, people)):
            author = people.name(commit.author)
            # If the author signed off too, the commit is a squash of several people's commits.
            if author not in people.names(commit.message.signers):
                authors[signer].add(author)
    return {signer for signer, own in authors.items() if len(own) >= _SEVERAL_AUTHORS}


def _last_signer(commit: Commit, people: Identities) -> str | None:
    return people.name(commit.message.signers[-1]) if commit.message.signers else None


def _merge_times(groups: list[CommitGroup]) -> Iterator[int]:
    """Each group's merge time. A missing or future date is replaced by the previous group's time.

    One date in the future would make everyone seem inactive.
    """
    tomorrow = time.time() + _DAY
    merged = next((each.last.committed_at for each in groups if 0 < each.last.committed_at < tomorrow), 0)
    for group in groups:
        if 0 < group.last.committed_at < tomorrow:
            merged = group.last.committed_at
        yield merged


def _all_contacts(commits: Sequence[Commit]) -> list[Contact]:
    seen: list[Contact] = []
    for commit in reversed(commits):
        seen += (commit.author, commit.committer)
        for message in (commit.message, *commit.message.batch):
            seen += message.reviewers + message.signers + message.cced
            if message.merger:
                seen.append(message.merger)
    return seen


def _fork_logins(groups: list[CommitGroup], host_account: str) -> dict[Contact, str]:
    """Authors' logins, newest last, taken from merge subjects such as `Merge pull request #1 from ada/fix`.

    A fork is skipped if it may be an organisation's: either many people use it, or only a maintainer does and the
    fork's name is nothing like theirs.
    """
    authors: dict[str, list[Contact]] = defaultdict(list)
    for group in groups:
        if group.message.fork and group.commits and group.message.fork.lower() != host_account:
            # The fork that was used last comes last, since people change their logins.
            authors[group.message.fork] = authors.pop(group.message.fork, [])
            authors[group.message.fork].append(_author(group))
    maintainers = {group.last.author.name for group in groups if group.is_merge}
    credited = {contact.name.lower() for group in groups for contact in group.message.reviewers}
    logins: dict[Contact, str] = {}
    for fork, contacts in authors.items():
        if not (owner := _owner_of(fork, contacts)):
            continue
        is_like_their_name = _is_like(fork, owner)
        is_a_persons = owner.name not in maintainers or fork.lower() in credited or is_like_their_name
        # One pull request from someone else's fork does not replace a login that is well known.
        is_a_stray = len(contacts) == 1 and owner in logins and not is_like_their_name
        if is_a_persons and not is_a_stray:
            logins.pop(owner, None)
            logins[owner] = fork
    return logins


def _owner_of(fork: str, authors: list[Contact]) -> Contact | None:
    """The author of over two thirds of a fork's pull requests, who may commit under several names and addresses."""

    def spells_it_out(contact: Contact) -> bool:
        return fork.lower() in (contact.name.lower(), contact.address.lower().partition("@")[0])

    [(usual, _)] = Counter(authors).most_common(1)
    theirs = [
        each for each in authors if usual.name == each.name or usual.address == each.address or spells_it_out(each)
    ]
    return usual if len(theirs) > 2 / 3 * len(authors) else None


def _is_like(login: str, contact: Contact) -> bool:
    """Whether three letters in a row of the login are in the name, or before the @ of the address."""
    login, own = login.lower(), f"{fold(contact.name).replace(' ', '')} {contact.address.lower().partition('@')[0]}"
    return any(login[start : start + 3] in own for start in range(max(1, len(login) - 2)))
