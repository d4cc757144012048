"""`usher import git` beside the `git log` that it reads. The target is twice that time, plus a second."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.history.git.clone import Clone
from bot.history.git.log import log_command
from bot.history.jsonl import read_history
from tests.bench.made_up_clone import USHER, clock_seconds, rebuild


def main(shared):
    print("commits  git log  import git  ratio  target  (seconds)")
    for size in (3_000, 30_000):
        with TemporaryDirectory() as scratch:
            clone, rows = rebuild(shared, Path(scratch, "clone"), size)
            output = Path(scratch, "history.jsonl")
            log = clock_seconds(["git", *log_command(Clone(clone), "marker", "HEAD")], 3, cwd=clone)
            ours = clock_seconds([*USHER, "import", "git", clone, "--output", output], 3)
            reviews = sum(len(change.reviewers) for change in read_history(output))
            assert reviews == sum(len(row.reviewers) for row in rows), "the import lost or invented reviews"
        print(f"{size:7,}  {log:7.2f}  {ours:10.2f}  {ours / log:5.2f}  {2 * log + 1:6.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
