"""The queue and the waiting times at two sizes, on made-up pull requests."""

import asyncio
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

from bot.clock import Clock
from bot.evaluation.waiting import waiting_times_of_merges
from bot.listening import listening
from bot.offline.github.api import PERSONAL_TOKEN, OfflineGitHub
from bot.offline.github.model import Review
from bot.offline.made_up import add_made_up_project, made_up_history


async def time_queue(count):
    github = OfflineGitHub(Clock())
    repository, ada = add_made_up_project(github), github.user("ada")
    for place in range(count):
        pull = github.open_pull(repository, "tomas", body="A description. " * 30)
        for turn in range(place % 8):
            github.add_comment(pull, (ada, pull.author)[turn % 2], f"Could this be simpler than {place}? " * 8)
        pull.add_review(Review(ada, "COMMENTED", pull.head, pull.created_at))
    async with listening(github.web_app(), "127.0.0.1", 0) as api:
        with TemporaryDirectory() as cache:
            env = os.environ | {"GH_API_URL": api, "GH_TOKEN": PERSONAL_TOKEN, "XDG_CACHE_HOME": cache}
            command, start = [sys.executable, "-m", "bot", "queue", repository.full_name], time.monotonic()
            await asyncio.to_thread(subprocess.run, command, env=env, check=True, capture_output=True)
    print(f"queue of {count:,}: {time.monotonic() - start:.2f} s, {len(github.requests)} requests")


def time_waits(count):
    changes, times = made_up_history(count, datetime.now(UTC)), []
    for _ in range(15):
        start = time.process_time()
        waiting_times_of_merges(changes, None)
        times.append(time.process_time() - start)
    print(f"waiting times of {count:,} changes: {1000 * min(times):.1f} ms")


if __name__ == "__main__":
    for size in (200, 2000):
        asyncio.run(time_queue(size))
    for size in (2000, 20_000):
        time_waits(size)
