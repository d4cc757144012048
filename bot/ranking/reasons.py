"""Why a person is suggested, as a count that anyone can check against the history."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bot.history.change import references
from bot.ranking import keys
from bot.ranking.experience import AUTHORED, DAY, INVOLVED, REVIEWED, Experience
from bot.ranking.index import Array
from bot.ranking.proposal import Proposal

_WINDOWS = (10, 50, 250)  # the shortest in which the person appears is the one quoted
_VERBS = {REVIEWED: "reviewed", AUTHORED: "wrote", INVOLVED: "commented or was cc'd on"}
_MOST_PLACES = 8


class Reason(NamedTuple):
    before: str
    subject: str = ""  # the only part that users wrote: a path, a label or a name
    after: str = ""

    def render(self, quote: Callable[[str], str] = str) -> str:
        return f"{self.before}{quote(self.subject) if self.subject else ''}{self.after}"


class _Scope(NamedTuple):
    """Some past changes, newest first, and what to call them."""

    rows: Array
    link: str = ""
    subject: str = ""
    relevance: float = 1.0


def explain(experience: Experience, proposal: Proposal, person: str) -> Reason:
    """The change's own paths come first, then its references, author and labels, then the whole repository."""
    places = list(_places(experience, proposal))
    return (
        _best_count(experience, proposal, person, places, REVIEWED)
        or _ownership(proposal, person)
        or _best_count(experience, proposal, person, places, AUTHORED)
        or _reference(experience, proposal, person)
        or _best_count(experience, proposal, person, list(_topics(experience, proposal)), REVIEWED)
        or _best_count(experience, proposal, person, places, INVOLVED)
        or _anywhere(experience, proposal, person)
    )


def _places(experience: Experience, proposal: Proposal) -> Iterator[_Scope]:
    files = keys.telling(proposal.files)
    covered = Counter(place for path in files for place in (*keys.trees(path.rpartition("/")[0]), path))
    # A place that holds more of the change, and less besides, says more.
    relevance = {place: count**0.5 * (1 + place.count("/")) for place, count in covered.items()}
    tops = [place for place in relevance if "/" not in place[:-1]]
    closest = sorted(relevance, key=lambda place: -relevance[place])
    for place in dict.fromkeys(closest[:_MOST_PLACES] + tops[:_MOST_PLACES]):
        channel, link = (keys.TREE, " in ") if place.endswith("/") else (keys.FILE, " to ")
        yield _Scope(experience.index.rows(keys.key(channel, place), _WINDOWS[-1]), link, place, relevance[place])


def _topics(experience: Experience, proposal: Proposal) -> Iterator[_Scope]:
    if proposal.author:
        rows = experience.index.rows(keys.person_key(keys.AUTHOR, proposal.author), _WINDOWS[-1])
        yield _Scope(rows, " by ", proposal.author)
    for label in proposal.labels[:_MOST_PLACES]:
        [label_key] = keys.topic_keys("", [label], [])
        yield _Scope(experience.index.rows(label_key, _WINDOWS[-1]), " labelled ", label)


def _best_count(
    experience: Experience, proposal: Proposal, person: str, scopes: list[_Scope], role: int
) -> Reason | None:
    if not scopes:
        return None
    took_part = _took_part(experience, person, np.concatenate([scope.rows for scope in scopes]), role).tolist()
    best, start = None, 0
    for scope in scopes:
        own, start = took_part[start : start + len(scope.rows)], start + len(scope.rows)
        if True in own:
            window = own[: next((size for size in _WINDOWS if own.index(True) < size), None)]
            strength = scope.relevance * sum(window) / (len(window) + 3)
            if best is None or strength > best[0]:
                best = strength, scope, window
    if best is None:
        return None
    _, scope, window = best
    latest = experience.merged.values[scope.rows[: len(window)][window]].max()
    days = int(max(proposal.at.timestamp() - float(latest), 0) / DAY)
    when = f", most recently {_ago(days)}" if sum(window) > 1 else f", {_ago(days)}"
    return Reason(f"{_VERBS[role]} {_fraction(sum(window), len(window))}{scope.link}", scope.subject, when)


def _ownership(proposal: Proposal, person: str) -> Reason | None:
    share = proposal.owned_by(person)
    return Reason(f"is listed as an owner of {'these' if share >= 1 else 'some of these'} files") if share else None


def _reference(experience: Experience, proposal: Proposal, person: str) -> Reason | None:
    for number in (*proposal.refers_to, *references(proposal.title)):
        rows = experience.index.rows(keys.number_key(number), _WINDOWS[-1])
        rows = rows[experience.numbers.values[rows] == number]
        for role in (REVIEWED, AUTHORED):
            if _took_part(experience, person, rows, role).any():
                return Reason(f"{_VERBS[role]} ", f"#{number}", ", which this refers to")
    return None


def _anywhere(experience: Experience, proposal: Proposal, person: str) -> Reason:
    recent = [_Scope(np.arange(max(0, len(experience) - _WINDOWS[-1]), len(experience))[::-1], " in this repository")]
    for role in _VERBS:
        if reason := _best_count(experience, proposal, person, recent, role):
            return reason
    if count := experience.review_count(person):
        return Reason(f"reviewed {count} earlier {'change' if count == 1 else 'changes'} in this repository")
    return Reason("has no recorded reviews in this repository")


def _took_part(experience: Experience, person: str, rows: Array, role: int) -> Array:
    which, people, roles = experience.parts(rows)
    found = np.zeros(len(rows), bool)
    found[which[(people == experience.place(person)) & (roles == role)]] = True
    return found


def _fraction(count: int, among: int) -> str:
    return "the last change" if among == 1 else f"{count} of the last {among} changes"


def _ago(days: int) -> str:
    for unit, length in (("years", 365), ("months", 30), ("days", 1)):
        if days >= 2 * length:
            return f"{days // length} {unit} ago"
    return "a day ago" if days else "in the last day"
