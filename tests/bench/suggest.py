"""`usher suggest` beside `git shortlog -- PATHS`, which is how people look for reviewers by hand."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bench.made_up_clone import USHER, clock_seconds, rebuild
from tests.history.clones import git


def main(shared):
    print("commits   cold  one new commit   warm  git shortlog  warm/shortlog  (seconds)")
    for size in (3_000, 30_000):
        with TemporaryDirectory() as scratch:
            clone, rows = rebuild(shared, Path(scratch, "clone"), size)
            paths = rows[-1].files[:8]
            suggest = [*USHER, "suggest", *paths]
            options = {"cwd": clone, "env": os.environ | {"XDG_CACHE_HOME": scratch}}
            git(clone, "branch", "tip")
            git(clone, "update-ref", "refs/heads/main", "tip~1")
            cold = clock_seconds(suggest, 1, **options)
            git(clone, "update-ref", "refs/heads/main", "tip")
            behind = clock_seconds(suggest, 1, **options)
            warm = clock_seconds(suggest, 5, **options)
            by_hand = clock_seconds(["git", "shortlog", "-sn", "HEAD", "--", *paths], **options)
        print(f"{size:7,}  {cold:5.2f}  {behind:14.2f}  {warm:5.2f}  {by_hand:12.2f}  {warm / by_hand:13.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
