"""What only PostgreSQL's runner has to do: share the work, take it over, and outlast the database."""

import asyncio

import pytest

from bot.errors import BadInput
from bot.store.postgres_jobs import free_abandoned_jobs
from tests.processes import until
from tests.store.shifts import Notes, job, shift


@pytest.fixture
def url(postgres):
    return postgres.new_database(migrated=True)


async def test_three_runners_never_run_a_key_twice_at_once(url):
    notes = Notes()
    async with shift(url, notes) as a, shift(url, notes) as b, shift(url, notes) as c:
        jobs = [job(f"key {number % 4}") for number in range(90)]
        await asyncio.gather(*((a, b, c)[number % 3].enqueue(each) for number, each in enumerate(jobs)))
        await until(lambda: len(notes.done) >= 90)
    assert sorted(notes.done) == sorted(each.guid for each in jobs)
    assert set(notes.most_at_once.values()) == {1}


async def test_a_dead_workers_job_is_taken_over(postgres, url):
    async with shift(url, started=False, presumed_dead=0.6) as one:
        await one.enqueue(job(guid="abandoned"))
        [[dead]] = postgres.ask("INSERT INTO procrastinate_workers DEFAULT VALUES RETURNING id", url)
        postgres.ask(f"SELECT procrastinate_fetch_job_v2(NULL, {dead})", url)
        await one.start()
        assert await until(lambda: one.notes.done) == ["abandoned"]


async def test_a_worker_that_was_presumed_dead_does_not_release_its_successors_key(postgres, url):
    late, successor = Notes(), Notes()
    async with shift(url, late) as first:
        await first.enqueue(job("gated"))
        await until(lambda: late.running["gated"])
        stopping = asyncio.create_task(first.runner.stop())  # so that it fetches no more
        async with shift(url, successor) as second:
            await second.database.write(free_abandoned_jobs, 0.0)
            await until(lambda: successor.running["gated"])
            late.gates["gated"].set()
            await stopping
            assert postgres.ask("SELECT status FROM procrastinate_jobs", url) == [("doing",)]
            successor.gates["gated"].set()


async def test_heartbeats_and_work_go_on_after_the_database_restarts_under_a_busy_worker(postgres, url):
    def heartbeats_since_the_restart():
        return postgres.ask(
            "SELECT 1 FROM procrastinate_workers WHERE last_heartbeat > pg_postmaster_start_time()", url
        )

    async with shift(url, presumed_dead=1.2) as one:
        keys = [f"gated {number}" for number in range(16)]  # with no room for more, no failed fetch restarts it
        await one.enqueue(*map(job, keys))
        await until(lambda: len(one.notes.started) == 16)
        postgres.ask("CHECKPOINT")
        postgres.stop()
        await asyncio.sleep(0.6)  # long enough for a heartbeat to fail
        await asyncio.to_thread(postgres.start)
        await until(heartbeats_since_the_restart, 15)
        for key in keys:
            one.notes.gates[key].set()
        await one.enqueue(job(keys[0], "afterwards"))
        await until(lambda: "afterwards" in one.notes.done)


async def test_a_process_holds_five_connections_at_most(postgres, url):
    count = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}' AND usename = 'usher'"
    async with shift(url) as one:
        await asyncio.gather(*(one.enqueue(job(f"key {number}")) for number in range(60)))
        seen = []
        await until(lambda: seen.append(postgres.ask(count)[0][0]) or len(one.notes.done) == 60)
    assert max(seen) == 5


async def test_a_second_runner_on_one_sqlite_file_is_refused_until_the_first_stops(tmp_path):
    url, other_name = f"sqlite:///{tmp_path / 'usher.db'}", tmp_path / "link.db"
    other_name.symlink_to(tmp_path / "usher.db")
    async with shift(url, started=False) as first, shift(f"sqlite:///{other_name}", started=False) as second:
        first.database.migrate()
        await first.start()
        with pytest.raises(BadInput, match="another Usher is serving"):
            await second.start()
        await first.runner.stop()
        await second.start()
        assert second.runner.is_working()
