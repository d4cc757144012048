"""How long each pull request has waited for its first review."""

from datetime import datetime

import msgspec


class PullWait(msgspec.Struct, kw_only=True):
    author: str
    opened_at: datetime
    ready_at: datetime
    # The wait ends with the first review, or else with the close. This is None while the wait goes on.
    ended_at: datetime | None
    is_reviewed: bool


class WaitLog(msgspec.Struct, kw_only=True):
    """All of a repository's pull requests that were ever ready for a review, except machines'."""

    read_at: datetime
    waits: dict[int, PullWait] = {}  # by number
    # If this is set, some pull requests that were opened before this time have not been read.
    whole_since: datetime | None = None
    first_greeted_at: datetime | None = None  # when the oldest pull request with Usher's welcome was opened
