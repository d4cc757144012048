"""What happened in a story, as GitHub saw it. The oracle reads nothing else."""

from dataclasses import dataclass, field
from datetime import datetime

from bot.offline.github.model import Comment, Pull

APP = "App"
ACTION = "Action"


@dataclass(frozen=True)
class Caller:
    """Whoever made a request: the App, or one run of the Action."""

    form: str
    login: str
    began: datetime


@dataclass(eq=False)
class Effect:
    """One change that a write of Usher's made.

    The kinds are: posted, edited, deleted, reacted, mentioned, requested, unrequested, assigned, labelled, unlabelled
    and merged.
    """

    kind: str
    thread: Pull
    at: datetime
    caller: Caller
    write: int  # its place in `Record.writes`
    name: str = ""  # the person, the label or the reaction
    comment: Comment | None = None
    text: str = ""  # the comment's new text; for a mention, only the line that holds it
    old_text: str = ""


@dataclass(frozen=True)
class Write:
    at: datetime
    caller: Caller
    request: str


@dataclass(eq=False)
class Deed:
    """Something that a person or another workflow did on a thread."""

    kind: str
    thread: Pull
    at: datetime
    login: str
    text: str = ""
    id: int = 0  # of the comment or the review
    forms: frozenset[str] = frozenset()  # those that were installed at the time


@dataclass(frozen=True)
class Sweep:
    """A sweep that ran to its end under a sound config, and saved the cache."""

    began: datetime
    ended: datetime


@dataclass
class Record:
    writes: list[Write] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    # When the cache was lost or evicted, or the App, which cannot read it, was installed.
    cache_losses: list[datetime] = field(default_factory=list)
    # When the preferences issue was deleted or lost its label.
    preference_losses: list[datetime] = field(default_factory=list)
    # By the time of a deed whose delivery was delayed, the time at which the App had it.
    delivered_late: dict[datetime, datetime] = field(default_factory=dict)
    # The last write of each run of the Action that was cut off. A comment that it posted has no seal yet.
    last_writes_before_a_cut: list[int] = field(default_factory=list)
    app_installations: list[datetime] = field(default_factory=list)
    app_removals: list[datetime] = field(default_factory=list)
    # Whose turn the queue shows for each open pull request, at the end of the story.
    queue: dict[int, str] = field(default_factory=dict)
    moved_to_action_at: datetime | None = None
    # From this time on nothing changed and nothing was due. It stays None if Usher never fell silent.
    quiet_since: datetime | None = None

    def effects_of(self, *kinds: str, on: Pull | None = None) -> list[Effect]:
        return [each for each in self.effects if each.kind in kinds and on in (None, each.thread)]

    def deeds_of(self, *kinds: str, on: Pull | None = None) -> list[Deed]:
        return [each for each in self.deeds if each.kind in kinds and on in (None, each.thread)]
