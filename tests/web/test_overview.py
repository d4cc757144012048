"""The dashboard's queries, on both databases."""

from datetime import timedelta

import msgspec
import pytest

from bot.history.change import Change
from bot.records.memory import StoredThread
from bot.store import changes, inbox, overview, repositories, threads
from bot.store.database import open_database
from bot.store.inbox import Job
from bot.store.overview import Backlog, Outcomes, Person
from bot.store.threads import Ask
from tests.postgres import database_url  # noqa: F401
from tests.world import START, plain_history

MONTH_AGO = START - timedelta(days=30)


@pytest.fixture
def connection(database_url):  # noqa: F811
    engine = open_database(database_url).engine
    with engine.begin() as connection:
        yield connection
    engine.dispose()


def test_suggestions_are_counted_by_pull_request_and_by_person(connection):
    def ask(login, state, kind="suggested", at=START):
        return Ask(person_id=len(login), login=login, kind=kind, state=state, asked_at=at)

    pulls = [
        [ask("ada", "reviewed"), ask("noor", "over")],
        [ask("ada", "over"), ask("kenji", "reviewed", "requested")],
        [ask("ada", "over"), ask("noor", "waiting"), ask("kenji", "waiting", "told")],
        [ask("ada", "reviewed", at=MONTH_AGO - timedelta(days=1))],
    ]
    for number, asks in enumerate(pulls, 1):
        threads.save(connection, 7, number, StoredThread(), StoredThread(asks=asks), START)

    assert overview.outcomes(connection, [7, 8], MONTH_AGO) == {7: Outcomes(3, 5, 1, 1), 8: Outcomes()}
    assert overview.outcomes(connection, [], MONTH_AGO) == overview.history_sizes(connection, []) == {}
    assert overview.people(connection, 7, MONTH_AGO, 2) == [Person(3, "ada", 3, 1, 0), Person(4, "noor", 2, 0, 1)]
    assert [(each.number, len(each.asks)) for each in overview.recent_threads(connection, 7, 4, 2)] == [(3, 3), (2, 2)]
    assert overview.recent_threads(connection, 8, 10**18, 2) == []


def test_jobs_are_counted_and_told_apart_by_repository(connection):
    assert overview.backlog(connection, START) == Backlog(0, 0, 0, 0, None)
    for key, attempts, hours in (("thread:7:1", 8, 0), ("thread:77:1", 8, 0), ("import:7", 2, 1), ("commit:7", 0, -1)):
        times = {"received_at": START, "run_at": START + timedelta(hours=hours)}
        job = Job(guid=key, key=key, installation_id=1, event="made_up", payload=b"", attempts=attempts, **times)
        inbox.add(connection, job)
        inbox.put_back(connection, job, parked=attempts == 8)

    assert overview.backlog(connection, START) == Backlog(1, 1, 1, 2, START - timedelta(hours=1))
    assert [job.key for job in overview.troubled_jobs(connection, 7, 9)] == ["thread:7:1", "import:7"]
    assert [job.state for job in overview.troubled_jobs(connection, None, 2)] == ["parked", "parked"]


def test_a_backtest_gets_only_the_newest_changes(connection):
    history, repository = plain_history(START), repositories.named_for_import(connection, "made-up/lantern", START)
    changes.save(connection, repository.id, history, from_github=False)

    records = overview.newest_records(connection, repository.id, 3)

    assert msgspec.json.Decoder(Change).decode_lines(records) == history[:-4:-1]
    assert overview.history_sizes(connection, [repository.id, 5]) == {repository.id: 80, 5: 0}
