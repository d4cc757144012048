"""What a run keeps and recalls, for one repository. The server keeps it in its database, and the Action on GitHub."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol

from bot.github.nodes import Account, Comment, ThreadNode
from bot.github.remote import ThreadSnapshot
from bot.records.asks import Workload
from bot.records.limits import Priority, Quota
from bot.records.memory import StoredThread
from bot.records.preferences import MOST_TOPICS, Preference, WhyNot
from bot.reviewers.history import History
from bot.writing.own_comments import OwnComments
from bot.writing.steps import Record


class NotKept(Exception):
    """A preference could not be saved. The message is for the person who set it."""


TOO_MANY_TOPICS = f"I keep at most {MOST_TOPICS} topics for you. `/usher unsubscribe all` makes room."


class Known(NamedTuple):
    """What storage knows about the repository."""

    id: int
    installed_at: datetime
    # Usher does not serve a thread that was opened before this time, unless the thread's state says so.
    remembers_since: datetime
    has_all_history: bool
    good_config: dict[str, str]  # the last good text of each file
    organisation_config: str | None
    notices: dict[str, str]
    # Why some preferences may not have been read yet, in words for a contributor.
    unread_preferences: str = ""
    sees_conflicts: bool = False  # whether a new conflict starts a run without a timer


class Send(Protocol):
    """Makes a write to a path within the repository. Returns GitHub's answer, or None in a dry run."""

    async def __call__(self, method: str, path: str, body: object = None) -> Any: ...


class KeptThread(Protocol):
    """One thread as it has just been read, and the means to save its state and to write Usher's comments on it."""

    snapshot: ThreadSnapshot
    state: StoredThread
    own: OwnComments
    # The keys of comments that a run posted but did not seal. `post` reuses such a comment instead of adding another.
    half_posted: set[str]
    # This is false if the state needs a comment of Usher's to live in, and there is none yet.
    can_keep_state: bool

    @property
    def has_lost_state(self) -> bool:
        """Whether state is gone with the comment that held it."""

    def is_usher(self, account: Account) -> bool:
        """Whether Usher acts, or has acted, under this account."""

    async def save(self, state: StoredThread) -> None:
        """Saves the thread's state. Raises Later if another run has saved since this run read the thread."""

    async def post(self, send: Send, key: str, body: str, state: StoredThread) -> int:
        """Posts a comment and returns its id. `state` is the thread's state as it will be once the comment is there."""

    async def rewrite(self, send: Send, comment: Comment, body: str, state: StoredThread) -> None: ...

    async def finish(self, send: Send) -> None:
        """Makes any writes that the storage itself needs, after all the handlers' writes."""


class Storage(Protocol):
    @property
    def known(self) -> Known: ...

    async def load_thread(self, number: int) -> KeptThread:
        """Reads the thread from GitHub, and its state from wherever that is kept."""

    async def states_of(self, nodes: list[ThreadNode]) -> dict[int, StoredThread]:
        """Returns the stored state of each thread that has one, by thread number."""

    async def record(self, number: int, records: Sequence[Record]) -> None: ...

    async def history(self) -> History: ...

    async def unavailable(self, person_ids: Collection[int]) -> dict[int, WhyNot]:
        """Those of these people who have opted out, are away or are at their limit, as of this moment."""

    async def preferences(self, names: list[str]) -> list[Preference]:
        """Everyone's preferences with these names, oldest first."""

    async def save_preferences(self, said: list[Preference]) -> None:
        """Saves what one command sets, or raises NotKept.

        An opt-out or an absence brings a timer event to each pull request that waits for that person.
        """

    async def workload(self, now: datetime) -> list[Workload]: ...

    async def use_quota(
        self, limits: Sequence[Quota], person_id: int, number: int, subject: str, asked_at: datetime | None
    ) -> bool:
        """Counts one use of each quota and returns True, or counts none and returns False if any is used up.

        The same subject counts only once on a thread. `asked_at` is the time of the comment that caused the use, if
        any.
        """

    async def wait_to_write(self, priority: Priority, patience: timedelta) -> None:
        """Waits for a slot under GitHub's limits on writes. Raises Later if the wait would exceed `patience`."""

    async def is_out_of_date(self) -> bool:
        """Whether something may have happened on the thread that this run does not know of."""
