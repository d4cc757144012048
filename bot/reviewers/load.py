"""Spreading the work: who has been asked more than their share lately."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

import numpy as np

from bot.ranking.experience import REVIEWED, Experience
from bot.records.asks import BURST_WINDOW, LOAD_WINDOW, Ask, Workload

# This is the lowest factor that steady load puts on a person's chance. Only a burst of new requests goes below it.
_NEARLY_AS_GOOD = 0.5
_TOLERATED = 2  # times a fair share of pings
# This is added to both actual and fair pings before they are compared, so that a quiet month proves nothing.
_FEW_PINGS = 4
_USUAL_REQUESTS = 3
_BUSIEST_WINDOW = 3000  # changes


class Load(NamedTuple):
    """How much each person has been asked lately. Every mapping is keyed by name in lower case."""

    pings: Mapping[str, int]  # times suggested in the last LOAD_WINDOW
    open_requests: Mapping[str, int] = {}
    new_requests: Mapping[str, int] = {}  # the open requests from the last BURST_WINDOW
    latest_asks: Mapping[str, tuple[int, float]] = {}  # how many in the last BURST_WINDOW, and the time of the last


def workloads_of(asks: Iterable[Ask], now: datetime) -> list[Workload]:
    """Sums up each person's recent asks. `asks` must hold only asks for a review."""
    found: dict[int, Workload] = {}
    for ask in (each for each in asks if each.asked_at >= now - LOAD_WINDOW):
        own = found.setdefault(ask.person_id, Workload(ask.person_id, ask.login, 0, 0, 0, 0, ask.asked_at))
        is_new = ask.asked_at >= now - BURST_WINDOW
        own.suggested += ask.kind == "suggested"
        own.waiting += ask.state == "waiting"
        own.newly_waiting += ask.state == "waiting" and is_new
        own.newly_asked += is_new
        own.last_asked_at = max(own.last_asked_at, ask.asked_at)
    return list(found.values())


def load_of(workloads: Iterable[Workload], names: Mapping[int, str]) -> Load:
    """The workloads keyed by name. `names` gives what the history calls each account."""
    named = {names.get(each.person_id, each.login).lower(): each for each in workloads}
    return Load(
        {name: each.suggested for name, each in named.items()},
        {name: each.waiting for name, each in named.items()},
        {name: each.newly_waiting for name, each in named.items()},
        {name: (each.newly_asked, each.last_asked_at.timestamp()) for name, each in named.items()},
    )


def recent_reviews(experience: Experience, at: datetime) -> Counter[str]:
    """How many changes each person reviewed in the LOAD_WINDOW before a moment."""
    first = max(0, len(experience) - _BUSIEST_WINDOW)
    rows = first + np.flatnonzero(experience.merged.values[first:] > at.timestamp() - LOAD_WINDOW.total_seconds())
    _, people, roles = experience.parts(rows)
    return experience.tally(people[roles == REVIEWED])


def discounts(people: list[str], load: Load, reviews: Mapping[str, int]) -> list[float]:
    """For each person, a factor of at most 1 on their chance. A fair share of pings is one's share of the `reviews`."""
    names, reviews = [person.lower() for person in people], {name.lower(): count for name, count in reviews.items()}
    shares = reviews or dict.fromkeys([*load.pings, *names], 1)
    pings_per_share = sum(load.pings.values()) / sum(shares.values())

    def burden(name: str) -> float:
        fair = pings_per_share * shares.get(name, 0)
        overasked = (load.pings.get(name, 0) + _FEW_PINGS) / (fair + _FEW_PINGS)
        overasked = max(1, overasked / _TOLERATED)
        return overasked * (1 + 0.1 * max(0, load.open_requests.get(name, 0) - _USUAL_REQUESTS))

    def excess(name: str) -> float:
        """How many more new requests wait for this person than they usually get through."""
        usual = _USUAL_REQUESTS + reviews.get(name, 0) * (BURST_WINDOW / LOAD_WINDOW)
        return max(0, load.new_requests.get(name, 0) - usual)

    burdens, excesses = list(map(burden, names)), list(map(excess, names))
    lightest, least = min(burdens), min(excesses)
    return [max(_NEARLY_AS_GOOD, lightest / b) * 0.5 ** (e - least) for b, e in zip(burdens, excesses, strict=True)]
