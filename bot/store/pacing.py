"""Keeps an installation's writes under GitHub's content limits (80 a minute, 500 an hour), across all processes."""

from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import Connection

from bot.store.sql import advisory_lock, run

SECONDS_APART = 1
MOST_FOR_A_PERSON = 40  # writes that one person causes in an hour before theirs come last


class Priority(IntEnum):
    """Each value is the number of writes in the last hour at which that kind starts to wait."""

    WELCOME = 480  # greetings, reviewers and merges
    ROUTINE = 300  # replies, reactions, subscriptions and reminders
    LAST = 200

    @property
    def booking(self) -> timedelta:
        """How far ahead a job that has had to wait may reserve. Welcomes go first because they reach further."""
        return timedelta(seconds=10 if self is Priority.WELCOME else 3)


class Slot(NamedTuple):
    at: datetime
    priority: Priority
    is_reserved: bool


def reserve(
    connection: Connection,
    installation_id: int,
    now: datetime,
    priority: Priority,
    caused_by: int = 0,
    patience: timedelta | None = None,
) -> Slot:
    """The earliest time for a write. It is reserved only if that is within the patience, by default the booking."""
    advisory_lock(connection, installation_id)
    sql = "SELECT slot, person_id FROM writes WHERE installation_id = :id AND slot > :old ORDER BY slot DESC"
    taken = run(connection, sql, id=installation_id, old=now - timedelta(hours=1)).all()
    if caused_by and sum(person == caused_by for _, person in taken) >= MOST_FOR_A_PERSON:
        priority = Priority.LAST
    seconds = max(
        now.timestamp(),
        taken[0].slot + SECONDS_APART if taken else 0,
        taken[priority - 1].slot + 3600 if len(taken) >= priority else 0,
    )
    at = datetime.fromtimestamp(seconds, UTC)
    if is_reserved := at - now <= (priority.booking if patience is None else patience):
        sql = "INSERT INTO writes (installation_id, slot, person_id) VALUES (:id, :slot, :person)"
        run(connection, sql, id=installation_id, slot=at, person=caused_by)
    return Slot(at, priority, is_reserved)


def prune(connection: Connection, now: datetime) -> None:
    run(connection, "DELETE FROM writes WHERE slot <= :old", old=now - timedelta(hours=1))
