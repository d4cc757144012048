"""The figures of a backtest, each worked out from the same list of trials."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean
from typing import NamedTuple

import msgspec

METHODS = ("Usher", "Busiest reviewer", "Recent authors")
ONE_BY_ONE, AT_ONCE = range(2)
LONGEST_WAIT = 14 * 24  # hours; a longer wait counts as this
_MOST_PERIODS = 24
_LEAST_IN_PERIOD = 50
_BANDS = 5
_MOST_PEOPLE = 15


class PlannedAsk(NamedTuple):
    person: str
    probability: float
    after_hours: float


class Trial(NamedTuple):
    """One reviewed change, and what was suggested for it."""

    at: datetime
    reviewers: list[str]
    places: list[int]  # of the first true reviewer, for each of METHODS; 0 if not in the first ten
    plans: tuple[list[PlannedAsk], list[PlannedAsk]]  # ONE_BY_ONE and AT_ONCE
    hours_to_review: float | None  # None if the history does not tell
    gave_a_review: list[str]  # the reviewers, less someone who only merged it

    def pinged(self, plan: int) -> list[PlannedAsk]:
        return pinged(self.plans[plan], self.hours_to_review)

    def has_a_reviewer_among(self, asks: list[PlannedAsk]) -> bool:
        return any(ask.person in self.reviewers for ask in asks)


class Score(msgspec.Struct):
    top1: float
    top3: float
    top5: float
    mrr: float


class Pings(msgspec.Struct):
    hit_rate: float  # the share of changes on which someone in the plan did review
    names: float  # the mean number of people asked before the first review
    planned: float  # the mean number of people in a plan
    pinged_hit_rate: float  # the share of changes on which one of those `names` did review
    first_hit_rate: float  # the share of changes on which the first person asked did review
    uncovered: float | None  # the share of the wait in which no real reviewer had been asked; None without review times
    people: int  # how many different people were ever pinged
    most_pinged: str | None
    ping_share: float  # the most pinged person's share of the pings
    review_share: float  # the most pinged person's share of the real reviews


class Band(msgspec.Struct):
    """The planned names whose probability lay in one range."""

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


def pinged(plan: list[PlannedAsk], hours_to_review: float | None) -> list[PlannedAsk]:
    """The asks that are made before the first review comes, or only the immediate asks if its time is unknown."""
    return [ask for ask in plan if ask.after_hours <= min(hours_to_review or 0, LONGEST_WAIT)]


def pings(trials: Sequence[Trial], plan: int) -> Pings:
    """The figures for one plan, ONE_BY_ONE or AT_ONCE.

    If any changes have review times, the figures that depend on timing are taken from those changes only.
    """
    timed = [trial for trial in trials if trial.hours_to_review is not None]
    names = fmean(len(trial.pinged(plan)) for trial in timed or trials)
    waits = [min(trial.hours_to_review or 0, LONGEST_WAIT) for trial in timed]
    uncovered = sum(
        min([wait, *(ask.after_hours for ask in trial.plans[plan] if ask.person in trial.gave_a_review)])
        for trial, wait in zip(timed, waits, strict=True)
    )
    named = _times_pinged(trials, plan)
    top = _loads(trials, named)[0] if named else PersonLoad("", 0.0, 0.0)
    share = uncovered / sum(waits) if sum(waits) else None
    return Pings(
        hit_rate=fmean(trial.has_a_reviewer_among(trial.plans[plan]) for trial in trials),
        names=names,
        planned=fmean(len(trial.plans[plan]) for trial in trials),
        pinged_hit_rate=fmean(trial.has_a_reviewer_among(trial.pinged(plan)) for trial in timed or trials),
        first_hit_rate=fmean(trial.has_a_reviewer_among(trial.plans[plan][:1]) for trial in timed or trials),
        uncovered=share,
        people=len(named),
        most_pinged=top.person or None,
        ping_share=top.ping_share,
        review_share=top.review_share,
    )


def loads(trials: Sequence[Trial]) -> list[PersonLoad]:
    return _loads(trials, _times_pinged(trials, ONE_BY_ONE))


def calibration(trials: Sequence[Trial]) -> list[Band]:
    bands = defaultdict(list)
    for trial in trials:
        for person, chance, _ in trial.plans[ONE_BY_ONE]:
            bands[min(int(chance * _BANDS), _BANDS - 1)].append((chance, person in trial.reviewers))
    return [
        Band(len(names), fmean(chance for chance, _ in names), fmean(hit for _, hit in names))
        for _, names in sorted(bands.items())
    ]


def over_time(trials: Sequence[Trial]) -> list[Period]:
    """The top-3 score of each method, period by period.

    Periods hold equally many changes, so that every point is as reliable as the next.
    """
    count = min(_MOST_PERIODS, len(trials) // _LEAST_IN_PERIOD)
    parts = [trials[len(trials) * i // count : len(trials) * (i + 1) // count] for i in range(count)]
    return [Period(part[0].at, len(part), {method: score(part, method).top3 for method in METHODS}) for part in parts]


def _times_pinged(trials: Sequence[Trial], plan: int) -> Counter[str]:
    return Counter(ask.person for trial in trials for ask in trial.pinged(plan))


def _loads(trials: Sequence[Trial], named: Counter[str]) -> list[PersonLoad]:
    reviews = Counter(person for trial in trials for person in trial.reviewers)
    return [
        PersonLoad(person, count / named.total(), reviews[person] / reviews.total())
        for person, count in named.most_common(_MOST_PEOPLE)
    ]
