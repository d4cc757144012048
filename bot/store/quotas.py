"""Limits on how often Usher does something to or for one person, across an account's threads and all processes."""

from collections.abc import Sequence
from datetime import datetime

import msgspec
from sqlalchemy import Connection, bindparam, select

from bot.clock import MOST_SKEW
from bot.records.limits import Quota
from bot.store.prepared import Prepared
from bot.store.sql import advisory_lock, fetch
from bot.store.tables import quota_uses

_USES = Prepared(
    select(quota_uses)
    .filter_by(account_id=bindparam("account_id"), person_id=bindparam("person_id"))
    .where(quota_uses.c.expires_at > bindparam("now"))
)
_ADD = Prepared(quota_uses.insert())


class _Use(msgspec.Struct):
    name: str
    subject: str
    expires_at: datetime


def use(
    connection: Connection, limits: Sequence[Quota], account_id: int, person_id: int, subject: str, now: datetime
) -> bool:
    """Counts one use of each quota. If any is used up, it counts none and returns False.

    Repeating a subject, as a retry does, is free, but its use then counts from now.
    """
    advisory_lock(connection, person_id)
    whose = {"account_id": account_id, "person_id": person_id}
    uses = fetch(connection, _Use, _USES, **whose, now=now)
    for quota in limits:
        latest_end = now + quota.period + MOST_SKEW
        subjects = [each.subject for each in uses if each.name == quota.name and each.expires_at < latest_end]
        if subject not in subjects and len(subjects) >= quota.most:
            return False
    rows = [whose | {"name": quota.name, "subject": subject, "expires_at": now + quota.period} for quota in limits]
    if any(each.subject == subject for each in uses):
        names = [quota.name for quota in limits]
        connection.execute(quota_uses.delete().filter_by(**whose, subject=subject).where(quota_uses.c.name.in_(names)))
    _ADD.change(connection, rows)
    return True


def prune(connection: Connection, now: datetime) -> None:
    connection.execute(quota_uses.delete().where(quota_uses.c.expires_at <= now))
