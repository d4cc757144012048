"""Keeps an installation's writes under GitHub's content limits (80 a minute, 500 an hour), across all processes."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from bot.store.sql import run, take_turn

SECONDS_APART = 1
MOST_IN_AN_HOUR = 480
LONGEST_WAIT = timedelta(seconds=10)


def reserve(connection: Connection, installation_id: int, now: datetime) -> datetime:
    """The earliest time for the next write. It is reserved only if it is within LONGEST_WAIT."""
    take_turn(connection, installation_id)
    sql = f"SELECT slot FROM writes WHERE installation_id = :id ORDER BY slot DESC LIMIT {MOST_IN_AN_HOUR}"
    taken = run(connection, sql, id=installation_id).scalars().all()
    seconds = max(
        now.timestamp(),
        taken[0] + SECONDS_APART if taken else 0,
        taken[-1] + 3600 if len(taken) == MOST_IN_AN_HOUR else 0,
    )
    slot = datetime.fromtimestamp(seconds, UTC)
    if slot - now <= LONGEST_WAIT:
        run(connection, "INSERT INTO writes (installation_id, slot) VALUES (:id, :slot)", id=installation_id, slot=slot)
    return slot


def prune(connection: Connection, now: datetime) -> None:
    run(connection, "DELETE FROM writes WHERE slot <= :old", old=now - timedelta(hours=1))
