"""Scores the suggestions that Usher would have made through a history, beside those of simpler methods."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from heapq import heappop, heappush
from typing import NamedTuple

import msgspec

from bot.config.policy import Policy
from bot.evaluation.baselines import file_authors, most_counted
from bot.evaluation.findings import Findings, Origin, findings_of
from bot.evaluation.openings import Opening, each_opening
from bot.evaluation.scores import (
    AT_ONCE,
    METHODS,
    ONE_BY_ONE,
    Band,
    Period,
    PersonLoad,
    Pings,
    PlannedAsk,
    Score,
    Trial,
    calibration,
    loads,
    over_time,
    pinged,
    pings,
    score,
)
from bot.evaluation.sole_reviewers import SoleReviewer, sole_reviewers
from bot.history.change import Change
from bot.history.people import with_people_settled
from bot.ranking.experience import Experience, reviewers_of
from bot.ranking.network import Weights
from bot.records.asks import LOAD_WINDOW
from bot.reviewers.load import Load
from bot.reviewers.pick import Choice, pick
from bot.reviewers.shortlist import Owners, Shortlist, shortlist

DEFAULT_POLICY = Policy()
_SAMPLES = 12
RANKED_FOR_SAMPLES = 4 * _SAMPLES  # the latest changes, among which the samples are found
_TERMS = {
    "Top-k": "how often a real reviewer was among the first k names of the ranking, before the config and load.",
    "MRR": "the mean of 1 / the place of the first real reviewer.",
    "Busiest reviewer": "naming whoever reviewed most in the last 30 days.",
    "Recent authors": "naming whoever last changed the same files.",
    "In turn": "Usher's plan: the best at once, and the next after a silence.",
    "Three at once": "up to three names at the opening, however busy they are.",
    "Planned": "people who would be asked if nobody answered.",
    "Hit": "how often one of those planned did review.",
}
_TIMED_TERMS = {
    "Pings": "people asked before the first review. That came without Usher, so this shows pings saved, not time.",
    "Uncovered": "the share of the wait in which no real reviewer had been asked.",
}
_UNTIMED_TERMS = {"Pings": "people asked at once. This history has no review times, so later asks cannot be counted."}


class Suggested(msgspec.Struct):
    person: str
    probability: float
    reason: str
    after_hours: float


class Sample(msgspec.Struct):
    number: int
    title: str
    suggested: list[Suggested]
    reviewers: list[str]  # with whoever merged it
    only_merged: list[str]  # those of them who gave no review
    weak: bool


class Prediction(NamedTuple):
    number: int
    ranking: list[str]  # the model's first ten
    asks: list[PlannedAsk]


class Backtest(msgspec.Struct):
    findings: Findings
    changes: int
    scored: int
    has_reviews: bool
    # Keyed by method. If no change was scored, this and every other field that needs a scored change is empty.
    scores: dict[str, Score]
    posted: Pings | None  # under the config
    at_once: Pings | None  # under `patience_hours: 0`, without spreading the load
    calibration: list[Band]
    periods: list[Period]
    loads: list[PersonLoad]
    sole_reviewers: list[SoleReviewer]
    samples: list[Sample]  # the latest changes, not picked for their outcome
    predictions: list[Prediction]
    lacked: str = "owner files, opt-outs, absences, open requests and who had access"

    @property
    def terms(self) -> dict[str, str]:
        """The meaning of each term in the backtest's tables."""
        has_times = self.posted and self.posted.uncovered is not None
        return _TERMS | (_TIMED_TERMS if has_times else _UNTIMED_TERMS)


