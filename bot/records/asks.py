"""The log of who was asked about a pull request or issue, how and when, and what came of it."""

from datetime import datetime
from typing import Literal

import msgspec

# told: by a subscription or a rule. requested: on GitHub. passed_over: a likely reviewer who could not be asked.
AskKind = Literal["suggested", "requested", "told", "passed_over"]
REVIEW_KINDS: tuple[AskKind, ...] = ("suggested", "requested")  # those that wait for a review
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
