"""Reading a clone's commits. One `git log` gives every message, and files are then listed only where needed."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from sys import intern

import msgspec

from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.history.git.message import Message, read_message
from bot.history.identity import Contact

_FIELDS = "%H%x00%P%x00%an%x00%ae%x00%at%x00%cn%x00%ce%x00%ct%x00%B"
# These overrule whatever the user's git config says about logs.
_ENCODING = "--encoding=UTF-8"
_PLAIN = ("--no-show-signature", "--no-color", "--no-use-mailmap", _ENCODING)
_LISTING = ("--stdin", "--always", "--root", "-r", "-z", "--name-status", "--diff-merges=first-parent", "-l200")
_MOST_PROCESSES, _COMMITS_FOR_A_PROCESS = 4, 1000
_contact = lru_cache(maxsize=20_000)(Contact)


class Commit(msgspec.Struct, gc=False):
    hash: str
    parents: list[str]
    author: Contact
    authored_at: int
    committer: Contact
    committed_at: int
    message: Message
    has_files: bool = False  # until `read_files`
    files: list[str] = []  # of a merge: those that differ from its first parent
    renames: dict[str, str] = {}


def read_commits(clone: Clone, tip: str, since: str | None = None, limit: int | None = None) -> Iterator[Commit]:
    """The commits after `since` up to `tip`, newest first. Both are hashes."""
    marker, span = _new_marker(), f"{since}..{tip}" if since else tip
    output = clone.stream("log", *_PLAIN, "-z", f"--format={marker}{_FIELDS}", f"--max-count={limit or -1}", span, "--")
    for record in _records(output, marker.encode()):
        fields = record.decode(errors="replace").split("\0", 9)
        sha, parents, author, author_at, authored, committer, committer_at, committed, text = fields[:9]
        who = _contact(author, author_at), int(authored or 0), _contact(committer, committer_at), int(committed or 0)
        yield Commit(sha, parents.split(), *who, read_message(text))


def read_files(clone: Clone, commits: Iterable[Commit]) -> Iterator[Commit]:
    """Fills in the files of each commit that lacks them, and yields that commit.

    Listing files is most of git's work, so several git processes share it.
    """
    if clone.partial_filter.startswith("tree:"):
        raise BadInput(f"{clone.path}: a treeless clone does not know what changed; clone with --filter=blob:none")
    boundary = set(clone.shallow_boundary)
    wanted = [commit for commit in commits if not (commit.has_files or commit.hash in boundary)]
    batches = [wanted[at : at + _COMMITS_FOR_A_PROCESS] for at in range(0, len(wanted), _COMMITS_FOR_A_PROCESS)]
    with ThreadPoolExecutor(min(_MOST_PROCESSES, os.cpu_count() or 1)) as pool:
        for batch, listings in zip(batches, pool.map(partial(_listings, clone), batches), strict=True):
            for commit, listing in zip(batch, listings, strict=True):
                _add_files(commit, listing.decode(errors="replace"))
                yield commit


def _listings(clone: Clone, commits: list[Commit]) -> list[bytearray]:
    marker, hashes = _new_marker(), "".join(f"{commit.hash}\n" for commit in commits)

    def read(renames: str) -> list[bytearray]:
        options = _ENCODING, *_LISTING, renames, f"--format=tformat:{marker}"
        command = "-C", str(clone.work_tree or clone.git_dir), "diff-tree", *options
        return list(_records(clone.stream(*command, given=hashes.encode()), marker.encode()))

    # Finding a file that was both moved and edited takes its content, which a clone may lack.
    try:
        return read("-M100%" if clone.partial_filter else "-M")
    except BadInput as error:
        if "unable to read" not in str(error):
            raise
        return read("-M100%")


def _new_marker() -> str:
    """A separator for git's output. It is random, so that no message or path can pass for the start of a commit."""
    return os.urandom(8).hex()


def _records(chunks: Iterable[bytes], marker: bytes) -> Iterator[bytearray]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if pending.find(marker, max(0, len(pending) - len(chunk) - len(marker))) >= 0:
            *whole, pending = pending.split(marker)
            yield from filter(None, whole)
    if pending:
        yield pending


def _add_files(commit: Commit, listing: str) -> None:
    entries = iter(listing.lstrip("\0\n").split("\0"))
    for status, path in zip(entries, entries, strict=False):
        if status[0] == "R":
            commit.renames[path] = moved_to = next(entries)
            path = moved_to
        commit.files.append(intern(path))
    commit.has_files = True
