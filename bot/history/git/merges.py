"""Grouping commits into changes: a pull request's merge with its branch, or a run of commits with one number."""

from collections.abc import Iterator, Sequence

import msgspec

from bot.history.git.log import Commit
from bot.history.git.message import Message


class CommitGroup(msgspec.Struct, gc=False):
    message: Message
    last: Commit  # the merge, if there is one
    commits: list[Commit]  # oldest first, without merges
    diffs: list[Commit]  # the commits whose files make up the change
    index: int

    @property
    def is_merge(self) -> bool:
        return len(self.last.parents) > 1


def group_commits(commits: Sequence[Commit]) -> list[CommitGroup]:
    """One group for each change. `commits` starts at the tip. A merge that names no pull request forms no group."""
    groups: list[CommitGroup] = []
    for index, (commit, branch_starts) in enumerate(_parents_first(commits)):
        message = commit.message
        if len(commit.parents) < 2:
            if message.number and groups and _continues(groups[-1], commit):
                groups[-1].last = commit
                groups[-1].commits.append(commit)
            else:
                commits = [commit]
                groups.append(CommitGroup(message, commit, commits, commits, index))
        elif message.number:
            branches = [_pop_from(groups, start) for start in reversed(branch_starts)][::-1]
            if len(message.batch) == len(branches):
                for entry, branch in zip(message.batch, branches, strict=True):
                    groups += _merge(entry, commit, branch, index, alone=len(branches) == 1)
            else:
                groups += _merge(message, commit, [each for branch in branches for each in branch], index, alone=True)
    return groups


def _continues(group: CommitGroup, commit: Commit) -> bool:
    return group.message.number == commit.message.number and commit.parents == [group.last.hash] and not group.is_merge


def _pop_from(groups: list[CommitGroup], start: int) -> list[CommitGroup]:
    taken = []
    while groups and groups[-1].index >= start:
        taken.append(groups.pop())
    return taken[::-1]


def _merge(message: Message, merge: Commit, branch: list[CommitGroup], index: int, *, alone: bool) -> list[CommitGroup]:
    """The groups in a merge: each nested pull request, as in a rollup, then one for the remaining commits."""
    nested, commits = [], []
    for group in branch:
        if group.message.number != message.number and _is_pull(group):
            nested.append(group)
        else:
            commits += group.commits
    if nested and not commits:
        return nested
    return [*nested, CommitGroup(message, merge, commits, [merge] if alone and not nested else commits, index)]


def _is_pull(group: CommitGroup) -> bool:
    squashed_by_github = group.message.number and group.last.committer.address == "noreply@github.com"
    return bool(group.is_merge or group.message.merges_pull or squashed_by_github)


def _parents_first(commits: Sequence[Commit]) -> Iterator[tuple[Commit, list[int]]]:
    """Each commit after its ancestors, with the indexes in this order at which its merged branches begin."""
    unvisited = {commit.hash: commit for commit in commits}
    stack: list[tuple[Commit, list[int]]] = [(unvisited.pop(commits[0].hash), [])] if commits else []
    index = 0
    while stack:
        commit, starts = stack[-1]
        if len(starts) < len(commit.parents):
            if parent := unvisited.pop(commit.parents[len(starts)], None):
                stack.append((parent, []))
            starts.append(index)
        else:
            stack.pop()
            yield commit, starts[1:]
            index += 1
