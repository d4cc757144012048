"""A repository's history as choosing needs it: the experience, and which account is behind each name."""

from collections import Counter
from datetime import timedelta

from bot.history.accounts import with_people_renamed
from bot.history.change import Change
from bot.history.machines import may_be_a_machine
from bot.history.people import with_people_settled
from bot.ranking.experience import Experience, reviewers_of

Row = tuple[Change, bool]  # with whether it came from GitHub

_BYTES_A_PERSON = 300

REPEAT_REVIEWS = 2  # this many make a tie to a public repository


class History:
    def __init__(self, rows: list[Row]) -> None:
        self.ids: dict[str, int] = {}  # by name in lower case
        self.names: dict[int, str] = {}
        self.authors: dict[int, int] = {}  # the number of each one's first change
        self.reviews: Counter[int] = Counter()  # only those made here on GitHub: a fork's log holds strangers' too
        renamed = with_people_settled([change for change, _ in rows])
        for change, (_, from_github) in zip(renamed, rows, strict=True):
            self._note_people(change, from_github)
        self.experience = Experience(renamed)

    @property
    def nbytes(self) -> int:
        return self.experience.nbytes + _BYTES_A_PERSON * len(self.ids)

    def extend(self, rows: list[Row]) -> bool:
        """Learns later merges. Returns False if it must be rebuilt instead: they are old, or a login has changed."""
        newest = self.experience.newest
        if rows and (not newest or rows[0][0].merged_at < newest - timedelta(days=1)):
            return False
        for change, from_github in rows:
            if any(self.names.get(i, n) != n or self.ids.get(n.lower(), i) != i for n, i in change.ids.items()):
                return False
            merger = change.merged_by or ""
            if may_be_a_machine(merger) and self.experience.place(merger) is None and merger not in change.reviewed_at:
                change = with_people_renamed(change, {merger: None})
            self._note_people(change, from_github)
            self.experience.add(change)
        return True

    def _note_people(self, change: Change, from_github: bool) -> None:
        for name, account_id in change.ids.items():
            self.ids[name.lower()], self.names[account_id] = account_id, name
        if change.author in change.ids:
            self.authors.setdefault(change.ids[change.author], change.number)
        if from_github:
            self.reviews.update(change.ids[name] for name in reviewers_of(change) if name in change.ids)
