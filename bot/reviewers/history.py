"""A repository's history as choosing needs it: the experience, and which account is behind each name."""

from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice
from statistics import median_low
from typing import Self

from bot.history.accounts import with_people_renamed
from bot.history.change import Change
from bot.history.machines import may_be_a_machine
from bot.history.people import with_people_settled
from bot.ranking.experience import Experience, reviewers_of

Row = tuple[Change, bool]  # a change, and whether it came from GitHub

_BYTES_A_PERSON = 300
_RECENT_MERGES = 50  # how many merges decide the usual number of approvals
_FEWEST_THAT_TELL = 10
_MERGES_KEPT = 500

# This many past reviews make someone an insider of a public repository.
REPEAT_REVIEWS = 2


class History:
    def __init__(self, rows: Sequence[Row] = ()) -> None:
        """Learns from `rows`, which must be oldest first and must call each person by one name."""
        self.ids: dict[str, int] = {}  # by name in lower case
        self.names: dict[int, str] = {}
        # Each person's "Name <address>", by name in lower case. Changes from GitHub have no addresses.
        self.addresses: dict[str, str] = {}
        self.authors: dict[int, int] = {}  # the number of each author's first change, by account id
        # Only reviews made here on GitHub are counted, since the git log of a fork also holds reviews by strangers.
        self.reviews: Counter[int] = Counter()
        self._approvals: deque[tuple[float, int]] = deque(maxlen=_MERGES_KEPT)  # each merge's time and approvals
        self._reviewers: deque[int] = deque(maxlen=_RECENT_MERGES)
        for change, from_github in rows:
            self._note_people(change, from_github)
        self.experience = Experience(change for change, _ in rows)

    @classmethod
    def of_merges(cls, rows: Sequence[Row]) -> Self:
        """Builds a history from stored changes, in which people may have old logins and mergers may be machines."""
        settled = with_people_settled([change for change, _ in rows])
        return cls([(change, from_github) for change, (_, from_github) in zip(settled, rows, strict=True)])

    @property
    def nbytes(self) -> int:
        return self.experience.nbytes + _BYTES_A_PERSON * (len(self.ids) + len(self.addresses))

    def usual_approvals(self, before: datetime, asked_at_once: int) -> int:
        """The median number of approvals of the latest merges before a time.

        The time is fixed so that the number never changes during a review. If too few merges record approvals, their
        reviewers are counted instead. That overstates the number, so it is capped at `asked_at_once`.
        """
        if len(self._approvals) < _FEWEST_THAT_TELL:
            return min(median_low(self._reviewers or [0]), asked_at_once)
        end = max(bisect_left(self._approvals, (before.timestamp(), 0)), _FEWEST_THAT_TELL)
        return median_low(count for _, count in islice(self._approvals, max(end - _RECENT_MERGES, 0), end))

    def extend(self, rows: list[Row]) -> bool:
        """Learns later merges. Returns False if a rebuild is needed: the merges are old, or a login has changed."""
        newest = self.experience.newest
        if rows and (not newest or rows[0][0].merged_at < newest - timedelta(days=1)):
            return False
        for change, from_github in rows:
            if any(self.names.get(i, n) != n or self.ids.get(n.lower(), i) != i for n, i in change.ids.items()):
                return False
            merger = change.merged_by or ""
            if may_be_a_machine(merger) and self.experience.place(merger) is None and merger not in change.reviewed_at:
                change = with_people_renamed(change, {merger: None})
            self.add(change, from_github)
        return True

    def add(self, change: Change, from_github: bool) -> None:
        """Learns one later merge, whose people have the names that this history knows them by."""
        self._note_people(change, from_github)
        self.experience.add(change)

    def _note_people(self, change: Change, from_github: bool) -> None:
        for name, account_id in change.ids.items():
            self.ids[name.lower()], self.names[account_id] = account_id, name
        for name, mailbox in change.addresses.items():
            self.addresses[name.lower()] = mailbox
        if change.author in change.ids:
            self.authors.setdefault(change.ids[change.author], change.number)
        if from_github:
            self.reviews.update(change.ids[name] for name in reviewers_of(change) if name in change.ids)
        self._reviewers.append(len(change.reviewers))
        if change.approvers is not None:
            self._approvals.append((change.merged_at.timestamp(), len(change.approvers)))
