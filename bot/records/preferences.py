"""What people have said about being asked, and the reasons why someone is not."""

from datetime import datetime
from enum import StrEnum

import msgspec

OPTED_OUT = "opted_out"  # 1 or 0
AWAY_UNTIL = "away_until"  # a time
LIMIT = "limit"  # open requests, or NO_LIMIT
NO_LIMIT = -1
EVERY_TOPIC = ""
MOST_TOPICS = 200  # that one person has subscribed to or left, in one account


class Preference(msgspec.Struct, kw_only=True):
    person_id: int
    login: str
    name: str
    value: float
    said_at: datetime


class WhyNot(StrEnum):
    """Why someone is not asked, in words that follow their name."""

    OPTED_OUT = "has opted out"
    AWAY = "is away"
    BUSY = "is busy, by their GitHub status"
    AT_LIMIT = "is at their limit of open requests"
    NEVER = "is left out by the config"
    AUTHOR = "is the author"
    INACTIVE = "has not been active lately"
    EMERITUS = "has retired, by an OWNERS file"
    NO_TIE = "has no access to this repository"
    NO_REQUEST = "is not a collaborator, so GitHub takes no request for them"
    REMOVED = "was removed from the reviewers"
    PASSED = "has passed on this one"
    ASKER = "asked for the suggestion"
    NOTIFIED = "has been notified already"
    SAME_PERSON = "is the author, or is named under another name"
    NO_ADDRESS = "has no known address"

    @property
    def bars_telling(self) -> bool:
        """False if they may still be told of a change, though not asked to review it."""
        return self not in (WhyNot.AT_LIMIT, WhyNot.NOTIFIED, WhyNot.NO_REQUEST)


def subscription(repository_id: int, topic: str) -> str:
    """The name of the preference that is 1 for a subscriber, and 0 for someone who unsubscribed."""
    return f"topic:{repository_id}:{topic}"


def absence(said: Preference, now: datetime) -> WhyNot | None:
    """Whether this preference rules out every ping now, and why."""
    if said.name == OPTED_OUT and said.value:
        return WhyNot.OPTED_OUT
    return WhyNot.AWAY if said.name == AWAY_UNTIL and said.value > now.timestamp() else None
