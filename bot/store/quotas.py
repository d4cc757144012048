"""Limits on how often Usher does something to or for one person, across an account's threads and all processes."""

from datetime import datetime

from sqlalchemy import Connection, select

from bot.clock import MOST_SKEW
from bot.records.limits import Quota
from bot.store.sql import advisory_lock
from bot.store.tables import quota_uses


def use(connection: Connection, quota: Quota, account_id: int, person_id: int, subject: str, now: datetime) -> bool:
    """Counts one use, or returns False if none is left. A subject counts once, so a retry costs nothing."""
    advisory_lock(connection, person_id)
    whose = {"account_id": account_id, "person_id": person_id, "name": quota.name}
    counts = (quota_uses.c.expires_at > now) & (quota_uses.c.expires_at < now + quota.period + MOST_SKEW)
    used = connection.scalars(select(quota_uses.c.subject).filter_by(**whose).where(counts)).all()
    if subject in used or len(used) >= quota.most:
        return subject in used
    connection.execute(quota_uses.insert(), whose | {"expires_at": now + quota.period, "subject": subject})
    return True


def prune(connection: Connection, now: datetime) -> None:
    connection.execute(quota_uses.delete().where(quota_uses.c.expires_at <= now))
