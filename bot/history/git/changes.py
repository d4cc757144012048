"""From a clone's commits to changes: who wrote, reviewed and merged each one, and when."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import repeat

from bot.history.change import Change
from bot.history.git.log import Commit
from bot.history.git.merges import Landing, find_landings
from bot.history.identity import Contact, Identities

# Far above any pull request's number, and with 48 bits of a hash added still exact in a JSON double.
FIRST_MADE_UP_NUMBER = 10**15
_NEIGHBOURS = 20
_DAY = 86_400


def changes_from(
    commits: Sequence[Commit], mailmap: str = "", host_account: str = ""
) -> tuple[list[Change], Identities]:
    """Takes commits newest first, and gives changes oldest merge first."""
    landings = find_landings(commits)
    people = Identities(_sightings(commits), mailmap, _fork_logins(landings, host_account))
    merge_times = _merge_times(landings)
    numbered: dict[int, int] = {}
    changes = []
    for landing, merged in zip(landings, merge_times, strict=True):
        number = landing.message.number
        if not number or number in numbered:
            number = FIRST_MADE_UP_NUMBER + int((landing.work or [landing.last])[-1].hash[:12], 16)
        change = _change(landing, number, merged, people)
        if change.reviewers or (change.author and change.files):
            numbered[number] = merged
            changes.append(change)
    for change in changes:
        if change.number < FIRST_MADE_UP_NUMBER:
            # Git does not record when a pull request was opened, but it was before a higher number was merged.
            later_numbers = range(change.number, change.number + _NEIGHBOURS)
            latest = min(map(numbered.get, later_numbers, repeat(numbered[change.number])))
            change.created_at = min(change.created_at, datetime.fromtimestamp(latest, UTC))
    changes.sort(key=lambda change: change.merged_at)
    return changes, people


def _change(landing: Landing, number: int, merged: int, people: Identities) -> Change:
    message, last = landing.message, landing.last
    author = people.name(_author(landing))
    merger = people.name(message.merger or (last.author if landing.is_merge else last.committer))
    credited = list(message.reviewers)
    written = merged
    for commit in landing.work:
        credited += commit.message.reviewers
        if commit.message.signers:
            credited += _maintainers_who_signed(commit, people)
        if 0 < commit.authored_at < written:
            written = commit.authored_at
    reviewers = people.names(credited, besides=author)
    if not reviewers and merger and merger != author:
        reviewers = [merger]
    files, renames = last.files, last.renames
    if landing.diffs != [last]:
        files = list(dict.fromkeys(path for commit in landing.diffs for path in commit.files))
        renames = {old: new for commit in landing.diffs for old, new in commit.renames.items()}
    change = Change(
        number=number,
        title=message.title,
        author=author,
        created_at=datetime.fromtimestamp(written, UTC),
        merged_at=datetime.fromtimestamp(merged, UTC),
        files=files,
        reviewers=reviewers,
        merged_by=merger,
        cced=people.names(message.cced, besides=author) if message.cced else [],
        refers_to=list(message.refers_to),
        renames=renames,
    )
    return people.annotate(change)


def _author(landing: Landing) -> Contact:
    if len(landing.work) > 2:
        return Counter(commit.author for commit in landing.work).most_common(1)[0][0]
    return landing.work[0].author if landing.work else Contact(landing.message.fork or "")


def _maintainers_who_signed(commit: Commit, people: Identities) -> Sequence[Contact]:
    """Those who sign off after the author passed the patch on. Those before, and co-authors, helped to write it."""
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


def _merge_times(landings: list[Landing]) -> Iterator[int]:
    """A commit dated in the future would make everyone seem inactive, so it takes the date of the one before."""
    tomorrow = time.time() + _DAY
    merged = next((each.last.committed_at for each in landings if 0 < each.last.committed_at < tomorrow), 0)
    for landing in landings:
        if 0 < landing.last.committed_at < tomorrow:
            merged = landing.last.committed_at
        yield merged


def _sightings(commits: Sequence[Commit]) -> list[Contact]:
    seen: list[Contact] = []
    for commit in reversed(commits):
        seen += (commit.author, commit.committer)
        for message in (commit.message, *commit.message.batch):
            seen += message.reviewers + message.signers + message.cced
            if message.merger:
                seen.append(message.merger)
    return seen


def _fork_logins(landings: list[Landing], host_account: str) -> dict[Contact, str]:
    """`from ada/fix` gives the author's login, unless many people's branches are there, as in an organisation."""
    authors: dict[str, list[Contact]] = defaultdict(list)
    for landing in landings:
        if landing.message.fork and landing.work and landing.message.fork.lower() != host_account:
            authors[landing.message.fork].append(_author(landing))
    logins = {}
    for fork, contacts in sorted(authors.items(), key=lambda entry: len(entry[1])):
        [(usual, _)] = Counter(contacts).most_common(1)
        theirs = sum(contact.name == usual.name or contact.address == usual.address for contact in contacts)
        if theirs > 2 / 3 * len(contacts):
            logins[usual] = fork
    return logins
