"""500 repositories of 2,000 changes each under mixed traffic: does memory stay bounded, and flat?"""

import asyncio
import itertools
import random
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
from tests.processes import deployment

REPOSITORIES, CHANGES, INSTALLATIONS = 500, 2000, 50
ROUNDS, PULLS_A_ROUND = 6, 500


def seed(deployed, history):
    """Straight into the database: importing a million changes is not what this measures."""
    github, now = deployed.github, deployed.github.clock.now()
    history = [replace(row, ids={name: github.user(name).id for name in row.people()}) for row in history]
    collaborators = {github.user(name): "write" for row in history for name in row.reviewers}
    database = open_database(deployed.database_url)
    database.migrate()
    for number in range(REPOSITORIES):
        made = github.add_repository(f"account-{number % INSTALLATIONS}/project-{number}", collaborators=collaborators)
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
            places = itertools.cycle(github.repositories.values())

            async def deliver(deliveries):
                secret = deployed.variables["GH_SECRET"]
                await send_all(server.address, (http_request(d.event, d.payload, secret) for d in deliveries))
                for _ in range(1200):
                    soon = time.time() + 600  # retries count, but not the timers for asking the next reviewer
                    waiting = await deployed.read(inbox.schedule)
                    if not any(key.startswith("thread:") and at < soon for key, _, at in waiting):
                        return github.requests.clear()
                    await asyncio.sleep(0.5)
                raise TimeoutError

            for turn in range(1, ROUNDS + 1):
                started = time.perf_counter()
                opened = [
                    (deployed.new_pull(next(places), row.author, row.files, title=row.title), row)
                    for row in itertools.islice(rows, PULLS_A_ROUND)
                ]
                await deliver(about_pull(pull, "opened") for pull, _ in opened)
                assert all(len(pull.comments) == 1 for pull, _ in opened)
                await deliver(later_events(github, chance, pull, row) for pull, row in opened)
                rate = 2 * PULLS_A_ROUND / (time.perf_counter() - started)
                print(
                    f"Round {turn}: {megabytes(server.pid, 'VmRSS'):4.0f} MB resident, {rate:4.0f} events a second",
                    flush=True,
                )
            print(f"Peak: {megabytes(server.pid):.0f} MB for {REPOSITORIES} repositories of {CHANGES:,} changes")


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1])))
