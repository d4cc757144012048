"""The figures of a backtest, each worked out from the same list of trials."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from typing import NamedTuple

import msgspec

from bot.ranking.model import Candidate

METHODS = ("Usher", "Busiest reviewer", "Recent authors")
_MOST_PERIODS = 24
_LEAST_IN_PERIOD = 50
_BANDS = 5
_MOST_PEOPLE = 15


class Trial(NamedTuple):
    """One reviewed change, and what was suggested for it."""

    at: datetime
    reviewers: list[str]
    places: list[int]  # of the first true reviewer, for each of METHODS; 0 if not in the first ten
    posted: list[Candidate]
    unspread: list[Candidate]


class Score(msgspec.Struct):
    top1: float
    top3: float
    top5: float
    mrr: float


class Pings(msgspec.Struct):
    hit_rate: float  # the share of changes on which someone named did review
    names: float  # for each change
    people: int  # who were ever named
    most_pinged: str | None
    ping_share: float  # of the most pinged
    review_share: float  # theirs, of the real reviews


class Band(msgspec.Struct):
    """The posted names whose probability lay in one range."""

    names: int
    promised: float
    reviewed: float


class Period(msgspec.Struct):
    start: datetime
    changes: int
    top3: dict[str, float]  # by method


class PersonLoad(msgspec.Struct):
    person: str
    ping_share: float
    review_share: float


def score(trials: Sequence[Trial], method: str) -> Score:
    column = METHODS.index(method)
    hits = [trial.places[column] for trial in trials if trial.places[column]]
    top1, top3, top5 = (sum(place <= k for place in hits) / len(trials) for k in (1, 3, 5))
    return Score(top1, top3, top5, sum(1 / place for place in hits) / len(trials))


def pings(trials: Sequence[Trial], choices: list[list[Candidate]]) -> Pings:
    named = Counter(person for chosen in choices for person, _ in chosen)
    hits = (any(each.person in t.reviewers for each in chosen) for t, chosen in zip(trials, choices, strict=True))
    top = _loads(trials, named)[0] if named else PersonLoad("", 0.0, 0.0)
    names = named.total() / len(trials)
    return Pings(fmean(hits), names, len(named), top.person or None, top.ping_share, top.review_share)


def loads(trials: Sequence[Trial]) -> list[PersonLoad]:
    return _loads(trials, Counter(person for trial in trials for person, _ in trial.posted))


def calibration(trials: Sequence[Trial]) -> list[Band]:
    bands = defaultdict(list)
    for trial in trials:
        for person, chance in trial.posted:
            bands[min(int(chance * _BANDS), _BANDS - 1)].append((chance, person in trial.reviewers))
    return [
        Band(len(names), fmean(chance for chance, _ in names), fmean(hit for _, hit in names))
        for _, names in sorted(bands.items())
    ]


def over_time(trials: Sequence[Trial]) -> list[Period]:
    """Periods hold equally many changes, so that every point is as sure as the next."""
    count = min(_MOST_PERIODS, len(trials) // _LEAST_IN_PERIOD)
    parts = [trials[len(trials) * i // count : len(trials) * (i + 1) // count] for i in range(count)]
    return [Period(part[0].at, len(part), {method: score(part, method).top3 for method in METHODS}) for part in parts]


def _loads(trials: Sequence[Trial], named: Counter[str]) -> list[PersonLoad]:
    reviews = Counter(person for trial in trials for person in trial.reviewers)
    return [
        PersonLoad(person, count / named.total(), reviews[person] / reviews.total())
        for person, count in named.most_common(_MOST_PEOPLE)
    ]
