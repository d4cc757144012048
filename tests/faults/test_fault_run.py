"""The fault run (`make faults`): 2,000 pull requests, while everything that can fail does. FAULT_SEED varies it."""

import asyncio
import os
import random
import sqlite3
import time
from collections import Counter
from contextlib import asynccontextmanager, closing, suppress

import pytest

from bot.offline.github.webhooks import about_pull
from bot.store import inbox
from tests.faults.changes_of_mind import ChangesOfMind
from tests.faulty_github import FaultyGitHub
from tests.postgres import Postgres, require_postgres
from tests.processes import EndedEarly, deployment, until
from tests.store.raw import run

PULLS = 2000
PULLS_A_SECOND = 30
INSTALLATIONS = 4
SECONDS_TO_RECOVER = 300
CHANCES = {"502": 0.03, "lost reply": 0.02, "held": 0.005, "secondary limit": 0.002, "primary limit": 0.001}


class QuickToForgive(FaultyGitHub):
    """Its primary rate limit ends in seconds."""

    def _limit_headers(self, remaining):
        return super()._limit_headers(remaining) | {"x-ratelimit-reset": str(int(time.time()) + 4)}


class FaultRun:
    def __init__(self, deployed, commands, outage, seed):
        self.deployed, self.github = deployed, deployed.github
        self.commands, self.outage = commands, outage
        self.random = random.Random(seed)
        self.counts = Counter()
        self.fleet, self.pulls = [], []
        self.acknowledged = set()
        self.refused_in_outage = []
        self.minds = ChangesOfMind(self.github, self.send)
        self.intake_is_up = asyncio.Lock()  # held by whoever needs every server to stay alive for a moment

    async def run(self):
        self.fleet = await asyncio.gather(*map(self.deployed.start, self.commands))  # all migrate at once
        names = [f"made-up-{number}/lantern" for number in range(INSTALLATIONS)]
        repositories = [await self.deployed.install(self.fleet[0], name) for name in names]
        self.github.seconds_a_request = 0.04
        self.github.fault_for = self.pick_fault
        async with asyncio.TaskGroup() as group:
            background = [group.create_task(self.keep_restarting()), group.create_task(self.keep_landing_writes())]
            killing = group.create_task(self.keep_killing())
            await asyncio.gather(self.send_pulls(repositories), self.take_database_down(repositories[0]))
            killing.cancel()
            self.counts["pull requests acknowledged at first"] = len(self.acknowledged)
            try:
                async with asyncio.timeout(SECONDS_TO_RECOVER):
                    await self.recover()
            except TimeoutError:
                self.counts["ran out of time"] = 1
            for task in background:
                task.cancel()
        self.github.land_held()

    def pick_fault(self, request):
        [fault] = self.random.choices([*CHANCES, None], [*CHANCES.values(), 1 - sum(CHANCES.values())])
        if fault:
            self.counts[f"GitHub: {fault}"] += 1
        self.minds.watch(request, fault)
        return fault

    def servers(self):
        return [process for process in self.fleet if process.address and process.is_running]

    async def send(self, delivery, pull=None):
        status = await self.deployed.send(self.random.choice(self.servers() or self.fleet[:1]), delivery)
        self.counts[f"deliveries answered {status or 'not at all'}"] += 1
        if status == 202 and pull:
            self.acknowledged.add(pull)
        return status

    async def send_pulls(self, repositories):
        async def open_one(pull):
            opened = about_pull(pull, "opened")
            sends = [self.send(opened, pull)]
            if self.random.random() < 0.25:
                self.counts["duplicate deliveries"] += 1
                sends.append(self.send(opened, pull))
            if self.random.random() < 0.15:
                sends.append(self.send(about_pull(pull, "synchronize")))
            await asyncio.gather(*sends)

        async with asyncio.TaskGroup() as group:
            while len(self.pulls) < PULLS:
                self.pulls.append(self.deployed.new_pull(self.random.choice(repositories)))
                group.create_task(open_one(self.pulls[-1]))
                # Slower while no server is up, or on a slow machine most would meet no fault but that one.
                await asyncio.sleep(1 / PULLS_A_SECOND if self.servers() else 0.3)

    async def take_database_down(self, repository):
        for turn in range(2):
            await asyncio.sleep(self.random.uniform(8, 14))
            async with self.intake_is_up:
                await until(lambda: all(process.is_running for process in self.fleet), 60)
                async with self.outage(turn):
                    self.counts["database outages"] += 1
                    self.pulls.append(pull := self.deployed.new_pull(repository))
                    self.refused_in_outage.append(await self.send(about_pull(pull, "opened"), pull))

    async def keep_killing(self):
        while True:
            await until(self.servers, 120)
            await asyncio.sleep(self.random.uniform(4, 10) / len(self.fleet))
            async with self.intake_is_up:
                if (victim := self.random.choice(self.fleet)).is_running:
                    self.counts["kill -9"] += 1
                    await victim.kill()

    async def keep_restarting(self):
        """As a platform does."""

        async def keep(place):
            while True:
                await until(lambda: not self.fleet[place].is_running, 3600)
                assert await self.fleet[place].ended() in (0, -9), self.fleet[place].log[-2000:]
                process = self.deployed.launch(self.commands[place])
                with suppress(EndedEarly):  # it does not start while the database is down
                    self.fleet[place] = await process.ready()

        await asyncio.gather(*map(keep, range(len(self.fleet))))

    async def keep_landing_writes(self):
        while True:
            await asyncio.sleep(10)
            self.github.land_held()

    async def recover(self):
        """GitHub's faults go on. A restart stands in for the five minutes' wait until the next round of recovery."""
        while True:
            await until(lambda: all(process.is_running for process in self.fleet))
            while self.github.to_redeliver:
                self.counts["deliveries asked for again"] += 1
                await self.send(self.github.to_redeliver.pop(0))
            if all(task.done() for task in self.minds.tasks) and not await self.deployed.read(unfinished):
                sent = {attempt.delivery.guid for attempt in self.github.attempts}
                if await self.deployed.read(inbox.known, list(sent)) == sent:
                    return
                if not self.github.to_redeliver:
                    await self.fleet[0].stop()
            await asyncio.sleep(1)


