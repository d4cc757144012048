"""How far an import from GitHub has come."""

from datetime import datetime

import msgspec

ENOUGH_HISTORY = 300  # this many merges are enough to choose reviewers


class Progress(msgspec.Struct, kw_only=True):
    """How far reading the merged pull requests has come. A pass goes from the newest back to where the last began."""

    caught_up_to: datetime | None = None
    started_at: datetime | None = None  # of the pass that is under way
    cursor: str | None = None
    read: int = 0
    page_size: int = 50
    is_cut: bool = False  # there are older merges, which the limit has left out
