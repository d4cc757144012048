"""The commits of a clone, read from one `git log` while it runs."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from sys import intern

import msgspec

from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.history.git.message import Message, read_message
from bot.history.identity import Contact

_FIELDS = "%H%x00%P%x00%an%x00%ae%x00%at%x00%cn%x00%ce%x00%ct%x00%B"
# These overrule whatever the user's git config says about logs.
_PLAIN = ("--no-show-signature", "--no-relative", "--no-color", "--no-use-mailmap", "--encoding=UTF-8", "--root")
_contact = lru_cache(maxsize=20_000)(Contact)


class Commit(msgspec.Struct, gc=False):
    hash: str
    parents: list[str]
    author: Contact
    authored_at: int
    committer: Contact
    committed_at: int
    message: Message
    files: list[str]  # of a merge: those that differ from its first parent
    renames: dict[str, str]


def log_command(
    marker: str, tip: str, since: str | None = None, limit: int | None = None, *, has_content: bool = True
) -> list[str]:
    renames = "-M" if has_content else "-M100%"  # finding a file that was both moved and edited takes its content
    listing = ["-z", "--name-status", "--diff-merges=first-parent", renames, "-l200", f"--format={marker}{_FIELDS}"]
    return ["log", *_PLAIN, *listing, f"--max-count={limit or -1}", f"{since}..{tip}" if since else tip, "--"]


def read_commits(clone: Clone, tip: str, since: str | None = None, limit: int | None = None) -> Iterator[Commit]:
    """The commits after `since` up to `tip`, newest first. Both are hashes."""
    if clone.partial_filter.startswith("tree:"):
        raise BadInput(f"{clone.path}: a treeless clone does not know what changed; clone with --filter=blob:none")
    count = 0
    try:
        for commit in _read(clone, tip, since, limit, has_content=not clone.partial_filter):
            count += 1
            yield commit
    except BadInput as error:
        if "unable to read" not in str(error):
            raise
        yield from islice(_read(clone, tip, since, limit, has_content=False), count, None)


def _read(clone: Clone, tip: str, since: str | None, limit: int | None, *, has_content: bool) -> Iterator[Commit]:
    boundary = set(clone.shallow_boundary)
    # Random, so that no message or path can pass for the start of a commit.
    marker = os.urandom(8).hex()
    output = clone.stream(*log_command(marker, tip, since, limit, has_content=has_content))
    for record in _records(output, marker.encode()):
        commit = _parse(record.decode(errors="replace"))
        if commit.hash in boundary:
            commit.files = []
        yield commit


def _records(chunks: Iterable[bytes], marker: bytes) -> Iterator[bytearray]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if pending.find(marker, max(0, len(pending) - len(chunk) - len(marker))) >= 0:
            *whole, pending = pending.split(marker)
            yield from filter(None, whole)
    if pending:
        yield pending


def _parse(record: str) -> Commit:
    sha, parents, author, author_at, authored, committer, committer_at, committed, text, listing = record.split("\0", 9)
    files, renames = [], {}
    entries = iter(listing.lstrip("\n").split("\0"))
    for status, path in zip(entries, entries, strict=False):
        if status[0] == "R":
            renames[path] = moved_to = next(entries)
            path = moved_to
        files.append(intern(path))
    return Commit(
        sha,
        parents.split(),
        _contact(author, author_at),
        int(authored or 0),
        _contact(committer, committer_at),
        int(committed or 0),
        read_message(text),
        files,
        renames,
    )
