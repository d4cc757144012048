"""Whom to ask: as few people as the evidence needs, and not always the same ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import timedelta

import msgspec

from bot.ranking.experience import Experience
from bot.ranking.model import Candidate
from bot.ranking.proposal import Proposal

LOAD_WINDOW = timedelta(days=30)
WORTH_A_PING = 0.15
_THIN_HISTORY = 50


class Load(msgspec.Struct):
    pings: Mapping[str, float] = {}  # times named in the last LOAD_WINDOW
    open_requests: Mapping[str, int] = {}


def eligible(
    experience: Experience, proposal: Proposal, candidates: Iterable[Candidate], inactive_days: float = 120
) -> list[Candidate]:
    """Drops the inactive. An owner whom the history has never seen stays while it is too thin to tell."""
    thin = len(experience) < _THIN_HISTORY or not experience.has_reviews
    return [
        candidate
        for candidate in candidates
        if experience.is_active(candidate.person, inactive_days)
        or (thin and proposal.owned_by(candidate.person) and not experience.last_active(candidate.person))
    ]


def choose(
    candidates: Sequence[Candidate], *, limit: int = 3, asked: Collection[str] = (), load: Load | None = None
) -> list[Candidate]:
    taken = {person.lower() for person in asked}
    free = [candidate for candidate in candidates if candidate.person.lower() not in taken]
    free = free[: max(0, limit - len(taken))]
    return [each for place, each in enumerate(free, len(taken)) if not place or each.probability >= WORTH_A_PING]


def is_weak(chosen: Iterable[Candidate]) -> bool:
    return sum(candidate.probability for candidate in chosen) < 0.4
