"""One merged change: what every importer produces and the ranker learns from."""

import re
from datetime import datetime

import msgspec

_REFERENCE = re.compile(r"(?:(?<![\w/&])#|/pull/)(\d{1,9})\b")
_MACHINE_NAME = re.compile(
    r"\[bot\]$|(?:^|[-_ .])(?:ro)?bot$|^(?:dependabot|renovate|github-actions|copilot|bors|homu|asfgit|web-flow"
    r"|codecov(?:-commenter|-io)?|coveralls|ghost)$",
    re.IGNORECASE,
)


class Change(msgspec.Struct, kw_only=True, omit_defaults=True):
    """People are GitHub logins where the source has them, and otherwise names. Letter case tells nobody apart."""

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


def references(text: str) -> list[int]:
    """The pull request numbers that a title or description points at."""
    return list(dict.fromkeys(int(number) for number in _REFERENCE.findall(text)))[:10]


def looks_like_bot(person: str) -> bool:
    """Machine users are ordinary accounts on GitHub, and git and mail have no account types at all."""
    return bool(_MACHINE_NAME.search(person))
