"""`usher forget`: erasing a person from every table."""

import msgspec
from sqlalchemy import Connection

from bot.store import changes, forgotten, threads
from bot.store.forgotten import Forgotten
from bot.store.sql import Lock, advisory_lock, run, run_many


def forget(connection: Connection, login: str) -> int:
    """Erase a person under every login that their account has had, now and from later imports. Their preferences
    stay. Returns how many changes named them."""
    login = login.lower()
    advisory_lock(connection, Lock.ADDING_A_REPOSITORY)  # with the rows' locks, no import can slip past
    repository_ids = run(connection, "UPDATE repositories SET epoch = epoch + 1 RETURNING id").scalars().all()
    sql = """SELECT person_id FROM asks WHERE lower(login) = :login
             UNION SELECT person_id FROM preferences WHERE lower(login) = :login"""
    ids = set(run(connection, sql, login=login).scalars())
    for repository_id in repository_ids:
        history = changes.load(connection, repository_id)
        ids |= {account for change in history for name, account in change.ids.items() if name.lower() == login}
    forgotten.add(connection, login, ids)
    person = Forgotten({login}, ids)
    _erase_from_threads(connection, person)
    erased = [
        {"id": repository_id, "number": change.number, "record": msgspec.json.encode(cleaned)}
        for repository_id in repository_ids
        for change in changes.load(connection, repository_id)
        if (cleaned := person.from_change(change)) != change
    ]
    run_many(connection, "UPDATE changes SET record = :record WHERE repository_id = :id AND number = :number", erased)
    return len(erased)


def _erase_from_threads(connection: Connection, person: Forgotten) -> None:
    for repository_id, number, touched_at in run(
        connection, "SELECT repository_id, number, touched_at FROM threads"
    ).all():
        while (cleaned := person.from_thread(stored := threads.load(connection, repository_id, number))) != stored:
            threads.save(
                connection, repository_id, number, stored, cleaned, touched_at
            )  # again if a worker saved first
