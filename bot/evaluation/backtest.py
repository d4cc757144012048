"""Scores the suggestions that Usher would have made through a history, beside those of simpler methods."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from heapq import heappop, heappush

import msgspec

from bot.config.policy import Policy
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
from bot.history.accounts import under_latest_logins
from bot.history.change import Change
from bot.ranking.experience import reviewers_of
from bot.ranking.model import Candidate
from bot.ranking.network import Weights
from bot.reviewers.load import LOAD_WINDOW, Load
from bot.reviewers.pick import Choice, pick
from bot.reviewers.shortlist import Owners, shortlist

DEFAULT_POLICY = Policy()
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
    lacked: str = "owner files, opt-outs, absences and who had access"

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
    policy: Policy = DEFAULT_POLICY,
    last: int | None = None,
    weights: Weights | None = None,
    watch: Callable[[Iterator[Opening], int], Iterator[Opening]] | None = None,
) -> Backtest:
    """Scores all but the first tenth, which only warms up. `last` limits it to the latest; `watch` shows progress."""
    skip = max(0, len(changes) - last) if last else 0
    asking = _SimulatedLoad()
    trials, predictions = [], []
    samples: deque[Sample] = deque(maxlen=_SAMPLES)
    steps = watch(each_opening(changes, skip), len(changes) - skip) if watch else each_opening(changes, skip)
    for place, (change, proposal, experience) in enumerate(steps, skip):
        found = shortlist(experience, proposal, policy, Owners(policy.paths(proposal.files)), weights)
        ranking = [candidate.person for candidate in found.ranked[:10]]
        predictions.append((change.number, ranking))
        choice = pick(found, {}, load=asking.load_at(proposal.at))
        asking.add(choice.reviewers, proposal.at, change.merged_at)
        # Spelt as the experience spells them, so that letter case tells nobody apart.
        reviewers = [experience.spelling(person) for person in reviewers_of(change)]
        if reviewers and place >= len(changes) // 10:
            rivals = (
                most_counted(found.recent_reviews, proposal),
                most_counted(file_authors(experience, proposal), proposal),
            )
            places = [_first_hit(names, reviewers) for names in (ranking, *rivals)]
            trials.append(Trial(proposal.at, reviewers, places, choice.reviewers, pick(found, {}).reviewers))
        if place >= len(changes) - 4 * _SAMPLES and (reviewers or not experience.has_reviews):
            samples.appendleft(_sample(change, choice, reviewers))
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


def backtest_records(records: bytes, policy: Policy, last: int) -> Backtest:
    """A backtest of stored changes, newest first, without its predictions. It is made to run in another process."""
    changes = msgspec.json.Decoder(Change).decode_lines(records)[::-1]
    return msgspec.structs.replace(backtest(under_latest_logins(changes), policy=policy, last=last), predictions=[])


class _SimulatedLoad:
    """The load that Usher's own pings would have made. A request stays open until its change is merged."""

    def __init__(self) -> None:
        self._pings: Counter[str] = Counter()
        self._open: Counter[str] = Counter()
        self._expiries: list[tuple[datetime, bool, str]] = []

    def load_at(self, at: datetime) -> Load:
        while self._expiries and self._expiries[0][0] < at:
            _, is_request, person = heappop(self._expiries)
            counts = self._open if is_request else self._pings
            counts[person] -= 1
            if not counts[person]:
                del counts[person]
        return Load(self._pings, self._open)

    def add(self, chosen: list[Candidate], at: datetime, until: datetime) -> None:
        for person in (each.person.lower() for each in chosen):
            self._pings[person] += 1
            self._open[person] += 1
            heappush(self._expiries, (at + LOAD_WINDOW, False, person))
            heappush(self._expiries, (min(until, at + LOAD_WINDOW), True, person))


def _first_hit(ranking: list[str], reviewers: list[str]) -> int:
    return next((place for place, person in enumerate(ranking, 1) if person in reviewers), 0)


def _sample(change: Change, choice: Choice, reviewers: list[str]) -> Sample:
    suggested = [Suggested(*each, choice.reason(each.person).render()) for each in choice.reviewers]
    return Sample(change.number, change.title, suggested, reviewers, choice.is_weak)
