"""What people have said about being asked. It belongs to the account, so it outlives any installation."""

from datetime import datetime
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, select

from bot.records.preferences import (
    AWAY_UNTIL,
    EVERY_TOPIC,
    LIMIT,
    MOST_TOPICS,
    NO_LIMIT,
    OPTED_OUT,
    Preference,
    WhyNot,
    subscription,
    unavailable_among,
)
from bot.store import threads
from bot.store.prepared import Prepared
from bot.store.sql import advisory_lock, fetch, upsert
from bot.store.tables import preferences

_TOPIC = "topic:"
_OF_ACCOUNT = preferences.c.account_id == bindparam("account")
_NAMED = (
    select(preferences).where(_OF_ACCOUNT, preferences.c.name.in_(bindparam("names"))).order_by(preferences.c.said_at)
)
_IS_AWAY = (preferences.c.name == AWAY_UNTIL) & (preferences.c.value > bindparam("now"))
_LIMITING = select(preferences).where(
    _OF_ACCOUNT,
    (preferences.c.name == OPTED_OUT) & (preferences.c.value > 0)
    | _IS_AWAY
    | (preferences.c.name == LIMIT) & (preferences.c.value != NO_LIMIT),
)
_LIMITING_THESE = _LIMITING.where(preferences.c.person_id.in_(bindparam("people")))
_AWAY = Prepared(select(preferences).where(_OF_ACCOUNT, _IS_AWAY))


def save(connection: Connection, account_id: int, said: list[Preference]) -> bool:
    """Saves what one command of one person sets, or returns False if that would make too many topics.

    The preference that was said last wins, in whatever order the deliveries came.
    """
    first, columns = said[0], preferences.c
    whose = columns.account_id == account_id, columns.person_id == first.person_id
    advisory_lock(connection, first.person_id)
    topics = {each.name for each in said if each.name.startswith(_TOPIC)}
    if len(topics) == 1 and first.name.split(":", 2)[2] == EVERY_TOPIC:
        # A preference for every topic overrules the earlier ones for single topics, so deleting those makes room.
        connection.execute(
            preferences.delete().where(*whose, columns.name.startswith(first.name), columns.said_at <= first.said_at)
        )
    elif topics:
        known = set(connection.scalars(select(columns.name).where(*whose, columns.name.startswith(_TOPIC))))
        if not topics <= known and len(topics | known) > MOST_TOPICS:
            return False
    rows = [msgspec.structs.asdict(each) | {"account_id": account_id} for each in said]
    upsert(connection, preferences, ("account_id", "person_id", "name"), rows, _is_later)
    return True


def named(connection: Connection, account_id: int, names: list[str]) -> list[Preference]:
    """Everyone's preferences with these names, oldest first."""
    return fetch(connection, Preference, _NAMED, account=account_id, names=names)


def unavailable(
    connection: Connection, account_id: int, now: datetime, person_ids: list[int] | None = None
) -> dict[int, tuple[str, WhyNot]]:
    """By id, the login of each person who has opted out, is away or is at their limit, with which of those applies.

    Without `person_ids`, everyone in the account is checked.
    """
    wanted = _LIMITING if person_ids is None else _LIMITING_THESE
    every = fetch(connection, Preference, wanted, account=account_id, now=now.timestamp(), people=person_ids)
    return unavailable_among(
        every, now, lambda person_id: threads.open_requests(connection, account_id, person_id, now)
    )


def is_anyone_away(connection: Connection, account_id: int, now: datetime) -> bool:
    """Whether anyone in the account is away now. Someone who has also opted out does not count."""
    away = [each.person_id for each in fetch(connection, Preference, _AWAY, account=account_id, now=now.timestamp())]
    return bool(away) and any(why is WhyNot.AWAY for _, why in unavailable(connection, account_id, now, away).values())


def erase_subscriptions(connection: Connection, repository_id: int) -> None:
    connection.execute(preferences.delete().where(preferences.c.name.startswith(subscription(repository_id, ""))))


def _is_later(new: Any) -> ColumnElement[bool]:
    return preferences.c.said_at <= new.said_at  # type: ignore[no-any-return]
