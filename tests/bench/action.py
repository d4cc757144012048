"""The Action beside a bare script that posts one comment, each as a process with only the action's packages."""

import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import time
import venv
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from msgspec.structs import replace

from bot.history.jsonl import read_history
from bot.listening import listening
from bot.offline.github.webhooks import about_pull
from tests.action_world import ActionWorld

ROOT, ROUNDS = Path(__file__).parents[2], 15
PIP_ALONE = """python3 -m pip install --quiet --no-deps --only-binary :all: --no-compile --require-hashes \\
  --target "$RUNNER_TEMP/usher-packages" --requirement "$GITHUB_ACTION_PATH/requirements-action.txt"
"""
BARE = """
import asyncio, json, os, aiohttp
from gidgethub.aiohttp import GitHubAPI

async def main():
    number = json.load(open(os.environ["GITHUB_EVENT_PATH"]))["pull_request"]["number"]
    async with aiohttp.ClientSession() as session:
        api = GitHubAPI(session, "bare", oauth_token=os.environ["GITHUB_TOKEN"], base_url=os.environ["GITHUB_API_URL"])
        await api.post(f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{number}/comments", data={"body": "Thanks!"})

asyncio.run(main())
"""


def time_the_install(python, folder):
    """The action's own step, beside pip by itself. Nothing is cached, as on a fresh runner."""
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]["run"]
    variables = {"RUNNER_TEMP": str(folder), "GITHUB_ACTION_PATH": str(ROOT), "PIP_NO_CACHE_DIR": "1"}
    variables["PATH"] = f"{python.parent}:{os.environ['PATH']}"
    seconds = {PIP_ALONE: [], step: []}
    for _ in range(5):
        for script, own in seconds.items():
            for name in ("usher-packages", "usher-uv"):
                shutil.rmtree(folder / name, ignore_errors=True)
            start = time.monotonic()
            subprocess.run(["bash", "-ec", script], env=os.environ | variables, check=True, capture_output=True)
            own.append(time.monotonic() - start)
    size = sum(file.stat().st_size for file in (folder / "usher-packages").rglob("*"))
    pip_alone, own = map(statistics.median, seconds.values())
    print(f"install: {own:.2f} s, {size / 1e6:.0f} MB; with pip alone {pip_alone:.2f} s")


async def main(shared, folder):
    world = ActionWorld(folder)
    world.clock.moment, github = datetime.now(UTC), world.github
    history = read_history(shared / "histories/kafka.jsonl.gz")[-2000:]
    shift = world.clock.now() - max(change.merged_at for change in history)
    world.repository = github.add_repository("made-up/large")
    moved = [replace(c, created_at=c.created_at + shift, merged_at=c.merged_at + shift) for c in history]
    github.add_history(world.repository, sorted(moved, key=lambda change: change.number))
    await world.install()

    venv.create(folder / "python", with_pip=True)
    python, packages = folder / "python/bin/python", folder / "usher-packages"
    await asyncio.to_thread(time_the_install, python, folder)
    for name in ("bot", "handlers"):
        shutil.copytree(ROOT / name, packages / name, ignore=shutil.ignore_patterns("__pycache__"))

    async with listening(github.web_app(), "127.0.0.1", 0) as api:

        async def timed(words, change=None):
            """Seconds and requests: of a sweep, or of the run for a new pull request."""
            world.clock.moment = datetime.now(UTC)
            payload = (
                change and about_pull(world.new_pull(change.author, change.files, title=change.title), "opened").payload
            )
            variables = world.variables("pull_request_target" if change else "schedule", payload)
            variables |= {"GITHUB_API_URL": api, "PYTHONPATH": str(packages), "PYTHONDONTWRITEBYTECODE": "1"}
            github.requests.clear()
            start = time.monotonic()
            options = {"env": os.environ | variables, "check": True, "capture_output": True}
            await asyncio.to_thread(subprocess.run, [python, "-P", *words], **options)
            return time.monotonic() - start, len(github.requests)

        usher = "-m", "bot", "action", "--cache", folder / "cache"
        print("opened, with no cache: {:.2f} s, {} requests".format(*await timed(usher, history[-1])))
        await timed(usher)
        for form in ("from source", "compiled"):  # as on a fresh runner, and as an installed Usher
            if form == "compiled":
                await asyncio.to_thread(subprocess.run, [python, "-m", "compileall", "-q", packages], check=True)
            rounds = [(await timed(usher, change), await timed(("-c", BARE), change)) for change in history[-ROUNDS:]]
            own, bare = (statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
            most = max(requests for (_, requests), _ in rounds)
            print(f"opened, warm, {form}: {own:.3f} s, {most} requests at most; bare {bare:.3f} s; {own / bare:.2f}x")

        pulls, world.loses_cache = [world.new_pull() for _ in range(500 - 1 - 4 * ROUNDS)], 1
        while not all(pull.comments for pull in pulls):
            await world.run()
        for pull in pulls:  # the runs above moved the offline clock on, by their pauses
            pull.updated_at = datetime.now(UTC)
        await timed(usher)
        print("idle sweep of 500 open pull requests: {:.2f} s, {} requests".format(*await timed(usher)))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1]), Path(scratch)))
