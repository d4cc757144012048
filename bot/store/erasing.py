"""`usher forget`: erasing a person from every table."""

from sqlalchemy import Connection, func, select

from bot.store import changes, forgotten, repositories, tables, threads
from bot.store.forgotten import Forgotten
from bot.store.sql import Lock, advisory_lock


def forget(connection: Connection, login: str) -> int:
    """Erase a person under every login that their account has had, now and from later imports. Their preferences
    stay. Returns how many changes named them."""
    login = login.lower()
    # This lock and the row locks that `new_epoch` takes keep a concurrent import from storing the person again.
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)
    repository_ids = [repository.id for repository in repositories.every(connection)]
    ids: set[int] = set()
    for table in (tables.asks, tables.preferences):
        ids.update(connection.scalars(select(table.c.person_id).where(func.lower(table.c.login) == login)))
    for repository_id in repository_ids:
        repositories.new_epoch(connection, repository_id)
        history = changes.load(connection, repository_id)
        ids |= {account for change in history for name, account in change.ids.items() if name.lower() == login}
    forgotten.add(connection, login, ids)
    person, erased = Forgotten({login}, ids - {0}), 0
    _erase_from_threads(connection, person)
    connection.execute(tables.quota_uses.delete().where(tables.quota_uses.c.person_id.in_(person.ids)))
    connection.execute(tables.writes.update().where(tables.writes.c.person_id.in_(person.ids)).values(person_id=0))
    for repository_id in repository_ids:
        for change in changes.load(connection, repository_id):
            if (cleaned := person.from_change(change)) != change:
                changes.replace_record(connection, repository_id, cleaned)
                erased += 1
    return erased


def _erase_from_threads(connection: Connection, person: Forgotten) -> None:
    columns = tables.threads.c
    for *place, touched_at in connection.execute(
        select(columns.repository_id, columns.number, columns.touched_at)
    ).all():
        # A save fails if a worker has saved first, so repeat until the stored thread is clean.
        while (cleaned := person.from_thread(stored := threads.load(connection, *place))) != stored:
            threads.save(connection, place[0], place[1], stored, cleaned, touched_at)
