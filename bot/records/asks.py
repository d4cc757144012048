"""The log of who was asked about a pull request or issue, how and when, and what came of it."""

from datetime import datetime, timedelta
from typing import Literal

import msgspec

AskKind = Literal[
    "suggested",  # by Usher
    "requested",  # on GitHub
    "mentioned",  # in a cc line that could not become a request
    "told",  # by a subscription or a rule
    "passed_over",  # a likely reviewer who could not be asked
    "claimed",
    "assigned",  # by Usher
    "passed",  # they declined the review, or handed it over
    "released",  # no longer waited for, as when they cannot be asked or the base has changed
]
REVIEW_KINDS: tuple[AskKind, ...] = ("suggested", "requested", "mentioned", "claimed")  # those that wait for a review
ENDING_KINDS: tuple[AskKind, ...] = ("passed", "released")
LOAD_WINDOW, BURST_WINDOW = timedelta(days=30), timedelta(days=2)
AskState = Literal["waiting", "reviewed", "over"]


class Ask(msgspec.Struct, kw_only=True):
    person_id: int  # 0 for someone passed over whose account is unknown
    login: str
    kind: AskKind
    reason: str = ""  # Markdown
    probability: float = 0.0
    asked_at: datetime
    state: AskState = "waiting"
    answered_at: datetime | None = None


class Workload(msgspec.Struct):
    """One person's recent asks in one repository."""

    person_id: int
    login: str
    suggested: int
    waiting: int
    newly_waiting: int  # asked in the last BURST_WINDOW
    newly_asked: int  # asked in the last BURST_WINDOW, whether or not they have answered
    last_asked_at: datetime
