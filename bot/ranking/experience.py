"""One repository's history in compact form: who took part in each change, and an index to find changes by."""

from array import array
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import islice
from statistics import median

import numpy as np

from bot.history.change import Change, merge_order
from bot.history.machines import is_machine
from bot.ranking import keys
from bot.ranking.index import Array, Column, Index, spans

DAY = 86400.0
REVIEWED, AUTHORED, INVOLVED = range(3)  # the involved commented or were cc'd
REVIEWS, CHANGES, LAST_REVIEW, LAST_CHANGE, FIRST_REVIEW, FIRST_CHANGE = _STAT_FIELDS = range(6)
_MOST_RENAMES = 5000
_RECENT_WAITS, _ENOUGH_WAITS = 200, 20
_RECENT_CHANGES = 200
LEAST_SHARE_REVIEWED = 0.2
_BYTES_PER_NAME = 200


def reviewers_of(change: Change) -> list[str]:
    """The change's reviewers and whoever merged it, without the author and bots."""
    return _humans([*change.reviewers, change.merged_by], change.author)


class Experience:
    """The merged changes of a repository, one row each, in the order learned. Reading never alters it."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self.newest: datetime | None = None
        self._newest_second = 0
        # The merge times of the latest changes that involved a person, going back at most a year from the newest.
        self._latest_seconds: deque[int] = deque()
        self._were_reviewed: deque[bool] = deque()
        self.names: list[str] = []
        self.index = Index()
        self.merged = Column(np.uint32)  # seconds since 1970
        self.opened = Column(np.uint32)
        self.numbers = Column(np.int64)
        self.file_counts = Column(np.uint16)
        self.key_counts = Column(np.uint8, len(keys.CHANNELS))
        self.usual_hours_to_review = 0.0  # the median of recent waits for a first review, or 0 if too few are known
        self._review_waits: deque[float] = deque(maxlen=_RECENT_WAITS)
        self._parts = Column(np.uint32)  # person * 4 + role, grouped by change
        self._part_starts = Column(np.int32)
        self._part_starts.extend([0])
        self._stats = array("I")  # grouped by person
        self._person_indexes: dict[str, int] = {}
        self._former_paths: dict[str, str] = {}
        self.extend(changes)

    def extend(self, changes: Iterable[Change]) -> None:
        ordered = sorted(changes, key=merge_order)
        for start in range(0, len(ordered), 8192):
            self._learn(ordered[start : start + 8192])

    def add(self, change: Change) -> None:
        """Learn one more merge. Adding a recent one again changes nothing."""
        same_number = self.numbers.values[-1000:] == change.number
        if _seconds(change.merged_at) not in self.merged.values[-1000:][same_number].tolist():
            self._learn([change])

    def __len__(self) -> int:
        return len(self.merged.values)

    @property
    def has_reviews(self) -> bool:
        """Whether the latest changes name reviewers, beyond a stray few. If not, suggestions go by authorship."""
        return self._were_reviewed.count(True) >= max(1, LEAST_SHARE_REVIEWED * len(self._were_reviewed))

    @property
    def nbytes(self) -> int:
        arrays = sum(part.nbytes for part in vars(self).values() if isinstance(part, Column | Index))
        return (
            3000
            + arrays
            + 32 * len(self._review_waits)
            + 48 * len(self._were_reviewed)
            + _BYTES_PER_NAME * (len(self.names) + 2 * len(self._former_paths))
        )

    def place(self, person: str | None) -> int | None:
        """The person's index in `names`, or None if they are unknown."""
        return self._person_indexes.get(person.lower()) if person else None

    def spelling(self, person: str) -> str:
        place = self.place(person)
        return person if place is None else self.names[place]

    def last_active(self, person: str) -> datetime | None:
        latest = self._last_active_second(person)
        return datetime.fromtimestamp(latest, UTC) if latest else None

    def review_count(self, person: str) -> int:
        return self._stats_of(person)[REVIEWS]

    def is_active(self, person: str, days: float = 120) -> bool:
        """Whether the person reviewed, merged or wrote a change within `days` before the newest change."""
        return self.activity([person], days)[0][0]

    def activity(self, people: list[str], days: float) -> list[tuple[bool, bool, bool]]:
        """For each person: whether they are active, whether they ever were, and whether they have ever reviewed."""
        stats, width, since = self._stats, len(_STAT_FIELDS), max(1, self._newest_second - days * DAY)
        found = []
        for person in people:
            if (place := self._person_indexes.get(person.lower())) is None:
                found.append((False, False, False))
            else:
                last = max(stats[place * width + LAST_REVIEW], stats[place * width + LAST_CHANGE])
                found.append((last >= since, last > 0, stats[place * width + REVIEWS] > 0))
        return found

    def seniority_key(self, author: str) -> int:
        """The key for a newcomer, a regular or a maintainer, who tend to be reviewed by different people."""
        stats = self._stats_of(author)
        return keys.key(keys.SENIORITY, "maintainer" if stats[REVIEWS] >= 10 else "new" if stats[CHANGES] < 3 else "")

    def former_paths(self, files: Iterable[str]) -> list[str]:
        former = [self._former_paths[path] for path in files if path in self._former_paths]
        return former + [self._former_paths[path] for path in former if path in self._former_paths]

    def tally(self, people: Array) -> Counter[str]:
        counts = np.bincount(people)
        named = counts.nonzero()[0]
        return Counter(dict(zip(map(self.names.__getitem__, named.tolist()), counts[named].tolist(), strict=True)))

    def stats(self, people: Array) -> Array:
        """A row for each person: REVIEWS, CHANGES, and the times of their last and first of each (0 for never)."""
        return np.frombuffer(self._stats, np.uint32).reshape(-1, len(_STAT_FIELDS))[people]

    def parts(self, rows: Array) -> tuple[Array, Array, Array]:
        """Everyone in these changes: the position in `rows`, the person and the role."""
        starts = self._part_starts.values[rows]
        which, offsets = spans(self._part_starts.values[rows + 1] - starts)
        parts = self._parts.values[starts[which] + offsets].astype(np.intp)
        return which, parts >> 2, parts & 3

    def _stats_of(self, person: str) -> Sequence[int]:
        place, width = self.place(person), len(_STAT_FIELDS)
        return [0] * width if place is None else self._stats[place * width : (place + 1) * width]

    def _last_active_second(self, person: str) -> int:
        stats = self._stats_of(person)
        return max(stats[LAST_REVIEW], stats[LAST_CHANGE])

    def _learn(self, changes: list[Change]) -> None:
        """Append changes, which must be in merge order."""
        new_keys, sizes, parts, ends = array("Q"), [], [], []
        known_parts = len(self._parts.values)
        for change in changes:
            reviewers = reviewers_of(change)
            found = self._keys(change, reviewers)
            new_keys.extend(found)
            sizes.append(len(found))
            parts += self._record_participants(change, reviewers)
            ends.append(known_parts + len(parts))
            if change.author or reviewers:
                self._note_recent(_seconds(change.merged_at), is_reviewed=bool(reviewers))
            if (wait := change.hours_to_first_review) is not None:
                self._review_waits.append(wait)
            if change.renames:
                self._record_renames(change.renames)
        if len(self._review_waits) >= _ENOUGH_WAITS:
            self.usual_hours_to_review = median(self._review_waits)
        self.newest = max(self.newest or changes[-1].merged_at, changes[-1].merged_at)
        self._newest_second = _seconds(self.newest)
        all_keys, rows = np.frombuffer(new_keys, np.uint64), np.arange(len(changes)).repeat(sizes)
        width = len(keys.CHANNELS)
        cells = rows * width + (all_keys >> keys.CHANNEL_SHIFT).astype(np.intp)
        self.index.extend(all_keys, rows + len(self))
        self.key_counts.extend(np.bincount(cells, minlength=len(changes) * width).clip(1, 255).reshape(-1, width))
        self._parts.extend(parts)
        self._part_starts.extend(ends)
        self.file_counts.extend([min(len(change.files), 65535) for change in changes])
        self.numbers.extend([change.number % 2**63 for change in changes])
        self.opened.extend([_seconds(change.created_at) for change in changes])
        self.merged.extend([_seconds(change.merged_at) for change in changes])

    def _note_recent(self, second: int, *, is_reviewed: bool) -> None:
        self._latest_seconds.append(second)
        self._were_reviewed.append(is_reviewed)
        while len(self._latest_seconds) > _RECENT_CHANGES or self._latest_seconds[0] < second - 365 * DAY:
            del self._latest_seconds[0], self._were_reviewed[0]

    def _keys(self, change: Change, reviewers: list[str]) -> set[int]:
        sample = keys.significant_files(change.files)
        found = keys.path_keys(sample) | keys.topic_keys(change.title, change.labels, change.refers_to)
        if len(sample) < len(change.files):
            found |= keys.file_and_tree_keys(change.files)
        found.add(keys.number_key(change.number))
        found.update([keys.person_key(keys.REVIEWER, person) for person in reviewers])
        if change.author:
            found.update((keys.person_key(keys.AUTHOR, change.author), self.seniority_key(change.author)))
        return found

    def _record_participants(self, change: Change, reviewers: list[str]) -> list[int]:
        at, stats = _seconds(change.merged_at), self._stats
        parts = []
        for role, people in ((REVIEWED, reviewers), (AUTHORED, _humans([change.author]))):
            for person in people:
                place = self._add_person(person)
                own = place * len(_STAT_FIELDS) + role
                stats[own + REVIEWS] += 1
                stats[own + LAST_REVIEW] = max(stats[own + LAST_REVIEW], at)
                stats[own + FIRST_REVIEW] = stats[own + FIRST_REVIEW] or at
                parts.append(place * 4 + role)
        if change.commenters or change.cced:
            involved = _humans([*change.commenters, *change.cced], change.author, *reviewers)
            parts += [self._add_person(person) * 4 + INVOLVED for person in involved]
        return parts

    def _add_person(self, person: str) -> int:
        place = self._person_indexes.setdefault(person.lower(), len(self.names))
        if place == len(self.names):
            self.names.append(person)
            self._stats.extend([0] * len(_STAT_FIELDS))
        return place

    def _record_renames(self, renames: dict[str, str]) -> None:
        self._former_paths.update((new, old) for old, new in renames.items())
        for oldest in list(islice(self._former_paths, max(0, len(self._former_paths) - _MOST_RENAMES))):
            del self._former_paths[oldest]


def _humans(people: Iterable[str | None], *excluded: str | None) -> list[str]:
    humans = {person.lower(): person for person in people if person and not is_machine(person)}
    for person in excluded:
        humans.pop((person or "").lower(), None)
    return list(humans.values())


def _seconds(moment: datetime) -> int:
    # Git lets a commit carry any date at all.
    return min(max(int(moment.timestamp()), 1), 2**32 - 1)
