"""Each repository's history of merged changes."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice

import msgspec
from sqlalchemy import Connection

from bot.history.accounts import with_people_renamed
from bot.history.change import Change
from bot.store.sql import Turn, run, run_many, take_turn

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
    forgotten = run(connection, "SELECT login, person_id FROM forgotten").all()
    logins, ids = {login for login, _ in forgotten}, {person_id for _, person_id in forgotten}
    records = iter({change.number: _without(change, logins, ids) for change in changes}.values())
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


def forget(connection: Connection, login: str) -> int:
    """Erase a person under every login that their account has had, now and from later imports. Their preferences
    stay. Returns how many changes named them."""
    login = login.lower()
    take_turn(connection, Turn.ADDING_A_REPOSITORY)  # with the rows' locks, no import can slip past
    repository_ids = run(connection, "UPDATE repositories SET epoch = epoch + 1 RETURNING id").scalars().all()
    sql = """SELECT person_id FROM asks WHERE lower(login) = :login
             UNION SELECT person_id FROM preferences WHERE lower(login) = :login"""
    ids = set(run(connection, sql, login=login).scalars())
    for repository_id in repository_ids:
        ids |= {i for c in load(connection, repository_id) for name, i in c.ids.items() if name.lower() == login}
    sql = "INSERT INTO forgotten (login, person_id) VALUES (:login, :id) ON CONFLICT DO NOTHING"
    run_many(connection, sql, [{"login": login, "id": person_id} for person_id in ids or {0}])
    run_many(connection, "DELETE FROM asks WHERE person_id = :id", [{"id": person_id} for person_id in ids])
    erased = [
        {"id": repository_id, "number": change.number, "record": msgspec.json.encode(cleaned)}
        for repository_id in repository_ids
        for change in load(connection, repository_id)
        if (cleaned := _without(change, {login}, ids)) != change
    ]
    run_many(connection, "UPDATE changes SET record = :record WHERE repository_id = :id AND number = :number", erased)
    return len(erased)


def _put(connection: Connection, repository_id: int, revision: int, changes: list[Change], from_github: bool) -> None:
    sql = """INSERT INTO changes (repository_id, number, revision, merged_at, from_github, record)
             VALUES (:id, :number, :revision, :merged_at, :from_github, :record)
             ON CONFLICT (repository_id, number) DO UPDATE SET revision = excluded.revision,
                 merged_at = excluded.merged_at, from_github = excluded.from_github, record = excluded.record"""
    shared = {"id": repository_id, "revision": revision, "from_github": from_github}
    rows = [shared | {"number": c.number, "merged_at": c.merged_at, "record": msgspec.json.encode(c)} for c in changes]
    run_many(connection, sql, rows)


def _without(change: Change, logins: set[str], ids: set[int]) -> Change:
    if not logins:
        return change
    return with_people_renamed(
        change, {name: None for name in change.people() if name.lower() in logins or change.ids.get(name) in ids}
    )
