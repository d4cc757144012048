"""What is stored about one pull request or issue between runs. Changing a field's name or meaning takes a migration."""

from datetime import datetime
from typing import Any

import msgspec

from bot.records.asks import Ask


class Decision(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What handlers want remembered, and done next, once their write has landed."""

    notes: dict[str, float] = {}
    states: dict[str, Any] = {}  # only the parts that changed
    asks: list[Ask] = []
    requests: list[str] = []
    reactions: list[tuple[int, str]] = []
    inline_reactions: list[tuple[int, str]] = []  # to comments in review threads


class Attempt(msgspec.Struct, kw_only=True, omit_defaults=True):
    """A write that was sent and may have landed, with enough to recognise it but none of its words."""

    at: datetime
    decision: Decision
    sections: dict[str, int] = {}  # of the sticky comment, as checksums
    requests: list[str] = []


class OwnComment(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One comment of ours."""

    comment_id: int = 0
    deleted: bool = False  # or refused by GitHub; either way it is not posted again
    may_land_late: bool = False  # an earlier attempt was given up


class Memory(msgspec.Struct, kw_only=True, omit_defaults=True):
    saw_opening: bool = False
    is_issue: bool = False
    is_taken_up: bool = False
    why_quiet: str = ""  # why Usher asked nobody, when it last saw it open
    pushed_at: datetime | None = None  # by a person
    head_moved_at: datetime | None = None  # by anyone
    seen_head: str = ""
    conflicting_head: str = ""  # the commit that was last seen to conflict
    alarm: datetime | None = None
    notes: dict[str, float] = {}  # from `once` and `notes`
    states: dict[str, Any] = {}  # each feature's own, by key
    posts: dict[str, OwnComment] = {}
    attempts: dict[str, Attempt] = {}
    requests: list[str] = []  # for review, until they are made
    reactions: list[tuple[int, str]] = []  # likewise
    inline_reactions: list[tuple[int, str]] = []


class StoredThread(msgspec.Struct, kw_only=True):
    version: int = 0
    title: str = ""
    head: str = ""  # the commit whose checks it follows, if any
    closed: bool = False
    memory: Memory = msgspec.field(default_factory=Memory)
    asks: list[Ask] = []


def request_note(login: str) -> str:
    """The note that says that Usher has requested this person or team."""
    return f"requested:{login.lower()}"


def copy_of(thread: StoredThread) -> StoredThread:
    """A deep copy."""
    return msgspec.convert(msgspec.to_builtins(thread), StoredThread)
