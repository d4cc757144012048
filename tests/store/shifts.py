"""A runner with a database connection of its own, as in one process, and work that notes what it was given."""

import asyncio
import uuid
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from datetime import timedelta

from bot.clock import Clock
from bot.store import inbox
from bot.store.database import DatabaseDown, SQLiteDatabase, open_database
from bot.store.inbox import Job
from bot.store.postgres_runner import PostgresRunner
from bot.store.sqlite_runner import SQLiteRunner

CLOCK = Clock()


def job(key="key", guid=None, installation_id=1, after=0.0, **details):
    now = CLOCK.now()
    given = {"event": "test", "payload": b"{}", "received_at": now, "run_at": now + timedelta(seconds=after)} | details
    return Job(guid=guid or str(uuid.uuid4()), key=key, installation_id=installation_id, **given)


class Notes:
    """Shared by all of a test's runners."""

    def __init__(self):
        self.started = []  # keys
        self.done = []  # GUIDs
        self.done_at = {}
        self.running = Counter()
        self.most_at_once = Counter()
        self.gates = defaultdict(asyncio.Event)  # work for a key that starts with "gated" waits for its gate


class Shift:
    def __init__(self, url, notes, presumed_dead):
        self.notes = notes
        self.database = open_database(url)
        if isinstance(self.database, SQLiteDatabase):
            self.runner = SQLiteRunner(self.database, CLOCK)
        else:
            self.runner = PostgresRunner(self.database, CLOCK, presumed_dead)

    async def start(self):
        await self.runner.start(self._work)

    async def enqueue(self, *jobs):
        return await self.database.write(lambda connection: [self.runner.enqueue(connection, each) for each in jobs])

    async def _work(self, key, scheduled_for):
        notes = self.notes
        notes.started.append(key)
        notes.running[key] += 1
        notes.most_at_once[key] = max(notes.most_at_once[key], notes.running[key])
        try:
            due = await self._patiently(self.database.read, inbox.due, key, max(scheduled_for, CLOCK.now()))
            await (notes.gates[key].wait() if key.startswith("gated") else asyncio.sleep(0.005))
            for each in due:
                await self._patiently(self.database.write, inbox.finish, each.guid)
                notes.done.append(each.guid)
                notes.done_at[each.guid] = CLOCK.now()
        finally:
            notes.running[key] -= 1

    async def _patiently(self, call, *args):
        while True:
            try:
                return await call(*args)
            except DatabaseDown:
                await asyncio.sleep(0.1)


@asynccontextmanager
async def shift(url, notes=None, *, started=True, presumed_dead=30):
    made = Shift(url, notes or Notes(), presumed_dead)
    try:
        if started:
            await made.start()
        yield made
    finally:
        await made.runner.stop()
        await made.database.close()
