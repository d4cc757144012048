"""What is stored about one pull request or issue between runs. Fields may be added, with defaults, but not renamed."""

from datetime import datetime

import msgspec


class Post(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One comment of ours, from the intent to write it until it is known to exist."""

    text: str = ""  # until it is posted; the sticky comment's comes from `Memory.edits`
    tried_at: datetime | None = None
    comment_id: int = 0
    deleted: bool = False


class Memory(msgspec.Struct, kw_only=True, omit_defaults=True):
    saw_opening: bool = False
    pushed_at: datetime | None = None
    alarm: datetime | None = None
    notes: dict[str, float] = {}  # the handlers' own: marks, counts and times
    posts: dict[str, Post] = {}
    edits: dict[str, str] = {}  # to the sticky comment's sections, until they are written
    requests: list[str] = []  # for review, until they are made
