"""Scores the suggestions that Usher would have made through a history, beside those of simpler methods."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from heapq import heappop, heappush

import msgspec

from bot.evaluation.baselines import file_authors, most_counted
from bot.evaluation.openings import Opening, each_opening
from bot.evaluation.scores import (
    METHODS,
    Band,
    Period,
    PersonLoad,
    Pings,
    Score,
    Trial,
    calibration,
    loads,
    over_time,
    pings,
    score,
)
from bot.evaluation.sole_reviewers import SoleReviewer, sole_reviewers
from bot.history.change import Change
from bot.ranking.experience import Experience, reviewers_of
from bot.ranking.model import Candidate, rank
from bot.ranking.network import Weights
from bot.ranking.proposal import Proposal
from bot.reviewers.choice import LOAD_WINDOW, Load, choose, eligible, is_weak, recent_reviews
from bot.reviewers.reasons import explain

_SAMPLES = 12


class Suggested(msgspec.Struct):
    person: str
    probability: float
    reason: str


class Sample(msgspec.Struct):
    number: int
    title: str
    suggested: list[Suggested]
    reviewers: list[str]
    weak: bool


class Backtest(msgspec.Struct):
    changes: int
    scored: int
    has_reviews: bool
    scores: dict[str, Score]  # by method; this and all else that needs a scored change is empty without one
    posted: Pings | None  # the names that would have been posted
    unspread: Pings | None  # and the same if load were not spread
    calibration: list[Band]
    periods: list[Period]
    loads: list[PersonLoad]
    sole_reviewers: list[SoleReviewer]
    samples: list[Sample]  # the latest changes, not picked for their outcome
    predictions: list[tuple[int, list[str]]]  # each change's number and the model's first ten

    @property
    def why_unscored(self) -> str:
        if not self.changes:
            return "this history holds no merged changes."
        if self.has_reviews:
            return "none of the changes that were ranked after the first tenth has a recorded reviewer."
        return (
            "this history records no reviewers, so suggestions go by authorship. "
            "`usher import github` reads the real reviews, and a shallow clone needs `git fetch --unshallow`."
        )


def backtest(
    changes: Sequence[Change],
    *,
    last: int | None = None,
    weights: Weights | None = None,
    watch: Callable[[Iterator[Opening], int], Iterator[Opening]] | None = None,
) -> Backtest:
    """The first tenth only warms up. `last` ranks only so many of the latest; `watch` can show progress."""
    skip = max(0, len(changes) - last) if last else 0
    asking = _Asking()
    trials, predictions = [], []
    samples: deque[Sample] = deque(maxlen=_SAMPLES)
    steps = watch(each_opening(changes, skip), len(changes) - skip) if watch else each_opening(changes, skip)
    for place, (change, proposal, experience) in enumerate(steps, skip):
        ranked, reviews = rank(experience, proposal, weights), recent_reviews(experience, proposal.at)
        ranking = [candidate.person for candidate in ranked[:10]]
        predictions.append((change.number, ranking))
        active = eligible(experience, proposal, ranked[:10])
        posted = asking.ask(active, proposal.at, change.merged_at, reviews)
        # Spelt as the experience spells them, so that letter case tells nobody apart.
        reviewers = [experience.spelling(person) for person in reviewers_of(change)]
        if reviewers and place >= len(changes) // 10:
            rivals = most_counted(reviews, proposal), most_counted(file_authors(experience, proposal), proposal)
            places = [_first_hit(names, reviewers) for names in (ranking, *rivals)]
            trials.append(Trial(proposal.at, reviewers, places, posted, choose(active)))
        if place >= len(changes) - 4 * _SAMPLES and (reviewers or not experience.has_reviews):
            samples.appendleft(_sample(change, proposal, experience, posted, reviewers))
    return Backtest(
        changes=len(changes),
        scored=len(trials),
        has_reviews=any(map(reviewers_of, changes)),
        scores={method: score(trials, method) for method in METHODS if trials},
        posted=pings(trials, [trial.posted for trial in trials]) if trials else None,
        unspread=pings(trials, [trial.unspread for trial in trials]) if trials else None,
        calibration=calibration(trials),
        periods=over_time(trials),
        loads=loads(trials),
        sole_reviewers=sole_reviewers(changes),
        samples=list(samples),
        predictions=predictions,
    )


class _Asking:
    """The load that Usher's own pings would have made. A request stays open until its change is merged."""

    def __init__(self) -> None:
        self._pings: Counter[str] = Counter()
        self._open: Counter[str] = Counter()
        self._expiries: list[tuple[datetime, bool, str]] = []

    def ask(self, active: list[Candidate], at: datetime, until: datetime, reviews: Counter[str]) -> list[Candidate]:
        while self._expiries and self._expiries[0][0] < at:
            _, is_request, person = heappop(self._expiries)
            counts = self._open if is_request else self._pings
            counts[person] -= 1
            if not counts[person]:
                del counts[person]
        chosen = choose(active, load=Load(self._pings, self._open, reviews))
        for person, _ in chosen:
            self._pings[person] += 1
            self._open[person] += 1
            heappush(self._expiries, (at + LOAD_WINDOW, False, person))
            heappush(self._expiries, (min(until, at + LOAD_WINDOW), True, person))
        return chosen


def _first_hit(ranking: list[str], reviewers: list[str]) -> int:
    return next((place for place, person in enumerate(ranking, 1) if person in reviewers), 0)


def _sample(
    change: Change, proposal: Proposal, experience: Experience, posted: list[Candidate], reviewers: list[str]
) -> Sample:
    suggested = [Suggested(*each, explain(experience, proposal, each.person).render()) for each in posted]
    return Sample(change.number, change.title, suggested, reviewers, is_weak(posted))
