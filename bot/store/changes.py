"""Each repository's history of merged changes."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from bot.history.change import Change
from bot.store import forgotten, repositories
from bot.store.sql import upsert
from bot.store.tables import changes

_decode = msgspec.json.Decoder(Change).decode


def load(connection: Connection, repository_id: int) -> list[Change]:
    """All the changes, oldest merge first."""
    return [change for change, _ in revised(connection, repository_id, -1, 2**62)]


def revised(connection: Connection, repository_id: int, after: int, up_to: int) -> list[tuple[Change, bool]]:
    """The changes written between two revisions, oldest merge first, and whether each came from GitHub."""
    rows = connection.execute(
        select(changes.c.record, changes.c.from_github)
        .where(changes.c.repository_id == repository_id, changes.c.revision > after, changes.c.revision <= up_to)
        .order_by(changes.c.merged_at, changes.c.number)
    )
    return [(_decode(record), from_github) for record, from_github in rows]


def save(connection: Connection, repository_id: int, new: Iterable[Change], *, from_github: bool) -> int:
    """Stores changes, and returns how many were new or different.

    A record from GitHub is never replaced. It only gains the details that it lacks.
    """
    # The lock makes revisions commit in order.
    repository = repositories.locked(connection, repository_id)
    if not repository:  # uninstalled meanwhile
        return 0
    records = iter({change.number: change for change in map(forgotten.load(connection).from_change, new)}.values())
    shared = {"repository_id": repository_id, "revision": repository.revision + 1, "from_github": from_github}
    saved = replaced = 0
    while batch := list(islice(records, 500)):
        wanted = changes.c.repository_id == repository_id, changes.c.number.in_([change.number for change in batch])
        known = {row.number: row for row in connection.execute(select(changes).where(*wanted))}
        fresh = [
            shared | {"number": change.number, "merged_at": change.merged_at, "record": msgspec.json.encode(change)}
            for each in batch
            if (change := _to_store(each, known.get(each.number), from_github))
        ]
        if fresh:
            upsert(connection, changes, ("repository_id", "number"), fresh)
        saved += len(fresh)
        replaced += sum(row["number"] in known for row in fresh)
    if saved:
        repositories.update(connection, repository_id, revision=shared["revision"])
    if replaced:
        repositories.new_epoch(connection, repository_id)
    return saved


def _to_store(change: Change, row: Any, from_github: bool) -> Change | None:
    """The record to write in place of the stored row, if any."""
    if not row:
        return change
    old = _decode(row.record)
    if row.from_github:
        logins = {account: login for login, account in old.ids.items()}
        names = {name: logins[account] for name, account in change.ids.items() if account in logins}
        times = {names[name]: at for name, at in change.reviewed_at.items() if name in names}
        gained = replace(old, reviewed_at=old.reviewed_at or times)
        if old.approvers is None and change.approvers is not None:
            gained.approvers = [names.get(name, name) for name in change.approvers]
            gained.ids = {
                name: i for name, i in change.ids.items() if name in change.approvers and name not in names
            } | old.ids
        return gained if from_github and gained != old else None
    return None if old == change else change


def replace_record(connection: Connection, repository_id: int, change: Change) -> None:
    place = changes.c.repository_id == repository_id, changes.c.number == change.number
    connection.execute(changes.update().where(*place).values(record=msgspec.json.encode(change)))


def drop_after(connection: Connection, repository_id: int, moment: datetime) -> None:
    later = changes.delete().where(changes.c.repository_id == repository_id, changes.c.merged_at >= moment)
    if connection.execute(later).rowcount:
        repositories.new_epoch(connection, repository_id)
