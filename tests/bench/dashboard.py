"""The dashboard on a real server: how long its pages take, and what they cost intake. The data is made up.

No other tool has such a dashboard, so the yardsticks are the same server's /readyz, and its intake when idle.
"""

import asyncio
import re
import statistics
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from bot.offline.github.webhooks import about_pull
from bot.offline.made_up import CONTRIBUTORS, made_up_history
from bot.records.memory import StoredThread
from bot.records.progress import Progress
from bot.store import changes, repositories, threads
from bot.store.database import open_database
from bot.store.repositories import StoredRepository
from bot.store.threads import Ask
from tests.processes import deployment
from tests.web.visiting import PASSWORD, basic
from tests.world import PARSER

SIZES = {"usual": (20, 2000, 300), "ten times": (200, 20_000, 3000)}  # repositories, merges, pull requests a month


def fill(connection, github, repository_count, merges, pulls):
    """The first repository is the large one. Each other has a hundredth of its merges and pull requests."""
    now = datetime.now(UTC)
    for place in range(repository_count):
        made, part = github.add_repository(f"made-up/project-{place}"), 100 if place else 1
        owners = {"installation_id": made.installation.id, "account_id": made.owner.id}
        known = {"full_name": made.full_name, "private": False, "since": now, "progress": Progress(caught_up_to=now)}
        repositories.add(connection, StoredRepository(id=made.id, **owners, **known))
        changes.save(connection, made.id, made_up_history(merges // part, now), from_github=True)
        for number in range(1, pulls // part + 1):
            why = {
                "kind": "suggested",
                "reason": "reviewed `src/`",
                "asked_at": now - timedelta(days=29 * number / pulls),
            }
            asks = [Ask(person_id=who % 12, login=CONTRIBUTORS[who % 12], **why) for who in (number, number + 1)]
            threads.save(connection, made.id, number, StoredThread(), StoredThread(title="A change", asks=asks), now)
    large = github.names["made-up/project-0"]
    large.collaborators |= {github.user(login): "write" for login in CONTRIBUTORS}
    for _ in range(pulls * 2 // 3):
        github.open_pull(large, "tomas", files=PARSER)
    return large


async def milliseconds(act):
    start = time.perf_counter()
    await act()
    return 1000 * (time.perf_counter() - start)


async def measure(deployed, sizes):
    database = open_database(deployed.database_url)
    database.migrate()
    large = database.transact(fill, deployed.github, *sizes)
    await database.close()
    server, place = await deployed.start(USHER_PASSWORD=PASSWORD), f"/repositories/{large.id}"
    elsewhere = deployed.github.names["made-up/project-1"]

    async def get(path, form=None):
        method = deployed.session.post if form else deployed.session.get
        async with method(server.address + path, headers=basic(PASSWORD), data=form) as reply:
            assert reply.status == 200
            return await reply.text()

    async def get_once_read(path):
        while 'http-equiv="refresh"' in await get(path):  # the page reloads itself while GitHub is being read
            pass

    async def delivery():
        await asyncio.sleep(0.02)
        opened = about_pull(deployed.new_pull(elsewhere, draft=True, number=deployed.github.new_id()), "opened")
        return await milliseconds(lambda: deployed.send(server, opened))

    async def backtest():
        while "each knowing" not in await get(f"{place}/backtest"):
            pass

    idle, during = [await delivery() for _ in range(100)], []
    replaying = asyncio.create_task(milliseconds(backtest))
    while not replaying.done():
        during.append(await delivery())
    before, meanwhile = statistics.median(idle), statistics.median(during)
    print(f"  first backtest {replaying.result() / 1000:8.1f} s")
    print(f"  intake meanwhile {meanwhile:6.1f} ms, {meanwhile / before:.2f} times idle (medians)")
    print(f"  at worst       {max(during):8.1f} ms, against {max(idle):.1f} ms when idle")

    form = {"token": re.search(r'name="token" value="(\w+)"', await get(f"{place}/try"))[1], "paths": PARSER[0]}
    for name, path in (("queue", f"{place}/queue"), ("waits", f"{place}/waiting"), ("queue of all", "/queue")):
        print(f"  first {name:13}{await milliseconds(partial(get_once_read, path)) / 1000:6.2f} s")
    pages = {
        "/readyz": "/readyz",
        "overview": "/",
        "activity": place,
        "queue": f"{place}/queue",
        "queue of all": "/queue",
        "waits": f"{place}/waiting",
        "backtest": f"{place}/backtest",
        "/metrics": "/metrics",
    }
    times = {
        name: statistics.median([await milliseconds(lambda path=path: get(path)) for _ in range(21)])
        for name, path in pages.items()
    }
    times["try it"] = statistics.median([await milliseconds(lambda: get(f"{place}/try", form)) for _ in range(21)])
    for name, taken in times.items():
        print(f"  {name:15}{taken:8.1f} ms, {taken / times['/readyz']:.0f} times /readyz")
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    print(f"  server's peak  {int(peak) / 1024:8.0f} MB")


async def main():
    for name, sizes in SIZES.items():
        print("{}: {:,} repositories; the largest has {:,} merges and {:,} pull requests a month".format(name, *sizes))
        with tempfile.TemporaryDirectory() as folder:
            async with deployment(folder) as deployed, asyncio.timeout(300):
                await measure(deployed, sizes)


if __name__ == "__main__":
    asyncio.run(main())
