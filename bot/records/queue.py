"""The open pull requests of a repository, by whose turn it is."""

from datetime import datetime
from typing import Literal

import msgspec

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
    is_by_a_person: bool
    is_draft: bool
    turn: Literal["reviewers", "author", "merge", "nobody"]
    since: datetime
    people: list[str]  # the logins and teams that hold the turn
    blockers: list[ListedBlocker] = []
    opened_at: datetime
    reviewed_at: datetime | None  # first

    def short_title(self, longest: int) -> str:
        return self.title if len(self.title) <= longest else f"{self.title[: longest - 1]}…"

    @property
    def waiting_for(self) -> str:
        """The first blocker's reason, unless its group says all that there is to say."""
        first = self.blockers[0] if self.blockers else None
        is_plain = not first or self.is_draft or (self.turn == "reviewers" and not self.reviewed_at)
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
    is_cut: bool = False  # so it holds only those that were updated last

    def groups(self, login: str = "") -> dict[Group, list[Entry]]:
        """The groups that have something, in the order in which they are shown, each with its longest wait first."""
        found: dict[Group, list[Entry]] = {group: [] for group in HEADINGS}
        for entry in sorted(self.entries.values(), key=lambda entry: (entry.since, entry.number)):
            if not login or login.lower().removeprefix("@") in map(str.lower, entry.people):
                found[entry.group].append(entry)
        return {group: entries for group, entries in found.items() if entries}
