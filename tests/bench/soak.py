"""1,000 repositories of 2,000 changes that take turns: the rate, the memory, and how long another account waits."""

import asyncio
import itertools
import random
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop
from msgspec.structs import replace

from bot.offline.github.model import Review
from bot.offline.github.webhooks import about_comment, about_pull
from bot.store import changes, inbox, repositories
from bot.store.database import open_database
from tests.bench.traffic import http_request, kafka, megabytes, send_all
from tests.processes import deployment, until

REPOSITORIES, CHANGES, INSTALLATIONS = 1000, 2000, 50
ROUNDS = 4  # the first finds no history learned, as after an upgrade


def seed(deployed, history):
    """Straight into the database: importing a million changes is not what this measures."""
    github, now = deployed.github, deployed.github.clock.now()
    history = [replace(row, ids={name: github.user(name).id for name in row.people()}) for row in history]
    collaborators = {github.user(name): "write" for row in history for name in row.reviewers}
    database = open_database(deployed.database_url)
    database.migrate()
    names = [f"account-{number % INSTALLATIONS}/project-{number}" for number in range(REPOSITORIES)]
    for name in (*names, "bystander/project"):
        made = github.add_repository(name, collaborators=collaborators)
        github.open_pull(made, None, number=CHANGES, closed=True)
        place = {"id": made.id, "installation_id": made.installation.id, "account_id": made.owner.id}
        progress = repositories.Progress(caught_up_to=now)
        row = repositories.StoredRepository(
            **place, full_name=made.full_name, private=False, since=now, progress=progress
        )
        database.transact(repositories.add, row)
        database.transact(changes.save, made.id, history, from_github=True)
    database.engine.dispose()


def later_events(github, chance, pull, row):
    """A push, a command or a reviewed merge."""
    kind = chance.random()
    if kind < 0.3:
        return about_pull(pull, "synchronize")
    if kind < 0.4:
        return about_comment(pull, github.add_comment(pull, pull.author, "/usher why"))
    pull.reviews = [Review(github.user(name), "APPROVED", pull.head, github.clock.now()) for name in row.reviewers]
    pull.merge(pull.author, github.clock.now())
    return about_pull(pull, "closed")


async def main(shared):
    with TemporaryDirectory() as folder:
        async with deployment(folder) as deployed:
            github, chance = deployed.github, random.Random(1)
            history, later = kafka(shared, CHANGES, github.clock.now())
            seed(deployed, history)
            server, rows = await deployed.start(), itertools.cycle(later)
            *busy, bystander = github.repositories.values()

            async def send(deliveries):
                secret = deployed.variables["GH_SECRET"]
                await send_all(server.address, (http_request(d.event, d.payload, secret) for d in deliveries))

            async def greet(repositories):
                """Opens a pull request in each. Returns them with their rows, and the seconds until all are greeted."""
                opened = [
                    (deployed.new_pull(repository, row.author, row.files, title=row.title), row)
                    for repository, row in zip(repositories, rows, strict=False)
                ]
                started = time.perf_counter()
                await send(about_pull(pull, "opened") for pull, _ in opened)
                await until(lambda: all(pull.comments for pull, _ in opened), 600)
                return opened, time.perf_counter() - started

            async def is_idle():
                soon = time.time() + 600  # retries count, but not the timers for asking the next reviewer
                waiting = await deployed.read(inbox.schedule)
                return not any(key.startswith("thread:") and at < soon for key, _, at in waiting)

            await greet([bystander])
            for number in range(1, ROUNDS + 1):
                burst, waits = asyncio.create_task(greet(busy)), []
                while not burst.done():
                    await asyncio.sleep(0.5)
                    waits.append((await greet([bystander]))[1])
                opened, seconds = burst.result()
                await send(later_events(github, chance, pull, row) for pull, row in opened)
                await until(is_idle, 600)
                github.requests.clear()
                print(
                    f"Round {number}: {len(opened) / seconds:4.0f} greetings a second. Another account waited "
                    f"{statistics.median(waits):.2f} s, and at most {max(waits):.2f} s. "
                    f"{megabytes(server.pid, 'VmRSS'):.0f} MB resident",
                    flush=True,
                )
            print(f"Peak: {megabytes(server.pid):.0f} MB for {REPOSITORIES:,} repositories of {CHANGES:,} changes")


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1])))
