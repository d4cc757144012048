"""Real `usher serve` and `usher worker` processes, and an offline GitHub for them on loopback, in real time."""

import asyncio
import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import msgspec

from bot.clock import Clock
from bot.listening import listening
from bot.offline.github.model import DeliveryAttempt
from bot.offline.github.webhooks import about_installation
from bot.store import repositories
from bot.store.database import open_database
from tests.faulty_github import FaultyGitHub
from tests.world import PARSER, app_environment, plain_history

USHER = [sys.executable, "-m", "bot"]


class EndedEarly(Exception):
    """A process ended before it was ready."""


async def until(condition, seconds=30):
    """Wait for a function or a coroutine function to give something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        answer = condition()
        if answer := await answer if asyncio.iscoroutine(answer) else answer:
            return answer
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        await asyncio.sleep(0.02)


class Process:
    def __init__(self, words, variables, log_file):
        self.address = None  # of a server, once it is ready
        self._log_file = log_file
        with log_file.open("wb") as log:
            command = [*USHER, *words]
            self._child = subprocess.Popen(command, env=variables, cwd=log_file.parent, stdout=log, stderr=log)
        self.pid = self._child.pid

    @property
    def log(self):
        """Standard output and standard error."""
        return self._log_file.read_text()

    @property
    def is_running(self):
        return self._child.poll() is None

    def entries(self):
        return [msgspec.json.decode(line) for line in self.log.split("\n")[:-1] if line.startswith("{")]

    async def ready(self):
        def first_words():
            if not self.is_running:
                raise EndedEarly(self.log)
            return [entry for entry in self.entries() if entry["event"] in ("listening", "working")]

        self.address = (await until(first_words, 60))[0].get("address")
        return self

    def send_signal(self, number):
        self._child.send_signal(number)

    async def ended(self, seconds=30):
        """Returns the exit status."""
        await until(lambda: not self.is_running, seconds)
        return self._child.returncode

    async def stop(self, number=signal.SIGTERM):
        self.send_signal(number)
        return await self.ended()

    async def kill(self):
        await self.stop(signal.SIGKILL)


class Deployment:
    def __init__(self, github, api, session, folder, database_url):
        app = app_environment()
        self.github = github
        self.database_url = database_url
        self.processes = []
        self.variables = {
            "GH_APP_ID": app.gh_app_id,
            "GH_PRIVATE_KEY": app.gh_private_key,
            "GH_SECRET": app.gh_secret,
            "GH_API_URL": api,
            "DATABASE_URL": database_url,
            "HOST": "127.0.0.1",
            "PORT": "0",
            "USHER_PACE_WRITES": "0",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        self.session = session
        self._log_files = (Path(folder) / f"process-{number}.log" for number in itertools.count())

    def launch(self, *words, **variables):
        """Without waiting. It inherits no settings: only these variables and the deployment's."""
        inherited = {name: os.environ[name] for name in ("PATH", "HOME", "LD_LIBRARY_PATH") if name in os.environ}
        self.processes.append(Process(words, inherited | self.variables | variables, next(self._log_files)))
        return self.processes[-1]

    async def start(self, *words, **variables):
        return await self.launch(*(words or ["serve"]), **variables).ready()

    async def send(self, server, delivery):
        """As GitHub does, with a note in its log of deliveries. Returns the status, or None if there was no answer."""
        headers, body = delivery.signed(self.variables["GH_SECRET"])
        try:
            async with self.session.post(f"{server.address}/webhook", headers=headers, data=body) as reply:
                status = reply.status
        except (aiohttp.ClientError, TimeoutError):
            status = None
        self.github.attempts.append(DeliveryAttempt(delivery, self.github.clock.now(), status == 202))
        return status

    async def status_of(self, server, path):
        async with self.session.get(f"{server.address}{path}") as reply:
            return reply.status

    async def install(self, server, full_name="made-up/lantern", history=None):
        """Make a project, and wait until its history is imported."""
        repository = self.github.add_repository(full_name, files={"CONTRIBUTING.md": "Be kind."})
        self.github.add_history(repository, plain_history(self.github.clock.now()) if history is None else history)
        assert await self.send(server, about_installation(repository.installation, "created", repository)) == 202

        async def is_imported():
            stored = await self.read(repositories.by_id, repository.id)
            return stored and stored.progress.caught_up_to

        await until(is_imported, 120)
        return repository

    async def read(self, query, *args):
        database = open_database(self.database_url)
        try:
            return await database.read(query, *args)
        finally:
            await database.close()

    def new_pull(self, repository, author="tomas", files=PARSER, **details):
        return self.github.open_pull(repository, author, files=files, **details)

    def said(self, pull):
        return [comment.body for comment in pull.comments if comment.author is self.github.bot]


@asynccontextmanager
async def deployment(folder, database_url=None, kind=FaultyGitHub):
    """Logs go to the folder, and so does the database unless one is given. Whatever still runs at the end is killed."""
    github = kind(Clock())
    async with (
        listening(github.web_app(), "127.0.0.1", 0) as api,
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10)) as session,  # as long as GitHub waits
    ):
        deployed = Deployment(github, api, session, folder, database_url or f"sqlite:///{Path(folder) / 'usher.db'}")
        try:
            yield deployed
        finally:
            for process in deployed.processes:
                await process.kill()
