"""Start-up, and the commands that have no benchmark of their own, at a usual size and ten times that."""

import asyncio
import gzip
import json
import os
import sys
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.history.jsonl import write_history
from bot.offline.github.api import PERSONAL_TOKEN
from tests.bench.made_up_clone import USHER, clock_seconds
from tests.bench.traffic import FullPayloads, kafka
from tests.processes import deployment


async def seconds(command, runs=3, **variables):
    return await asyncio.to_thread(clock_seconds, command, runs, env=os.environ | variables)


async def main(shared, folder):
    bare, help_ = await seconds([sys.executable, "-c", ""], 9), await seconds([*USHER, "--help"], 9)
    print(
        f"usher --help {help_:.2f} s ({help_ / bare:.1f}x a bare Python); demo {await seconds([*USHER, 'demo']):.2f} s"
    )
    async with deployment(folder) as deployed:
        github, payloads, started = deployed.github, FullPayloads(shared), time.perf_counter()
        await (await deployed.start()).stop()
        print(f"serve, from launch to listening and stopped again: {time.perf_counter() - started:.2f} s")
        for size in (1000, 10_000):
            history, later = kafka(shared, size, github.clock.now())
            write_history(file := folder / "history.jsonl", history)
            repository = github.add_repository(f"made-up/project-{size}")
            github.add_history(repository, history)
            with (recording := folder / "recording.jsonl").open("w") as lines:
                for place, row in enumerate(later[: size // 20]):
                    at = github.clock.now() + timedelta(minutes=place)
                    pull = deployed.new_pull(repository, row.author, title=row.title, created_at=at)
                    print(json.dumps({"payload": payloads.of(pull), "files": row.files}), file=lines)
            commands = {
                "replay": [recording, "--history", file],
                "import jsonl": [file, "--repo", repository.full_name],
                "import github": [repository.full_name, "--limit", str(size)],
                "suggest": ["--repo", repository.full_name, history[-1].files[0]],
                "export": ["--repo", repository.full_name],
                "forget": [history[-1].reviewers[0]],
            }
            print(f"{size:,} changes, and {size // 20} deliveries to replay")
            for name, words in commands.items():
                taken = await seconds([*USHER, *name.split(), *words], 1, **deployed.variables, GH_TOKEN=PERSONAL_TOKEN)
                print(f"  {name:14}{taken:6.2f} s")
    await replay_a_real_project(shared / "timelines", folder)


async def replay_a_real_project(timelines, folder):
    lines = gzip.decompress((timelines / "secp256k1.recording.jsonl.gz").read_bytes())
    (recording := folder / "real.jsonl").write_bytes(lines)
    (config := folder / ".github/usher.yml").parent.mkdir()
    replay = [*USHER, "replay", recording, "--history", timelines / "secp256k1.history.jsonl.gz", "--checkout", folder]
    for text in ("", "{stages: on, reminders: on}"):
        config.write_text(text)
        taken = await seconds(replay, 1)
        print(
            f"replay of secp256k1's {len(lines.splitlines()):,} deliveries, with {text or 'no config'}: {taken:.1f} s"
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(sys.argv[1]), Path(scratch)))
