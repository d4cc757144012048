"""Spreading the work: who has been asked more than their share lately."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from bot.ranking.experience import REVIEWED, Experience
from bot.ranking.model import Candidate
from bot.records.asks import Workload

LOAD_WINDOW = timedelta(days=30)
NEARLY_AS_GOOD = 0.5  # load never makes someone yield to a person whose chance is below this part of theirs
_FEW_PINGS = 4  # added to both sides of a comparison, so that a quiet month proves nothing
_USUAL_REQUESTS = 3
_BUSIEST_WINDOW = 3000  # changes


class Load(NamedTuple):
    """By name in lower case."""

    pings: Mapping[str, int]  # times suggested in the last LOAD_WINDOW
    open_requests: Mapping[str, int]


def load_of(workloads: Iterable[Workload], names: Mapping[int, str]) -> Load:
    """`names` gives what the history calls each account."""
    named = {names.get(each.person_id, each.login).lower(): each for each in workloads}
    return Load(
        {name: each.suggested for name, each in named.items()}, {name: each.waiting for name, each in named.items()}
    )


def recent_reviews(experience: Experience, at: datetime) -> Counter[str]:
    """How many changes each person reviewed in the LOAD_WINDOW before a moment."""
    first = max(0, len(experience) - _BUSIEST_WINDOW)
    rows = first + np.flatnonzero(experience.merged.values[first:] > at.timestamp() - LOAD_WINDOW.total_seconds())
    _, people, roles = experience.parts(rows)
    return experience.tally(people[roles == REVIEWED])


def least_loaded_first(candidates: list[Candidate], load: Load, reviews: Mapping[str, int]) -> list[Candidate]:
    """By chance, discounted for load. A fair share of pings is one's share of the `reviews`, or else an equal one."""
    names = [each.person.lower() for each in candidates]
    reviews = {name.lower(): count for name, count in reviews.items()} or dict.fromkeys([*load.pings, *names], 1)
    pings_per_review = sum(load.pings.values()) / (sum(reviews.values()) or 1)

    def burden(name: str) -> float:
        fair = pings_per_review * reviews.get(name, 0)
        overasked = max(1, (load.pings.get(name, 0) + _FEW_PINGS) / (fair + _FEW_PINGS))
        return overasked * (1 + 0.1 * max(0, load.open_requests.get(name, 0) - _USUAL_REQUESTS))

    burdens = dict(zip(candidates, map(burden, names), strict=True))
    lightest = min(burdens.values())
    return sorted(candidates, key=lambda each: -each.probability * max(NEARLY_AS_GOOD, lightest / burdens[each]))
