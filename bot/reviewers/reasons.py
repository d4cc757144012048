"""Why a person is suggested, as a count that anyone can check against the history."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bot.ranking import keys
from bot.ranking.experience import AUTHORED, DAY, INVOLVED, REVIEWED, Experience
from bot.ranking.index import Array
from bot.ranking.proposal import Proposal
from bot.text.references import numbers_in

# These are numbers of recent changes. A reason quotes the shortest window in which the person appears twice.
_WINDOWS = (10, 50, 250)
_VERBS = {REVIEWED: "reviewed", AUTHORED: "wrote", INVOLVED: "commented or was cc'd on"}
_MOST_SCOPES = 8
_RECENT = 365 * DAY


class Reason(NamedTuple):
    before: str
    subject: str = ""  # the only part that users wrote: a path, a label or a name
    after: str = ""

    def render(self, quote: Callable[[str], str] = str) -> str:
        return f"{self.before}{quote(self.subject) if self.subject else ''}{self.after}"


class _Scope(NamedTuple):
    """The past changes under one key, and what to call them."""

    key: int
    link: str
    subject: str
    relevance: float = 1.0


def explain(experience: Experience, proposal: Proposal, person: str) -> Reason:
    """The best reason to ask this person.

    The change's own paths come first, then its references, author and labels, then the whole repository. A reason from
    the last year comes before any older one. Where reviews are not recorded, authorship comes first.
    """
    places = _places(tuple(proposal.files))
    for since in (proposal.at.timestamp() - _RECENT, 0):
        past = _PersonHistory(experience, proposal, person, since)
        if reason := (
            (None if experience.has_reviews else past.count(places, AUTHORED))
            or past.count(places, REVIEWED)
            or _ownership(proposal, person)
            or past.count(places, AUTHORED)
            or past.reference()
            or past.count(_topics(proposal), REVIEWED)
            or past.count(places, INVOLVED)
            or past.anywhere()
        ):
            return reason
    if count := experience.review_count(person):
        return Reason(f"reviewed {count} earlier {'change' if count == 1 else 'changes'} in this repository")
    return Reason("has no recorded reviews in this repository")


# The result is cached for the next person who is named on the same change.
@lru_cache(maxsize=1)
def _places(files: tuple[str, ...]) -> list[_Scope]:
    covered = Counter(
        place for path in keys.significant_files(files) for place in (*keys.trees(path.rpartition("/")[0]), path)
    )
    # A file or folder is a better reason if it holds more of the change's files, and if it is deeper.
    relevance = {place: count**0.5 * (1 + place.count("/")) for place, count in covered.items()}
    closest = sorted(relevance, key=lambda place: -relevance[place])
    tops = [place for place in closest if "/" not in place[:-1]]
    return [
        _Scope(keys.key(channel, place), link, place, relevance[place])
        for place in dict.fromkeys(closest[:_MOST_SCOPES] + tops[: keys.SWEEPING])
        for channel, link in [(keys.TREE, " in ") if place.endswith("/") else (keys.FILE, " to ")]
    ]


def _topics(proposal: Proposal) -> list[_Scope]:
    scopes = [_Scope(keys.label_key(label), " labelled ", label) for label in proposal.labels[:_MOST_SCOPES]]
    if proposal.author:
        scopes.append(_Scope(keys.person_key(keys.AUTHOR, proposal.author), " by ", proposal.author))
    return scopes


def _ownership(proposal: Proposal, person: str) -> Reason | None:
    share = proposal.owned_by(person)
    return Reason(f"is listed as an owner of {'these' if share >= 1 else 'some of these'} files") if share else None


class _PersonHistory:
    """Finds reasons in one person's history, using only places where they have been active since the time `since`."""

    def __init__(self, experience: Experience, proposal: Proposal, person: str, since: float) -> None:
        self._experience, self._proposal, self._person, self._since = experience, proposal, person, since

    def count(self, scopes: list[_Scope], role: int) -> Reason | None:
        wanted = np.array([scope.key for scope in scopes], np.uint64)
        relevance = np.array([scope.relevance for scope in scopes])
        once = None
        for window in _WINDOWS:
            which, rows, _, totals = self._experience.index.look_up(wanted, window)
            own = self._took_part(rows, role)
            if len(recent := own[self._is_recent(rows[own])]):
                sizes = np.minimum(totals, window)
                counts, recent_counts = (np.bincount(which[each], minlength=len(scopes)) for each in (own, recent))
                best = (relevance * counts * (recent_counts > 0) / (sizes + 3)).argmax()
                scope = scopes[best]
                counted = rows[own[which[own] == best]]
                reason = self._worded(role, counted, sizes[best], scope.link, scope.subject)
                if len(counted) > 1 or sizes[best] < window:
                    return reason
                once = once or reason
        return once

    def reference(self) -> Reason | None:
        for number in (*self._proposal.refers_to[:_MOST_SCOPES], *numbers_in(self._proposal.title)):
            _, rows, _, _ = self._experience.index.look_up(np.array([keys.number_key(number)], np.uint64), _WINDOWS[-1])
            for role in (REVIEWED, AUTHORED):
                if number in self._experience.numbers.values[rows[self._took_part(rows, role)]].tolist():
                    return Reason(f"{_VERBS[role]} ", f"#{number}", ", which this refers to")
        return None

    def anywhere(self) -> Reason | None:
        total = len(self._experience)
        for role in _VERBS if self._experience.has_reviews else (AUTHORED, REVIEWED, INVOLVED):
            for window in _WINDOWS:
                rows = np.arange(max(0, total - window), total)
                if self._is_recent(own := rows[self._took_part(rows, role)]).any():
                    return self._worded(role, own, len(rows), " in this repository")
        return None

    def _is_recent(self, rows: Array) -> Array:
        return self._experience.merged.values[rows] >= self._since

    def _took_part(self, rows: Array, role: int) -> Array:
        """The positions in `rows` at which the person had this role."""
        which, people, roles = self._experience.parts(rows)
        place = self._experience.place(self._person)
        own: Array = which[(people == (-1 if place is None else place)) & (roles == role)]
        return own

    def _worded(self, role: int, rows: Array, among: int, link: str, subject: str = "") -> Reason:
        latest = int(self._experience.merged.values[rows].max())
        ago = _ago(int(max(self._proposal.at.timestamp() - latest, 0) / DAY))
        fraction = "the last change" if among == 1 else f"{len(rows)} of the last {among} changes"
        return Reason(f"{_VERBS[role]} {fraction}{link}", subject, f", {'most recently ' * (len(rows) > 1)}{ago}")


def _ago(days: int) -> str:
    for unit, length in (("years", 365), ("months", 30), ("days", 1)):
        if days >= 2 * length:
            return f"{days // length} {unit} ago"
    return "a day ago" if days else "less than a day ago"
