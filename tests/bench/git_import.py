"""`usher import git` beside `git log --name-status`, on made-up clones and on any real ones that follow SHARED."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.history.jsonl import read_history
from tests.bench.made_up_clone import USHER, clock_seconds, rebuild


def compare(name, clone, output):
    log = clock_seconds(["git", "log", "--name-status"], 3, cwd=clone)
    ours = clock_seconds([*USHER, "import", "git", clone, "--output", output], 3)
    print(f"{name:20}  {log:7.2f}  {ours:10.2f}  {ours / log:5.2f}")


def main(shared, *real_clones):
    print("clone                 git log  import git  ratio  (seconds)")
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "history.jsonl")
        for size in (3_000, 30_000):
            clone, rows = rebuild(shared, Path(scratch, f"clone{size}"), size)
            compare(f"{size:,} commits", clone, output)
            reviews = sum(len(change.reviewers) for change in read_history(output))
            assert reviews == sum(len(row.reviewers) for row in rows), "the import lost or invented reviews"
        for clone in real_clones:
            compare(clone.name, clone, output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