def unfinished(connection):
    """All but timers and future rounds of recovery."""
    sql = """SELECT count(*) FROM inbox WHERE state = 'waiting' AND event <> 'timer'
             AND guid NOT LIKE 'upkeep:round:%'"""
    return run(connection, sql).scalar_one()


async def check(deployed, commands, outage):
    seed, started = int(os.environ.get("FAULT_SEED", 1)), time.monotonic()
    fault_run = FaultRun(deployed, commands, outage, seed)
    await fault_run.run()
    counts, comments = fault_run.counts, Counter(len(deployed.said(pull)) for pull in fault_run.pulls)
    counts.update({f"pull requests with {number} comments": pulls for number, pulls in comments.items()})
    counts["second comments deleted"] = sum(request.method == "DELETE" for request in deployed.github.requests)
    counts.update(fault_run.minds.counts)
    counts["pings that were wrong when written"] = len(wrong := fault_run.minds.wrong_pings())
    counts["jobs parked"] = len(await deployed.read(inbox.parked))
    print(f"\n{deployed.database_url.partition(':')[0]}, seed {seed}, {time.monotonic() - started:.0f} s")
    print("\n".join(f"{count:>7}  {what}" for what, count in sorted(counts.items())))

    assert [pull.number for pull in fault_run.acknowledged if len(deployed.said(pull)) != 1] == []
    assert comments == {1: PULLS}  # recovery fetched the rest
    assert wrong == []
    assert all(counts[kind] for kind in ("opt-outs", "approvals", "closings"))
    assert fault_run.refused_in_outage == [503, 503]
    assert counts["jobs parked"] == counts["ran out of time"] == 0


@pytest.fixture
def durable_postgres():
    require_postgres()
    server = Postgres(durable=True)
    yield server
    server.remove()


async def test_three_processes_on_postgresql(tmp_path, durable_postgres):
    @asynccontextmanager
    async def outage(turn):
        await asyncio.to_thread(durable_postgres.stop, ("immediate", "fast")[turn])
        yield
        await asyncio.sleep((1, 8)[turn])
        await asyncio.to_thread(durable_postgres.start)

    async with deployment(tmp_path, durable_postgres.new_database(), QuickToForgive) as deployed:
        await check(deployed, ["serve", "serve", "worker"], outage)


async def test_one_process_on_sqlite(tmp_path):
    @asynccontextmanager
    async def outage(turn):
        """SQLite has no server to restart. It is down for as long as another program keeps it locked."""
        with closing(sqlite3.connect(tmp_path / "usher.db", timeout=30, check_same_thread=False)) as other:
            await asyncio.to_thread(other.execute, "BEGIN IMMEDIATE")
            yield

    async with deployment(tmp_path, kind=QuickToForgive) as deployed:
        await check(deployed, ["serve"], outage)
