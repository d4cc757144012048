"""The commits of a clone, read from one `git log` while it runs."""

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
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


def log_command(clone: Clone, marker: str, tip: str, since: str | None = None, limit: int | None = None) -> list[str]:
    # Detecting that a file was both moved and edited takes its content, which a partial clone lacks.
    renames = "-M100%" if clone.partial_filter else "-M"
    listing = ["-z", "--name-status", "--diff-merges=first-parent", renames, "-l200", f"--format={marker}{_FIELDS}"]
    return ["log", *_PLAIN, *listing, f"--max-count={limit or -1}", f"{since}..{tip}" if since else tip, "--"]


def read_commits(clone: Clone, tip: str, since: str | None = None, limit: int | None = None) -> Iterator[Commit]:
    """The commits after `since` up to `tip`, newest first. Both are hashes."""
    if clone.partial_filter.startswith("tree:"):
        raise BadInput(f"{clone.path}: a treeless clone does not know what changed; clone with --filter=blob:none")
    boundary = set(clone.shallow_boundary)
    # Random, so that no message or path can pass for the start of a commit.
    marker = os.urandom(8).hex()
    for record in _records(clone.stream(*log_command(clone, marker, tip, since, limit)), marker.encode()):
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
