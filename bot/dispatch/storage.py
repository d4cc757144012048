"""What a run keeps and recalls, for one repository. The server keeps it in its database, and the Action on GitHub."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from bot.dispatch.effects import Record
from bot.records.asks import Workload
from bot.records.limits import Priority, Quota
from bot.records.memory import StoredThread
from bot.records.preferences import MOST_TOPICS, Preference, WhyNot
from bot.reviewers.history import History


class NotKept(Exception):
    """A preference could not be saved. The message is for whoever said it."""


TOO_MANY_TOPICS = f"I keep at most {MOST_TOPICS} topics for you. `/usher unsubscribe all` makes room."


class Known(NamedTuple):
    """What earlier runs found out about the repository."""

    id: int
    installed_at: datetime
    remembers_since: datetime  # a thread opened before this may have been pruned
    has_all_history: bool
    good_config: dict[str, str]  # the last good text of each file
    organisation_config: str | None
    notices: dict[str, str]


class Storage(Protocol):
    known: Known

    async def load_thread(self, number: int) -> StoredThread: ...

    async def load_threads(self, numbers: list[int]) -> dict[int, StoredThread]:
        """Those of these that it holds."""

    async def save_thread(self, number: int, old: StoredThread, new: StoredThread) -> bool:
        """Saves `new`, or returns False if someone else has saved since `old`."""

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

    async def adopt_preferences(self, kept: dict[int, list[Preference]]) -> None:
        """Takes in those that the Action keeps on GitHub, by the id of their comment."""

    async def workload(self, now: datetime) -> list[Workload]: ...

    async def use_quota(self, quota: Quota, person_id: int, subject: str) -> bool:
        """Counts one use, or returns False if none is left. A subject counts once."""

    async def wait_to_write(self, priority: Priority, patience: timedelta) -> None:
        """Waits for a turn under GitHub's limits. Raises Later if that is longer than the patience."""

    async def has_newer_events(self) -> bool:
        """Whether something has happened on the thread that this run does not know of."""
