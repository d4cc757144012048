"""Histories turned into examples to train on: the signals of each reviewed change, and who did review it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from bot.evaluation.openings import each_opening
from bot.evaluation.small_projects import small_project
from bot.history.change import Change
from bot.ranking.experience import reviewers_of
from bot.ranking.index import Array
from bot.ranking.proposal import opened_at
from bot.ranking.signals import MOST_CANDIDATES, MOST_PRECEDENTS, Signals, gather

# Only this many of a history's latest changes become examples, since each example takes 17 kB.
_MOST_EXAMPLES = 15_000
_TEAMS, _CHANGES_A_TEAM = 4, 450
_UNREVIEWED_EXAMPLES = 200
_SMALL_PROJECTS_A_HISTORY, _SMALL_EXAMPLES = 10, 80


class Dataset(NamedTuple):
    sources: frozenset[str]  # the histories that it came from
    signals: Signals  # padded, with an example axis in front
    reviewed: Array  # example, 1, candidate
    usual_reviewers: Array
    is_real: bool


def datasets(histories: Mapping[str, Sequence[Change]]) -> Iterator[Dataset]:
    """Yields a dataset for each real history, and datasets for made-up variants.

    The variants make the weights suit kinds of project that are not among the real histories.
    """
    for name, changes in histories.items():
        yield from _dataset([name], changes, changes, _MOST_EXAMPLES, is_real=True)
        unreviewed = [replace(change, reviewers=[], merged_by=None, commenters=[], cced=[]) for change in changes]
        yield from _dataset([name], unreviewed, changes, _UNREVIEWED_EXAMPLES)
    names = sorted(name for name, changes in histories.items() if changes)
    groups = len(names) // _TEAMS
    for group in (names[first::groups] for first in range(groups)):
        large = _as_one_project({name: histories[name] for name in group}, start=0.3)
        yield from _dataset(group, large, large, _MOST_EXAMPLES)
        large = _as_one_project({name: histories[name] for name in group}, start=0.6)
        yield from _dataset(group, [replace(change, author=None, title="") for change in large], large, _MOST_EXAMPLES)
    small = map(small_project, range(_SMALL_PROJECTS_A_HISTORY * len(names)))
    if parts := [dataset for project in small for dataset in _dataset([], project, project, _SMALL_EXAMPLES)]:
        yield _joined(parts)


def _joined(parts: Sequence[Dataset]) -> Dataset:
    """Joins the parts into one dataset, so that in training they weigh only as much as one project."""
    tables = zip(*((*part.signals, part.reviewed, part.usual_reviewers) for part in parts), strict=True)
    *signals, reviewed, usual = map(np.concatenate, tables)
    return Dataset(frozenset(), Signals(*signals), reviewed, usual, is_real=False)


def _dataset(
    sources: list[str], shown: Sequence[Change], answers: Sequence[Change], most: int, is_real: bool = False
) -> Iterator[Dataset]:
    answer_to = {id(change): reviewers_of(answer) for change, answer in zip(shown, answers, strict=True)}
    examples, reviewed, usual = [], [], []
    for change, proposal, experience in each_opening(shown, max(0, len(shown) - most)):
        if answer_to[id(change)] and (evidence := gather(experience, proposal)):
            places = {experience.place(person) for person in answer_to[id(change)]}
            examples.append([table.astype(np.float16) for table in evidence.signals])
            reviewed.append(np.array([[person in places for person in evidence.people.tolist()]]))
            usual.append(evidence.usual_reviewers)
    if examples:
        candidates, precedents, parts, setting = zip(*examples, strict=True)
        signals = Signals(
            _stacked(candidates, MOST_CANDIDATES),
            _stacked(precedents, MOST_PRECEDENTS),
            _stacked(parts, MOST_PRECEDENTS, MOST_CANDIDATES),
            np.array(setting),
        )
        yield Dataset(frozenset(sources), signals, _stacked(reviewed, MOST_CANDIDATES), np.array(usual), is_real)


def _stacked(tables: Sequence[Array], *padded_to: int) -> Array:
    stack = np.zeros((len(tables), len(tables[0]), *padded_to), tables[0].dtype)
    for room, table in zip(stack, tables, strict=True):
        room[tuple(map(slice, table.shape))] = table
    return stack


def _as_one_project(teams: Mapping[str, Sequence[Change]], start: float) -> list[Change]:
    """Makes up one large project from a stretch of each history, moved to the same dates and to its own folder."""
    project, middle = [], None
    for team, changes in teams.items():
        stretch = sorted(changes, key=opened_at)[int(len(changes) * start) :][:_CHANGES_A_TEAM]
        own_middle = stretch[len(stretch) // 2].created_at
        middle = middle or own_middle
        project += [
            Change(
                number=change.number,
                title=change.title,
                author=change.author and f"{team}/{change.author}",
                created_at=change.created_at + (middle - own_middle),
                merged_at=change.merged_at + (middle - own_middle),
                files=[f"{team}/{path}" for path in change.files],
                reviewers=[f"{team}/{person}" for person in reviewers_of(change)],
            )
            for change in stretch
        ]
    return project