def backtest(
    changes: Sequence[Change],
    *,
    policy: Policy = DEFAULT_POLICY,
    origin: Origin | None = None,
    last: int | None = None,
    weights: Weights | None = None,
    watch: Callable[[Iterator[Opening], int], Iterator[Opening]] | None = None,
) -> Backtest:
    """Ranks reviewers for each change as it was opened, and scores all but the first tenth, which is a warm-up.

    `last` limits the ranking to that many of the latest changes. `watch` wraps the steps, to show progress.
    """
    skip = max(0, len(changes) - last) if last else 0
    past = _PastPings()
    at_once = policy.all_at_once()
    trials: list[Trial] = []
    predictions: list[Prediction] = []
    is_by_authorship = False
    samples: deque[Sample] = deque(maxlen=_SAMPLES)
    steps = each_opening(changes, skip)
    if watch:
        steps = watch(steps, len(changes) - skip)
    for place, (change, proposal, experience) in enumerate(steps, skip):
        found = shortlist(experience, proposal, policy, Owners(policy.paths(proposal.files)), weights)
        choice = pick(found, {}, load=past.load_at(proposal.at))
        prediction = Prediction(change.number, [each.person for each in found.ranked[:10]], _asks(choice))
        predictions.append(prediction)
        past.add(pinged(prediction.asks, change.hours_to_first_review), proposal.at, change.merged_at)
        # Use the experience's spelling of each name, so that a difference in letter case is not taken for a miss.
        reviewers = list(map(experience.spelling, reviewers_of(change)))
        if reviewers and place >= len(changes) // 10:
            trials.append(_trial((change, proposal, experience), found, prediction, reviewers, at_once))
        if place >= len(changes) - RANKED_FOR_SAMPLES:
            is_by_authorship = _goes_by_authorship(experience, reviewers)
            if reviewers or (change.author and is_by_authorship):
                samples.appendleft(_sample(change, choice, reviewers))
    return Backtest(
        findings=findings_of(changes, len(predictions), trials, origin or Origin(), is_by_authorship=is_by_authorship),
        changes=len(changes),
        scored=len(trials),
        has_reviews=any(map(reviewers_of, changes)),
        scores={method: score(trials, method) for method in METHODS if trials},
        posted=pings(trials, ONE_BY_ONE) if trials else None,
        at_once=pings(trials, AT_ONCE) if trials else None,
        calibration=calibration(trials),
        periods=over_time(trials),
        loads=loads(trials),
        sole_reviewers=sole_reviewers(changes),
        samples=list(samples),
        predictions=predictions,
    )


def backtest_records(records: bytes, policy: Policy, last: int, origin: Origin) -> Backtest:
    """Backtests stored changes, and leaves the predictions out of the result. It is made to run in another process.

    `records` holds the changes as JSON Lines, newest first.
    """
    changes = msgspec.json.Decoder(Change).decode_lines(records)[::-1]
    return msgspec.structs.replace(
        backtest(with_people_settled(changes), policy=policy, last=last, origin=origin), predictions=[]
    )


class _PastPings:
    """The load that Usher's own pings would have put on each person.

    Like every other fact in a backtest, a change's pings are known only once the change is merged.
    """

    def __init__(self) -> None:
        self._pings: Counter[str] = Counter()
        self._steps: list[tuple[datetime, int, str]] = []

    def load_at(self, at: datetime) -> Load:
        while self._steps and self._steps[0][0] < at:
            _, step, person = heappop(self._steps)
            self._pings[person] += step
            if not self._pings[person]:
                del self._pings[person]
        return Load(self._pings)

    def add(self, asks: list[PlannedAsk], opened_at: datetime, merged_at: datetime) -> None:
        for ask in asks:
            if merged_at < (expiry := opened_at + timedelta(hours=ask.after_hours) + LOAD_WINDOW):
                heappush(self._steps, (merged_at, 1, ask.person.lower()))
                heappush(self._steps, (expiry, -1, ask.person.lower()))


def _trial(opening: Opening, found: Shortlist, prediction: Prediction, reviewers: list[str], at_once: Policy) -> Trial:
    """Compares Usher's prediction, and the simpler methods' rankings, with a change's real reviewers."""
    change, proposal, experience = opening
    busiest_reviewers = most_counted(found.recent_reviews, proposal)
    recent_authors = most_counted(file_authors(experience, proposal), proposal)
    places = [_first_hit(names, reviewers) for names in (prediction.ranking, busiest_reviewers, recent_authors)]
    plans = prediction.asks, _asks(pick(replace(found, policy=at_once), {}))
    gave_a_review = [experience.spelling(person) for person in change.reviewers_besides_the_merger]
    return Trial(proposal.at, reviewers, places, plans, change.hours_to_first_review, gave_a_review)


def _goes_by_authorship(experience: Experience, reviewers: list[str]) -> bool:
    """Whether suggestions go by authorship. While the experience is empty, the change's own reviewers decide."""
    is_reviewed_from_the_start = bool(reviewers) and not len(experience)
    return not (experience.has_reviews or is_reviewed_from_the_start)


def _asks(choice: Choice) -> list[PlannedAsk]:
    return [PlannedAsk(each.person, each.probability, choice.hours_until(each)) for each in choice.plan]


def _first_hit(ranking: list[str], reviewers: list[str]) -> int:
    return next((place for place, person in enumerate(ranking, 1) if person in reviewers), 0)


def _sample(change: Change, choice: Choice, reviewers: list[str]) -> Sample:
    suggested = [Suggested(name, chance, choice.reason(name).render(), hours) for name, chance, hours in _asks(choice)]
    gave_a_review = {person.lower() for person in change.reviewers_besides_the_merger}
    only_merged = [person for person in reviewers if person.lower() not in gave_a_review]
    return Sample(change.number, change.title, suggested, reviewers, only_merged, choice.is_weak)
