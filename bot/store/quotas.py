"""Limits on how often Usher does something to or for one person, across an account's threads and all processes."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from bot.store.sql import advisory_lock, run


class Quota(NamedTuple):
    name: str
    most: int
    period: timedelta


def use(connection: Connection, quota: Quota, account_id: int, person_id: int, subject: str, now: datetime) -> bool:
    """Counts one use, or returns False if none is left. A subject counts once, so a retry costs nothing."""
    advisory_lock(connection, person_id)
    whose = {"account": account_id, "person": person_id, "name": quota.name, "now": now}
    sql = """SELECT subject FROM quota_uses
             WHERE account_id = :account AND person_id = :person AND name = :name AND expires_at > :now"""
    used = run(connection, sql, **whose).scalars().all()
    if subject in used or len(used) >= quota.most:
        return subject in used
    sql = """INSERT INTO quota_uses (account_id, person_id, name, expires_at, subject)
             VALUES (:account, :person, :name, :expires_at, :subject)"""
    run(connection, sql, expires_at=now + quota.period, subject=subject, **whose)
    return True


def prune(connection: Connection, now: datetime) -> None:
    run(connection, "DELETE FROM quota_uses WHERE expires_at <= :now", now=now)
