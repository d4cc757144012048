"""Reading a clone's history for a command, showing progress and warning about whatever is missing."""

from collections import deque
from collections.abc import Callable

from bot.history.change import Change
from bot.history.git.changes import changes_from
from bot.history.git.clone import Clone
from bot.history.git.log import Commit, read_commits, read_files
from bot.history.git.merges import group_commits
from bot.history.identity import Identities
from bot.local.cache import recall, remember
from bot.terminal import note, progress

USUAL_LIMIT = 100_000

Warn = Callable[[str], None]


def read_clone(clone: Clone, tip: str | None, limit: int | None, warn: Warn = note) -> list[Change]:
    return _changes(clone, _read(clone, tip, None, limit, warn))[0]


def read_clone_cached(clone: Clone, tip: str | None) -> tuple[list[Change], Identities]:
    """The clone's changes and the people in them. Commits are cached, so git is asked only for the new ones."""
    key = f"commits {clone.git_dir} {clone.shallow_boundary}"
    known: list[Commit] = recall(key) or []
    if tip and 0 < len(known) < 2 * USUAL_LIMIT and clone.ask("merge-base", known[0].hash, tip) == known[0].hash:
        commits = _read(clone, tip, known[0].hash, USUAL_LIMIT) + known
    else:
        commits = _read(clone, tip, None, USUAL_LIMIT)
    found = _changes(clone, commits)
    remember(key, commits)
    return found


def _changes(clone: Clone, commits: list[Commit]) -> tuple[list[Change], Identities]:
    groups = group_commits(commits)
    deque(progress(read_files(clone, (commit for group in groups for commit in group.diffs)), "Diffs read"), maxlen=0)
    return changes_from(commits, groups, clone.mailmap, clone.host_account)


def _read(clone: Clone, tip: str | None, since: str | None, limit: int | None, warn: Warn = note) -> list[Commit]:
    if tip is None:
        warn(f"{clone.path.resolve()} has no commits yet.")
        return []
    commits = list(progress(read_commits(clone, tip, since, limit), "Commits read"))
    if clone.shallow_boundary:
        warn("This clone is shallow. Run `git fetch --unshallow` to learn from its whole history.")
    if len(commits) == limit:
        warn(f"Only the newest {limit:,} commits were read.")
    return commits
