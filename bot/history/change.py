"""One merged change: what every importer produces and the ranker learns from."""

from datetime import datetime

import msgspec


class Change(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Identities are GitHub logins where the source has them, and otherwise names. Letter case tells nobody apart."""

    number: int
    title: str = ""
    author: str | None = None
    created_at: datetime
    merged_at: datetime
    files: list[str] = []
    reviewers: list[str] = []
    merged_by: str | None = None
    labels: list[str] = []
    commenters: list[str] = []
    cced: list[str] = []
    refers_to: list[int] = []
    renames: dict[str, str] = {}  # old path to new path
    ids: dict[str, int] = {}  # person to GitHub account id, only where GitHub said so
    addresses: dict[str, str] = {}  # person to "Name <address>"

    def people(self) -> set[str]:
        named = {self.author, self.merged_by, *self.reviewers, *self.commenters, *self.cced}
        return {person for person in named if person}
