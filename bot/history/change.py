"""One merged change: what every importer produces and the ranker learns from."""

from collections.abc import Iterable
from datetime import datetime

import msgspec

# A change with no number gets this plus 48 bits of its commit's hash. The sum is far above any real number, and still
# exact in JSON.
FIRST_SYNTHETIC_NUMBER = 10**15


class Change(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One merged change. People are named by GitHub login if the source has it, and otherwise by name.

    Names that differ only in letter case are the same person.
    """

    number: int
    title: str = ""
    author: str | None = None
    created_at: datetime
    merged_at: datetime
    files: list[str] = []
    reviewers: list[str] = []
    reviewed_at: dict[str, datetime] = {}  # each reviewer's first review, where the source tells
    approvers: list[str] | None = None  # of the code that was merged; None if the source does not tell
    merged_by: str | None = None
    labels: list[str] = []
    commenters: list[str] = []
    cced: list[str] = []
    refers_to: list[int] = []
    renames: dict[str, str] = {}  # old path to new path
    ids: dict[str, int] = {}  # person to GitHub account id, only where GitHub said so
    addresses: dict[str, str] = {}  # person to "Name <address>"

    @property
    def hours_to_first_review(self) -> float | None:
        """The hours from the opening to the first review, or None if the source has no review times."""
        first = min(self.reviewed_at.values(), default=None)
        return max((first - self.created_at).total_seconds() / 3600, 0) if first else None

    @property
    def reviewers_besides_the_merger(self) -> list[str]:
        """The reviewers, or an empty list if the only one is a stand-in.

        When a git log names no reviewer, the importer lists whoever merged the change in `reviewers` instead.
        """
        only_merged = self.reviewers == [self.merged_by] and not (self.reviewed_at or self.approvers)
        return [] if only_merged else self.reviewers

    def people(self) -> set[str]:
        named = {self.author, self.merged_by, *self.reviewers, *(self.approvers or ()), *self.commenters, *self.cced}
        return {person for person in named if person}


def merge_order(change: Change) -> tuple[datetime, int]:
    return change.merged_at, change.number


def first_times(times: Iterable[tuple[str, datetime]]) -> dict[str, datetime]:
    """Each person's earliest time."""
    first: dict[str, datetime] = {}
    for person, at in times:
        first[person] = min(at, first.get(person, at))
    return first


def shown_number(number: int) -> str:
    """`#12`, or a short hash for a commit that has no number."""
    return f"#{number}" if number < FIRST_SYNTHETIC_NUMBER else f"{number - FIRST_SYNTHETIC_NUMBER:012x}"[:8]
