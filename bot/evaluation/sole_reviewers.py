"""Directories that depend on one reviewer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta

import msgspec

from bot.history.change import Change
from bot.ranking import keys
from bot.ranking.experience import reviewers_of

_PERIOD = timedelta(days=365)
_LEAST_CHANGES = 8
_SOLE_SHARE = 0.6
_MOST_SHOWN = 12


class SoleReviewer(msgspec.Struct):
    directory: str
    person: str
    alone: int  # changes that nobody else reviewed
    changes: int  # the directory's changes by people in the history's last year, reviewed or not


def sole_reviewers(changes: Sequence[Change]) -> list[SoleReviewer]:
    """The directories in which one person alone reviews most changes, the busiest directory first.

    A subdirectory is left out if a directory above it is listed for the same person.
    """
    newest = max((change.merged_at for change in changes), default=None)
    totals: Counter[str] = Counter()
    alone: defaultdict[str, Counter[str]] = defaultdict(Counter)
    spellings: dict[str, str] = {}
    for change in changes:
        if newest and newest - change.merged_at <= _PERIOD and ((reviewers := reviewers_of(change)) or change.author):
            directories = {tree for path in change.files for tree in keys.trees(path.rpartition("/")[0])}
            totals.update(directories)
            for directory in directories if len(reviewers) == 1 else ():
                alone[directory][spellings.setdefault(reviewers[0].lower(), reviewers[0])] += 1
    found: list[SoleReviewer] = []
    for directory in sorted(alone, key=lambda directory: (-totals[directory], directory)):
        [(person, count)] = alone[directory].most_common(1)
        covered = any(directory.startswith(outer.directory) and outer.person == person for outer in found)
        if totals[directory] >= _LEAST_CHANGES and count >= _SOLE_SHARE * totals[directory] and not covered:
            found.append(SoleReviewer(directory, person, count, totals[directory]))
        if len(found) == _MOST_SHOWN:
            break
    return found
