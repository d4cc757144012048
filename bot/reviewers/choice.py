"""Whom to ask: as few people as the evidence needs, and not always the same ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import msgspec
import numpy as np

from bot.ranking.experience import REVIEWED, Experience
from bot.ranking.model import Candidate
from bot.ranking.proposal import Proposal

LOAD_WINDOW = timedelta(days=30)
WORTH_A_PING = 0.145  # the chance of reviewing that earns a place after the first
NEARLY_AS_GOOD = 0.5  # load never makes someone yield to a person whose chance is below this part of theirs
_WEAK = 0.5
_LONG_SHOT = 0.05
_THIN_HISTORY = 50  # changes
_FEW_PINGS = 4  # added to both sides of a comparison, so that a quiet month proves nothing
_USUAL_REQUESTS = 3
_BUSIEST_WINDOW = 3000  # changes


class Load(msgspec.Struct):
    pings: Mapping[str, float] = {}  # times named in the last LOAD_WINDOW, for everyone
    open_requests: Mapping[str, int] = {}
    reviews: Mapping[str, float] = {}  # from `recent_reviews`; without it, a fair share of pings is an equal one


def recent_reviews(experience: Experience, at: datetime) -> Counter[str]:
    """How many changes each person reviewed in the LOAD_WINDOW before a moment."""
    first = max(0, len(experience) - _BUSIEST_WINDOW)
    rows = first + np.flatnonzero(experience.merged.values[first:] > at.timestamp() - LOAD_WINDOW.total_seconds())
    _, people, roles = experience.parts(rows)
    return experience.tally(people[roles == REVIEWED])


def eligible(
    experience: Experience, proposal: Proposal, candidates: Iterable[Candidate], inactive_days: float = 120
) -> list[Candidate]:
    """Drops the inactive, and long shots who have never reviewed. An owner whom the history has never seen stays
    while it is too thin to tell."""
    thin = len(experience) < _THIN_HISTORY or not experience.has_reviews

    def is_eligible(person: str, probability: float) -> bool:
        is_owner = bool(proposal.owned_by(person))
        if not experience.is_active(person, inactive_days):
            return thin and is_owner and not experience.last_active(person)
        return (
            probability >= _LONG_SHOT or is_owner or not experience.has_reviews or bool(experience.review_count(person))
        )

    return [candidate for candidate in candidates if is_eligible(*candidate)]


def choose(
    candidates: Sequence[Candidate], *, limit: int = 3, asked: Collection[str] = (), load: Load | None = None
) -> list[Candidate]:
    """Someone is always named unless others have been `asked`. Each further name must be worth its ping."""
    taken = {person.lower() for person in asked}
    free = [candidate for candidate in candidates if candidate.person.lower() not in taken]
    free.sort(key=lambda candidate: -candidate.probability)
    # Adding to people whom a human picked takes a stronger case.
    bar = WORTH_A_PING * (2 if taken else 1)
    wanted = min(limit - len(taken), max(sum(each.probability >= bar for each in free), 0 if taken else 1))
    if wanted <= 0 or not free:
        return []
    if load:
        contenders = [each for each in free if each.probability >= NEARLY_AS_GOOD * free[wanted - 1].probability]
        free = _idler_first(contenders, load) if len(contenders) > wanted else free
    return sorted(free[:wanted], key=lambda candidate: -candidate.probability)


def is_weak(chosen: Iterable[Candidate]) -> bool:
    """Whether, between them, they are expected to give well under one review."""
    return sum(candidate.probability for candidate in chosen) < _WEAK


def _idler_first(candidates: list[Candidate], load: Load) -> list[Candidate]:
    pings, requests = _lowered(load.pings), _lowered(load.open_requests)
    reviews = _lowered(load.reviews) or dict.fromkeys([*pings, *(each.person.lower() for each in candidates)], 1)
    pings_per_review = sum(pings.values()) / (sum(reviews.values()) or 1)

    def burden(candidate: Candidate) -> float:
        person = candidate.person.lower()
        fair = pings_per_review * reviews.get(person, 0)
        overasked = max(1, (pings.get(person, 0) + _FEW_PINGS) / (fair + _FEW_PINGS))
        queue = 1 + 0.1 * max(0, requests.get(person, 0) - _USUAL_REQUESTS)
        return overasked * queue

    burdens = {candidate: burden(candidate) for candidate in candidates}
    lightest = min(burdens.values())
    return sorted(candidates, key=lambda each: -each.probability * max(NEARLY_AS_GOOD, lightest / burdens[each]))


def _lowered(counts: Mapping[str, float]) -> dict[str, float]:
    return {person.lower(): count for person, count in counts.items()}
