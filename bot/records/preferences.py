"""What people have said about being asked, and the reasons why someone is not."""

from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum

import msgspec

OPTED_OUT = "opted_out"  # 1 or 0
AWAY_UNTIL = "away_until"  # a time
LIMIT = "limit"  # open requests, or NO_LIMIT
NO_LIMIT = -1
EVERY_TOPIC = ""
# In one account, a person can have at most this many topics, counting those that they have unsubscribed from.
MOST_TOPICS = 200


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
    AT_DAILY_LIMIT = "has had enough pings for one day"
    NEVER = "is left out by the config"
    AUTHOR = "is the author"
    INACTIVE = "has not been active lately"
    EMERITUS = "has retired, by an OWNERS file"
    NOT_AN_INSIDER = "has no access to this repository"
    NO_REQUEST = "is not a collaborator, so GitHub takes no request for them"
    REMOVED = "was removed from the reviewers"
    PASSED = "has passed on this one"
    CANNOT_APPROVE = "cannot give the approval that is missing"
    SILENT = "has not answered any reminder"
    UNASSIGNED = "is no longer assigned"
    ASKER = "asked for the suggestion"
    NOTIFIED = "has been notified already"
    SAME_PERSON = "is the author, or is named under another name"
    LIKE_THE_AUTHOR = "may be the author, under another name"
    NO_ADDRESS = "has no known address"

    @property
    def bars_telling(self) -> bool:
        """Whether this reason also rules out telling the person of a change, and not only asking them to review."""
        return self not in (
            WhyNot.AT_LIMIT,
            WhyNot.AT_DAILY_LIMIT,
            WhyNot.NOTIFIED,
            WhyNot.NO_REQUEST,
            WhyNot.CANNOT_APPROVE,
        )


def subscription(repository_id: int, topic: str) -> str:
    """The name of the preference that is 1 for a subscriber, and 0 for someone who unsubscribed."""
    return f"topic:{repository_id}:{topic}"


def absence(said: Preference, now: datetime) -> WhyNot | None:
    """Whether this preference rules out every ping now, and why."""
    if said.name == OPTED_OUT and said.value:
        return WhyNot.OPTED_OUT
    return WhyNot.AWAY if said.name == AWAY_UNTIL and said.value > now.timestamp() else None


def free_since(said: Preference) -> float:
    """When the opt-out or absence in this preference ended, for someone who is not absent now."""
    return max(said.said_at.timestamp(), said.value if said.name == AWAY_UNTIL else 0)


def is_subscription(said: Preference) -> bool:
    return said.name.startswith("topic:")


def is_overruled(said: Preference, own: list[Preference]) -> bool:
    """Whether the preference is about a topic, and the same person has since unsubscribed from all topics."""
    every_topic = ":".join([*said.name.split(":", 2)[:2], EVERY_TOPIC])
    return is_subscription(said) and any(each.name == every_topic and each.said_at > said.said_at for each in own)


def unavailable_among(
    said: Iterable[Preference], now: datetime, open_requests: Callable[[int], int]
) -> dict[int, tuple[str, WhyNot]]:
    """Finds who has opted out, is away or is at their limit. Returns each login and reason, by account id."""
    found: dict[int, tuple[str, WhyNot]] = {}
    order = (LIMIT, AWAY_UNTIL, OPTED_OUT)  # the strongest last
    for each in sorted((each for each in said if each.name in order), key=lambda each: order.index(each.name)):
        if why := absence(each, now):
            found[each.person_id] = each.login, why
        elif each.name == LIMIT and each.value != NO_LIMIT and open_requests(each.person_id) >= each.value:
            found[each.person_id] = each.login, WhyNot.AT_LIMIT
    return found
