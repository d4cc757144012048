"""Creating the tables, and refusing a database that cannot be used."""

import multiprocessing

import pytest
import sqlalchemy

from bot.errors import BadInput
from bot.store import repositories, tables
from bot.store.database import open_database
from tests.store.raw import run


def migrate_with_the_others(url, barrier):
    database = open_database(url)
    barrier.wait()
    database.migrate()


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_processes_that_start_together_all_migrate(kind, request, tmp_path, migrated_file):
    url = request.getfixturevalue("postgres_url") if kind == "postgres" else f"sqlite:///{tmp_path / 'new.db'}"
    context = multiprocessing.get_context("spawn")  # forking beside other tests' threads could hang
    barrier = context.Barrier(4)
    processes = [context.Process(target=migrate_with_the_others, args=(url, barrier), daemon=True) for _ in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(30)
    assert [process.exitcode for process in processes] == [0] * 4
    database = open_database(url)
    assert await database.read(repositories.every) == []
    await database.close()


async def test_the_declared_tables_are_those_that_the_migrations_make(database):
    def differences(connection):
        made = {table: sqlalchemy.inspect(connection).get_columns(table) for table in tables.metadata.tables}
        return {
            name: {column["name"] for column in columns} ^ set(tables.metadata.tables[name].c.keys())
            for name, columns in made.items()
        }

    found = await database.read(differences)
    assert "asks" in found and found == {name: set() for name in found}


async def test_a_database_from_a_newer_release_is_refused(database):
    await database.write(run, "UPDATE usher_version SET version_num = '9999'")
    with pytest.raises(BadInput, match="a newer Usher"):
        database.migrate()


@pytest.mark.parametrize("url", ["", "usher.db", "mysql://127.0.0.1/usher", "sqlite://", "sqlite:///:memory:"])
def test_an_address_of_another_kind_is_refused(url):
    with pytest.raises(BadInput, match="DATABASE_URL: expected"):
        open_database(url)


def test_a_password_with_a_bare_at_sign_is_refused_and_not_quoted():
    with pytest.raises(BadInput, match="%40") as refusal:
        open_database("postgres://usher:made@up-ending@127.0.0.1/usher")
    assert "up-ending" not in str(refusal.value)


@pytest.mark.parametrize(("name", "cause"), [("notes.txt", "not a database"), ("missing/usher.db", "unable to open")])
def test_a_file_that_cannot_be_the_database_is_refused_and_left_alone(tmp_path, name, cause):
    (notes := tmp_path / "notes.txt").write_text("Not a database, but precious.")
    with pytest.raises(BadInput, match=cause):
        open_database(f"sqlite:///{tmp_path / name}").migrate()
    assert notes.read_text() == "Not a database, but precious."
