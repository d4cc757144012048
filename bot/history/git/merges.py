"""Which commits landed together: a pull request's merge with its branch, or a run of commits with one number."""

from collections.abc import Iterator, Sequence

import msgspec

from bot.history.git.log import Commit
from bot.history.git.message import Message


class Landing(msgspec.Struct, gc=False):
    message: Message
    last: Commit  # the merge, if there is one
    work: list[Commit]  # oldest first, without merges
    diffs: list[Commit]  # the commits whose files make up the change
    place: int

    @property
    def is_merge(self) -> bool:
        return len(self.last.parents) > 1


def find_landings(commits: Sequence[Commit]) -> list[Landing]:
    """The first commit is the tip. A merge that names no pull request only passes its commits through."""
    landings: list[Landing] = []
    for place, (commit, branch_starts) in enumerate(_parents_first(commits)):
        message = commit.message
        if len(commit.parents) < 2:
            if message.number and landings and _continues(landings[-1], commit):
                landings[-1].last = commit
                landings[-1].work.append(commit)
            else:
                work = [commit]
                landings.append(Landing(message, commit, work, work, place))
        elif message.number:
            branches = [_take_from(landings, start) for start in reversed(branch_starts)][::-1]
            if len(message.batch) == len(branches):
                for entry, branch in zip(message.batch, branches, strict=True):
                    landings += _merge(entry, commit, branch, place, alone=len(branches) == 1)
            else:
                landings += _merge(message, commit, [each for branch in branches for each in branch], place, alone=True)
    return landings


def _continues(landing: Landing, commit: Commit) -> bool:
    return (
        landing.message.number == commit.message.number
        and commit.parents == [landing.last.hash]
        and not landing.is_merge
    )


def _take_from(landings: list[Landing], start: int) -> list[Landing]:
    taken = []
    while landings and landings[-1].place >= start:
        taken.append(landings.pop())
    return taken[::-1]


def _merge(message: Message, merge: Commit, branch: list[Landing], place: int, *, alone: bool) -> list[Landing]:
    """Pull requests inside a rollup or a release branch stay themselves; the merge gets what is left."""
    nested, work = [], []
    for landing in branch:
        if landing.message.number != message.number and _is_pull(landing):
            nested.append(landing)
        else:
            work += landing.work
    if nested and not work:
        return nested
    return [*nested, Landing(message, merge, work, [merge] if alone and not nested else work, place)]


def _is_pull(landing: Landing) -> bool:
    squashed_by_github = landing.message.number and landing.last.committer.address == "noreply@github.com"
    return bool(landing.is_merge or landing.message.lands_pull or squashed_by_github)


def _parents_first(commits: Sequence[Commit]) -> Iterator[tuple[Commit, list[int]]]:
    """Each commit after its ancestors, with the places in this order at which its merged branches begin."""
    unvisited = {commit.hash: commit for commit in commits}
    stack: list[tuple[Commit, list[int]]] = [(unvisited.pop(commits[0].hash), [])] if commits else []
    place = 0
    while stack:
        commit, starts = stack[-1]
        if len(starts) < len(commit.parents):
            if parent := unvisited.pop(commit.parents[len(starts)], None):
                stack.append((parent, []))
            starts.append(place)
        else:
            stack.pop()
            yield commit, starts[1:]
            place += 1
