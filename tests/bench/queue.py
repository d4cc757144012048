"""The queue, a preview and the waiting times at two sizes, on made-up pull requests."""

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


async def time_commands(count):
    """One project has that many open pull requests, and another owner has as many in repositories of ten each."""
    github = OfflineGitHub(Clock())
    repository, ada = add_made_up_project(github), github.user("ada")
    small_ones = [github.add_repository(f"acme/project-{place}") for place in range(count // 10)]
    for place in range(count):
        for where in (small_ones[place // 10], repository):
            pull = github.open_pull(where, "tomas", body="A description. " * 30, files=["src/parser/lexer.py"])
            for turn in range(place % 8):
                github.add_comment(pull, (ada, pull.author)[turn % 2], f"Could this be simpler than {place}? " * 8)
            pull.add_review(Review(ada, "COMMENTED", pull.head, pull.created_at))
    preview = "preview", f"{repository.full_name}#{pull.number}"
    commands = {
        "queue of one repository": ("queue", repository.full_name),
        f"queue of {len(small_ones)} repositories": ("queue", "acme"),
        "preview, the first time": preview,
        "preview, again": preview,
    }
    async with listening(github.web_app(), "127.0.0.1", 0) as api:
        with TemporaryDirectory() as cache:
            env = os.environ | {"GH_API_URL": api, "GH_TOKEN": PERSONAL_TOKEN, "XDG_CACHE_HOME": cache}
            for name, words in commands.items():
                github.requests.clear()
                command, start = [sys.executable, "-m", "bot", *words], time.monotonic()
                await asyncio.to_thread(subprocess.run, command, env=env, check=True, capture_output=True)
                print(f"{count:,} open, {name}: {time.monotonic() - start:.2f} s, {len(github.requests)} requests")


def time_waits(count):
    changes, times = made_up_history(count, datetime.now(UTC)), []
    for _ in range(15):
        start = time.process_time()
        waiting_times_of_merges(changes, None)
        times.append(time.process_time() - start)
    print(f"waiting times of {count:,} changes: {1000 * min(times):.1f} ms")


if __name__ == "__main__":
    for size in (200, 2000):
        asyncio.run(time_commands(size))
    for size in (2000, 20_000):
        time_waits(size)
