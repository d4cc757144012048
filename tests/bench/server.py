"""The server beside Probot and a plain gidgethub bot, all on one offline GitHub, with write pacing off."""

import asyncio
import gc
import itertools
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import uvloop

from bot.offline.github.repository_routes import routes
from bot.offline.github.webhooks import comment_json
from tests.bench.traffic import FullPayloads, http_request, kafka, megabytes, send_all
from tests.processes import deployment, until

PEERS = Path(__file__).with_name("peers")
COMMANDS = {"Probot": ["node", PEERS / "probot.js"], "plain": [sys.executable, PEERS / "plain.py"]}
SCRIPT = Path(__file__).with_name("deliveries.lua")
ROUNDS, SECONDS_OF_WRK = 3, 4


@routes.add("GET", "{repo}/issues/{number}/comments")
def earlier_comments(call):
    """Only the peers ask for this."""
    return [comment_json(comment) for comment in call.page(call.pull.comments)]


class Contender:
    def __init__(self, deployed, shared):
        self.deployed, self.github, self.payloads = deployed, deployed.github, FullPayloads(shared)
        self.history, later = kafka(shared, 2000, self.github.clock.now())
        known = {row.author for row in self.history}
        self.rows = itertools.cycle([row for row in later if row.author in known])

    def new_pulls(self, count):
        pulls = [
            self.deployed.new_pull(self.repository, row.author, row.files, title=row.title)
            for row in itertools.islice(self.rows, count)
        ]
        secret = self.deployed.variables["GH_SECRET"]
        return pulls, [http_request("pull_request", self.payloads.of(pull), secret) for pull in pulls]

    async def acknowledged_a_second(self, pulls):
        """Under wrk, with one thread and 32 connections, on deliveries about so many pull requests."""
        _, requests = self.new_pulls(pulls)
        with NamedTemporaryFile() as file:
            file.write(
                b"".join(re.sub(rb"(?<=x-github-delivery: )\S+", b"\0", each, count=1) + b"\0" for each in requests)
            )
            file.flush()
            command = ["wrk", "-t1", "-c32", f"-d{SECONDS_OF_WRK}s", "-s", SCRIPT, self.address, "--", file.name]
            for name in ("warm-up-", "timed-"):
                output = await asyncio.to_thread(subprocess.check_output, [*command, name], text=True)
        assert "Non-2xx" not in output and "Socket errors" not in output, output
        return float(re.search(r"Requests/sec:\s+(\S+)", output)[1])

    async def run(self, count, connections=32, until_commented=True):
        """Seconds until all are acknowledged, or commented on."""
        pulls, requests = self.new_pulls(count)
        self.github.requests.clear()
        started, began = time.perf_counter(), self.github.clock.now()
        await send_all(self.address, requests, connections)
        if not until_commented:
            return time.perf_counter() - started
        for pull in reversed(pulls):
            if not pull.comments:
                await until(lambda: pull.comments, 90)  # noqa: B023
        assert all(len(pull.comments) == 1 for pull in pulls)
        return (max(pull.comments[0].at for pull in pulls) - began).total_seconds()


@asynccontextmanager
async def running(name, shared, idle=False):
    with TemporaryDirectory() as folder:
        async with deployment(folder) as deployed:
            contender = Contender(deployed, shared)
            if name == "Usher":
                process = await deployed.start()
                contender.address = process.address
                contender.repository = await deployed.install(process, history=contender.history)
            else:
                process, contender.address = await start_peer(name, deployed.variables | {"IDLE": "1" * idle})
                contender.repository = deployed.github.add_repository("made-up/lantern")
            contender.repository.files[".github/usher.yml"] = "welcome: {message: Thanks!}"
            contender.pid = process.pid
            try:
                await contender.run(300, until_commented=name == "Usher" or not idle)  # caches, and Node's compiler
                yield contender
            finally:
                if name != "Usher":
                    process.kill()
                    process.wait()


async def start_peer(name, variables):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables |= {"PORT": str(port), "PATH": os.environ["PATH"], "NODE_ENV": "production"}
    process = await asyncio.to_thread(subprocess.Popen, COMMANDS[name], env=variables)

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    await until(is_listening)
    return process, f"http://127.0.0.1:{port}"


async def measure(name, shared):
    figures = {}
    for pulls in (1, 2000):
        async with running(name, shared, idle=True) as contender:
            figures[f"Acknowledged a second, about {pulls:,} pulls"] = await contender.acknowledged_a_second(pulls)
            burst_memory = megabytes(contender.pid)
    async with running(name, shared) as contender:
        for count in (300, 3000):
            figures[f"Finished a second, burst of {count:,}"] = count / await contender.run(count)
        contender.github.seconds_a_request = 0.05
        delays = []
        for _ in range(15):
            delays.append(await contender.run(1, 1))
            await asyncio.sleep(0.04)
        figures["Milliseconds to the comment, 50 ms a call"] = 1000 * statistics.median(delays)
        figures["Peak memory in MB"] = max(burst_memory, megabytes(contender.pid))
        # The peers rank nobody in any case, so this compares the rest of the work.
        contender.github.seconds_a_request = 0
        contender.repository.files[".github/usher.yml"] += "\nreviewers: off"
        figures["Finished a second, `reviewers: off`"] = 1500 / await contender.run(1500)
    return figures


async def main(shared):
    assert shutil.which("npm"), "the Probot peer needs Node.js and npm"
    assert shutil.which("wrk"), "the load comes from wrk (apt-get install wrk)"
    install = ["npm", "install", "--silent", "--no-package-lock", "--no-audit", "--no-fund"]
    await asyncio.to_thread(subprocess.run, install, cwd=PEERS, check=True)
    gc.set_threshold(100_000)  # this process must not be what is measured
    names = ["Usher", *COMMANDS]
    rounds = [{name: await measure(name, shared) for name in names} for _ in range(ROUNDS)]
    print(f"{f'Median of {ROUNDS} rounds':44}", *(f"{name:>8}" for name in names), "  Usher/Probot  Usher/plain")
    for what in rounds[0]["Usher"]:
        ours, *theirs = figures = [statistics.median(each[name][what] for each in rounds) for name in names]
        print(f"{what:44}", *(f"{figure:8.0f}" for figure in figures), *(f"{ours / other:12.2f}x" for other in theirs))


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1])))
