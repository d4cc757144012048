"""How long each pull request has waited for its first review."""

from datetime import datetime

import msgspec


class PullWait(msgspec.Struct, kw_only=True):
    author: str
    opened_at: datetime
    ready_at: datetime
    ended_at: datetime | None  # by the first review, or else by the close. None while it still waits
    is_reviewed: bool


class WaitLog(msgspec.Struct, kw_only=True):
    """All of a repository's pull requests that were ever ready for a review, except machines'."""

    read_at: datetime
    waits: dict[int, PullWait] = {}  # by number
    whole_since: datetime | None = None  # set if some that were opened before this have not been read
    first_greeted_at: datetime | None = None  # when the oldest one with a comment of Usher's was opened
