"""What a runner promises. Every test runs on SQLite and on PostgreSQL."""

import asyncio
import shutil

import pytest

from bot.store import inbox, postgres_runner, sqlite_runner
from tests.processes import until
from tests.store.shifts import CLOCK, Notes, job, shift


@pytest.fixture
async def one(database_url):
    async with shift(database_url) as started:
        yield started


async def test_a_key_never_runs_twice_at_once_and_keeps_its_order(one):
    jobs = [job(f"key {number % 3}") for number in range(30)]
    for each in jobs:
        await one.enqueue(each)
    await until(lambda: len(one.notes.done) == 30)
    assert set(one.notes.most_at_once.values()) == {1}
    wanted = [each.guid for each in jobs[::3]]
    assert [guid for guid in one.notes.done if guid in wanted] == wanted


async def test_other_keys_run_meanwhile_and_what_came_during_a_run_is_not_lost(one):
    await one.enqueue(job("gated", "first"))
    await until(lambda: one.notes.running["gated"])
    await one.enqueue(job("gated", "second"), job("other", "other"))
    assert await until(lambda: one.notes.done) == ["other"]
    assert one.notes.started.count("gated") == 1
    one.notes.gates["gated"].set()
    await until(lambda: one.notes.done == ["other", "first", "second"])


async def test_a_timer_runs_no_sooner_than_its_time(one):
    await one.enqueue(timer := job(after=0.3))
    await until(lambda: one.notes.done)
    assert one.notes.done_at[timer.guid] >= timer.run_at


async def test_a_timer_does_not_hold_up_its_key(one):
    await one.enqueue(job(guid="next week", after=7 * 86400))
    await one.enqueue(job(guid="now"))
    assert await until(lambda: one.notes.done) == ["now"]


async def test_a_guid_is_taken_once_even_at_the_same_instant_and_after_it_is_done(one):
    answers = await asyncio.gather(*(one.enqueue(job(guid="twin")) for _ in range(6)))
    assert sorted(answers) == [[False]] * 5 + [[True]]
    await until(lambda: one.notes.done)
    assert await one.enqueue(job(guid="twin"), job(guid="last")) == [False, True]
    await until(lambda: one.notes.done == ["twin", "last"])


async def test_a_transaction_that_fails_enqueues_nothing_and_spares_its_neighbours(one):
    def enqueue_and_fail(connection):
        one.runner.enqueue(connection, job("undone", "undone"))
        raise ZeroDivisionError

    writes = one.database.write(enqueue_and_fail), one.enqueue(job("kept", "kept"))
    failure, kept = await asyncio.gather(*writes, return_exceptions=True)
    assert (type(failure), kept) == (ZeroDivisionError, [True])
    await until(lambda: one.notes.done)
    assert one.notes.started == ["kept"]
    assert await one.database.read(inbox.known, ["undone", "kept"]) == {"kept"}


async def test_work_and_timers_that_were_stored_are_resumed(database_url):
    async with shift(database_url, started=False) as first:
        await first.enqueue(job("a", "work"), job("b", "timer", after=0.1))
    async with shift(database_url) as second:
        await until(lambda: sorted(second.notes.done) == ["timer", "work"])


async def test_work_that_a_stop_cuts_off_is_resumed(database_url, monkeypatch):
    for module in (postgres_runner, sqlite_runner):
        monkeypatch.setattr(module, "SECONDS_TO_STOP", 0.05)
    notes = Notes()
    async with shift(database_url, notes) as first:
        await first.enqueue(job("gated", "cut off"))
        await until(lambda: notes.running["gated"])
    assert (notes.done, notes.running["gated"]) == ([], 0)
    notes.gates["gated"].set()
    async with shift(database_url, notes):
        assert await until(lambda: notes.done, 10) == ["cut off"]


async def test_a_parked_job_runs_only_when_it_is_retried(database_url):
    async with shift(database_url, started=False) as one:
        await one.enqueue(parked := job(guid="parked", attempts=8))
        await one.database.write(inbox.put_back, parked, parked=True)
        await one.start()
        await one.enqueue(job(guid="other"))
        assert await until(lambda: one.notes.done) == ["other"]
        assert await one.database.write(one.runner.retry_parked, lambda each: True, CLOCK.now()) == 1
        await until(lambda: one.notes.done == ["other", "parked"])


async def test_a_busy_installation_does_not_starve_another(database_url):
    async with shift(database_url, started=False) as one:
        await one.enqueue(*(job(f"busy {number}") for number in range(120)))
        await one.enqueue(job("quiet", installation_id=2))
        await one.start()
        await until(lambda: "quiet" in one.notes.started)
        assert one.notes.started.index("quiet") < 10


async def test_a_quiet_installation_goes_before_more_busy_ones_than_can_run(tmp_path, migrated_file):
    busy = range(1, sqlite_runner.MOST_AT_ONCE + 3)
    async with shift(f"sqlite:///{shutil.copy(migrated_file, tmp_path / 'usher.db')}") as one:
        await one.enqueue(*(job(f"gated {each} {n}", installation_id=each) for each in busy for n in range(3)))
        await until(lambda: len(one.notes.started) == sqlite_runner.MOST_AT_ONCE)
        await one.enqueue(job("quiet", installation_id=0))
        one.notes.gates[one.notes.started[0]].set()
        await until(lambda: len(one.notes.started) > sqlite_runner.MOST_AT_ONCE)
        assert one.notes.started[sqlite_runner.MOST_AT_ONCE] == "quiet"
        for each in busy:
            for n in range(3):
                one.notes.gates[f"gated {each} {n}"].set()
