"""The open pull requests of a repository, by whose turn it is."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from bot.records.blockers import Kind

Group = Literal["nobody", "reviewers", "merge", "author", "blocked"]
HEADINGS: dict[Group, str] = {
    "nobody": "Waiting for a review, and nobody has it",
    "reviewers": "Waiting for reviewers",
    "merge": "Ready to merge",
    "author": "Waiting for the author",
    "blocked": "Waiting for something else",
}


class ListedBlocker(msgspec.Struct):
    kind: Kind
    people: list[str]  # who can clear it
    since: datetime
    reason: str  # plain text, in words that follow "it is waiting for"


class Entry(msgspec.Struct, kw_only=True):
    number: int
    title: str
    author: str  # empty for a deleted account
    is_draft: bool
    turn: Literal["reviewers", "author", "merge", "nobody"]
    since: datetime
    people: list[str]  # the logins and teams that hold the turn
    blockers: list[ListedBlocker] = []
    has_a_review: bool = False
    repository: str = ""  # set where the queues of several are joined

    def short_title(self, longest: int) -> str:
        return self.title if len(self.title) <= longest else f"{self.title[: longest - 1]}…"

    @property
    def waiting_for(self) -> str:
        """The first blocker's reason, unless its group says all that there is to say."""
        first = self.blockers[0] if self.blockers else None
        is_plain = not first or self.is_draft or (self.turn == "reviewers" and not self.has_a_review)
        return first.reason if first and not is_plain else ""

    @property
    def group(self) -> Group:
        if self.turn == "nobody":
            return "blocked"
        return "nobody" if self.turn == "reviewers" and not self.people else self.turn


class Queue(msgspec.Struct, kw_only=True):
    read_at: datetime
    read_whole_at: datetime
    config_checksum: int
    entries: dict[int, Entry] = {}
    is_cut: bool = False  # if so, only the most recently updated pull requests are here
    ignored: set[int] = set()  # the open ones that the config's `ignore` covers


Groups = dict[Group, list[Entry]]


def joined(queues: Mapping[str, Queue]) -> list[Entry]:
    """Lists the entries of several queues, each labelled with its repository's name, which is the key in `queues`."""
    return [replace(entry, repository=name) for name, queue in queues.items() for entry in queue.entries.values()]


def grouped(entries: Iterable[Entry]) -> Groups:
    """Sorts entries into groups, in display order and with the longest wait first. Empty groups are left out."""
    found: Groups = {group: [] for group in HEADINGS}
    for entry in sorted(entries, key=lambda entry: (entry.since, entry.repository, entry.number)):
        found[entry.group].append(entry)
    return {group: own for group, own in found.items() if own}


def why_empty(queues: Iterable[Queue]) -> str:
    if ignored := sum(len(queue.ignored) for queue in queues):
        return f"No pull request is open, except {ignored:,} that the config's `ignore` covers."
    return "No pull request is open."
