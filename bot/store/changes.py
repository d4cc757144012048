"""Each repository's history of merged changes."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice

import msgspec
from sqlalchemy import Connection

from bot.history.change import Change
from bot.store import forgotten
from bot.store.sql import run, run_many

_decode = msgspec.json.Decoder(Change).decode


def load(connection: Connection, repository_id: int) -> list[Change]:
    """Oldest merge first."""
    return [change for change, _ in revised(connection, repository_id, -1, 2**62)]


def revised(connection: Connection, repository_id: int, after: int, up_to: int) -> list[tuple[Change, bool]]:
    """The changes written between two revisions, oldest merge first, and whether each came from GitHub."""
    sql = """SELECT record, from_github FROM changes
             WHERE repository_id = :id AND revision > :after AND revision <= :up_to ORDER BY merged_at, number"""
    rows = run(connection, sql, id=repository_id, after=after, up_to=up_to).all()
    return [(_decode(record), bool(from_github)) for record, from_github in rows]


def save(connection: Connection, repository_id: int, changes: Iterable[Change], *, from_github: bool) -> int:
    """Returns how many were new or different. What GitHub told us is never replaced: it knows account ids."""
    # Also takes the row's lock, so revisions are committed in order.
    sql = "UPDATE repositories SET epoch = epoch WHERE id = :id RETURNING revision + 1"
    revision = run(connection, sql, id=repository_id).scalar()
    if revision is None:  # uninstalled meanwhile
        return 0
    records = iter({change.number: change for change in map(forgotten.load(connection).from_change, changes)}.values())
    saved = replaced = 0
    while batch := list(islice(records, 500)):
        sql = "SELECT number, from_github, record FROM changes WHERE repository_id = :id AND number IN :numbers"
        known = {row.number: row for row in run(connection, sql, id=repository_id, numbers=[c.number for c in batch])}
        fresh = [
            change
            for change in batch
            if not (old := known.get(change.number)) or not (old.from_github or _decode(old.record) == change)
        ]
        _put(connection, repository_id, revision, fresh, from_github)
        saved += len(fresh)
        replaced += sum(change.number in known for change in fresh)
    if saved:
        sql = "UPDATE repositories SET revision = :revision, epoch = epoch + :replaced WHERE id = :id"
        run(connection, sql, id=repository_id, revision=revision, replaced=replaced)
    return saved


def drop_after(connection: Connection, repository_id: int, moment: datetime) -> None:
    sql = "DELETE FROM changes WHERE repository_id = :id AND merged_at >= :moment"
    if run(connection, sql, id=repository_id, moment=moment).rowcount:
        run(connection, "UPDATE repositories SET epoch = epoch + 1 WHERE id = :id", id=repository_id)


def _put(connection: Connection, repository_id: int, revision: int, changes: list[Change], from_github: bool) -> None:
    sql = """INSERT INTO changes (repository_id, number, revision, merged_at, from_github, record)
             VALUES (:id, :number, :revision, :merged_at, :from_github, :record)
             ON CONFLICT (repository_id, number) DO UPDATE SET revision = excluded.revision,
                 merged_at = excluded.merged_at, from_github = excluded.from_github, record = excluded.record"""
    shared = {"id": repository_id, "revision": revision, "from_github": from_github}
    rows = [shared | {"number": c.number, "merged_at": c.merged_at, "record": msgspec.json.encode(c)} for c in changes]
    run_many(connection, sql, rows)
