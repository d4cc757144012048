"""What is stored about one pull request or issue between runs. Changing a field's name or meaning takes a migration."""

from datetime import datetime
from typing import Any

import msgspec

from bot.records.asks import Ask

MAY_BE_LOST = "?"  # starts the key of a feature's state that is not worth a write by itself
REQUESTS = "(requests)"  # the key of an attempt to request reviews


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
    lacks_reviewers: bool = False  # for the approvals that it needs
    depends_on: int = 0  # the number of the open thread that it waits for, or else of the last one that it did
    waits_for: list[int] = []  # the numbers of the open threads whose close or label may end its wait
    is_in_line: bool = False  # behind its author's other pull requests
    earlier_pulls: int | None = None  # how many its author had opened before it, if that has been read
    why_quiet: str = ""  # why Usher asked nobody, when it last saw it open
    pushed_at: datetime | None = None  # by the author
    earlier_pushes: list[datetime] = []  # likewise, and only the last few
    head_moved_at: datetime | None = None  # by anyone
    seen_head: str = ""
    conflicting_head: str = ""  # the commit that was last seen to conflict
    conflicts_since: datetime | None = None
    has_failing_checks: bool = False
    mended_at: datetime | None = None  # when conflicts or failing checks were last seen to be gone
    ignores_passed_checks: bool = False  # so only a failure among the checks that it follows starts a run
    last_read_at: datetime | None = None  # set where events can be missed: a push that is not noted here came later
    alarm: datetime | None = None
    held_since: datetime | None = None  # when Usher began to ping nobody here, for a cause that will pass
    is_unfinished: bool = False  # more writes were to follow when this was saved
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


def remember(stored: StoredThread, decision: Decision) -> None:
    memory = stored.memory
    memory.notes |= decision.notes
    memory.states = merged(memory.states, decision.states)
    memory.requests += decision.requests
    memory.reactions += decision.reactions
    memory.inline_reactions += decision.inline_reactions
    stored.asks += decision.asks


def merged(old: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`old` with these changes, at any depth."""
    return old | {
        key: merged(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else value
        for key, value in changes.items()
    }
