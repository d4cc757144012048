"""Keeps an installation's writes under GitHub's content limits (80 a minute, 500 an hour), across all processes."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from bot.clock import MOST_SKEW
from bot.records.limits import Priority
from bot.store.sql import advisory_lock
from bot.store.tables import writes

APART, HOUR = timedelta(seconds=1), timedelta(hours=1)
# Once a person has caused this many writes in an hour, their further writes get the lowest priority.
MOST_FOR_A_PERSON = 40


class Slot(NamedTuple):
    at: datetime
    priority: Priority
    is_reserved: bool


def reach(priority: Priority) -> timedelta:
    """How far ahead a job that has had to wait may reserve. Welcomes go first because they reach further."""
    return timedelta(seconds=10 if priority is Priority.WELCOME else 3)


def reserve(
    connection: Connection,
    installation_id: int,
    now: datetime,
    priority: Priority,
    caused_by: int = 0,
    patience: timedelta | None = None,
) -> Slot:
    """Finds the earliest slot for a write, and reserves it if it is within `patience` (by default, the `reach`)."""
    advisory_lock(connection, installation_id)
    is_recent = (writes.c.slot > now - HOUR) & (writes.c.slot < now + MOST_SKEW)
    recent = select(writes).where(writes.c.installation_id == installation_id, is_recent)
    taken = connection.execute(recent.order_by(writes.c.slot.desc())).all()
    if caused_by and sum(write.person_id == caused_by for write in taken) >= MOST_FOR_A_PERSON:
        priority = Priority.LAST
    at = max(
        now, taken[0].slot + APART if taken else now, taken[priority - 1].slot + HOUR if len(taken) >= priority else now
    )
    if is_reserved := at - now <= (reach(priority) if patience is None else patience):
        connection.execute(writes.insert(), {"installation_id": installation_id, "slot": at, "person_id": caused_by})
    return Slot(at, priority, is_reserved)


def prune(connection: Connection, now: datetime) -> None:
    connection.execute(writes.delete().where(writes.c.slot <= now - HOUR))
