"""What is stored about one pull request or issue between runs. Changing a field's name or meaning takes a migration."""

from datetime import datetime
from typing import Any

import msgspec

from bot.records.asks import Ask

# A feature's state whose key starts with this is not worth a write by itself.
MAY_BE_LOST = "?"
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
    # This is also set if GitHub refused the comment. Either way, the comment is not posted again.
    deleted: bool = False
    may_land_late: bool = False  # an earlier attempt was given up


class Memory(msgspec.Struct, kw_only=True, omit_defaults=True):
    saw_opening: bool = False
    is_issue: bool = False
    is_taken_up: bool = False
    lacks_reviewers: bool = False  # for the approvals that it needs
    # The number of the open thread that this pull request depends on, or else of a dependency that has closed.
    depends_on: int = 0
    # The numbers of the threads that may end this pull request's wait, by closing or by getting a label.
    waits_for: list[int] = []
    is_in_line: bool = False  # behind its author's other pull requests
    earlier_pulls: int | None = None  # how many the author had opened before this one, if known
    why_quiet: str = ""  # why Usher asked nobody, as of the last run on the open thread
    pushed_at: datetime | None = None  # by the author
    earlier_pushes: list[datetime] = []  # the author's last few pushes before `pushed_at`
    head_moved_at: datetime | None = None  # by anyone
    seen_head: str = ""
    conflicting_head: str = ""  # the commit that was last seen to conflict
    conflicts_since: datetime | None = None
    has_failing_checks: bool = False
    mended_at: datetime | None = None  # when conflicts or failing checks were last seen to be gone
    # If this is set, only a failing check on the followed commit starts a run.
    ignores_passed_checks: bool = False
    # This is set only where events can be missed. A push that is not noted here came after this time.
    last_read_at: datetime | None = None
    alarm: datetime | None = None
    # Since when Usher has held back all pings here, for a temporary cause such as a broken config.
    held_since: datetime | None = None
    is_unfinished: bool = False  # more writes were to follow when this was saved
    notes: dict[str, float] = {}  # from `Thread.once` and `Thread.notes`
    states: dict[str, Any] = {}  # each feature's own, by key
    posts: dict[str, OwnComment] = {}
    attempts: dict[str, Attempt] = {}
    requests: list[str] = []  # review requests that are still to be made
    reactions: list[tuple[int, str]] = []  # still to be added, as comment id and content
    inline_reactions: list[tuple[int, str]] = []


class StoredThread(msgspec.Struct, kw_only=True):
    version: int = 0
    title: str = ""
    head: str = ""  # the commit whose checks Usher follows, if any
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
    """Returns `old` with the changes applied. Nested dictionaries are merged too."""
    return old | {
        key: merged(old[key], value) if isinstance(value, dict) and isinstance(old.get(key), dict) else value
        for key, value in changes.items()
    }
