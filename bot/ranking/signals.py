"""What the network sees of a proposal: its candidates, the past changes most like it, and the setting.

The constants that shift and scale each signal only bring it near -1 to 1. Any change here needs `usher train`.
"""

from math import log, log1p
from typing import NamedTuple

import numpy as np

from bot.ranking import keys
from bot.ranking.experience import AUTHORED, CHANGES, DAY, LAST_CHANGE, LAST_REVIEW, REVIEWED, REVIEWS, Experience
from bot.ranking.index import Array
from bot.ranking.neighbours import LATEST, Neighbours, find_neighbours
from bot.ranking.proposal import Proposal

MOST_CANDIDATES = 24
MOST_PRECEDENTS = 96
_ALWAYS_PRECEDENTS = 12  # the latest changes
_HALF_LIVES = np.array([[2], [10], [60], [400]], np.float32)  # days
_CREDIT = np.array([1, 1, 0.3], np.float32)  # by role; a comment or a cc is a hand-set part of a review
_PRESENCE = np.array([1, 0.3, 0.3])
# How each channel, in the order of keys.CHANNELS, adds to a first guess at likeness, to paths, and to words.
_LIKENESS = np.array([0.4, 0.3, 0.1, 0.2, 0.6, 0.15, 0.5, 0.3, 0, 0], np.float32)
_PATHS_AND_WORDS = np.array([[1, 1, 1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1, 1, 0, 0, 0]], np.float32)
_ANY, _ALIKE, _PATHS, _WORDS, _TREE, _FILE, _AUTHOR, _REVIEWER, _STANDING = _LENSES = range(9)
_PLAIN_LENSES = [keys.TREE, keys.FILE, keys.AUTHOR, keys.REVIEWER, keys.STANDING]
_FRESH_CHANNELS = [keys.FILE, keys.FOLDER, keys.TITLE_WORD, keys.AUTHOR]


class Signals(NamedTuple):
    """The first row of `candidates` and of `precedents` is all ones, so padding with zeros masks itself."""

    candidates: Array  # signal, candidate
    precedents: Array  # signal, precedent
    parts: Array  # reviewed or wrote, precedent, candidate
    setting: Array  # signal, 1


class Evidence(NamedTuple):
    people: Array  # the candidates' places in the experience
    signals: Signals
    usual_reviewers: float  # of one change, lately
    path_reviews: float  # roughly how many recent reviews of these files and folders there are


def gather(experience: Experience, proposal: Proposal) -> Evidence | None:
    """None when the history knows nobody but the author."""
    if not len(experience):
        return None
    near = find_neighbours(experience, proposal)
    at, author = proposal.at.timestamp(), experience.place(proposal.author)
    ages = _days(at, experience.merged.values[near.rows])
    likeness = _LIKENESS @ near.overlap
    # A lens weighs past changes by one kind of likeness; each is taken at every half-life.
    lenses = np.empty((len(_LENSES), len(ages)), np.float32)
    lenses[_ANY] = near.rows >= len(experience) - LATEST
    lenses[_ALIKE] = likeness * likeness * likeness
    lenses[_PATHS : _WORDS + 1] = _PATHS_AND_WORDS @ near.share
    lenses[_TREE:] = near.overlap[_PLAIN_LENSES]
    fading = np.exp2(np.maximum(-ages / _HALF_LIVES, -30))
    views = fading[:, None] * lenses
    totals = fading @ lenses.T

    change, person, role = experience.parts(near.rows)
    others = person != (-1 if author is None else author)
    reviewers = np.bincount(change, role == REVIEWED, len(ages)).astype(np.float32)
    change, person, role = change[others], person[others], role[others]
    people = _shortlist(experience, at, views, totals, change, person, role)
    if not len(people):
        return None
    slots = np.full(len(experience.names), len(people))
    slots[people] = np.arange(len(people))
    parts = np.zeros((2, len(ages), len(people) + 1), np.float32)
    parts[role & AUTHORED, change, slots[person]] = _CREDIT[role]
    # A change that only this author reviewed says nothing of who reviews when they cannot.
    telling = np.zeros(len(ages), np.float32)
    telling[change[role == REVIEWED]] = 1

    masses = views @ telling
    reviewed = views.reshape(-1, len(ages)) @ parts[REVIEWED] / (masses.reshape(-1, 1) + 0.1)
    wrote = views[1::2].reshape(-1, len(ages)) @ parts[AUTHORED] / (totals[1::2].reshape(-1, 1) + 0.1)
    shares = np.concatenate([reviewed, wrote])[:, :-1]
    careers = experience.careers(people).T
    candidates = np.concatenate(
        [
            np.ones((1, len(people)), np.float32),
            6 * np.sqrt(shares) - 0.8,
            np.log1p(careers[: CHANGES + 1], dtype=np.float32) / 2 - 1.5,
            np.log1p(np.minimum(_days(at, careers[LAST_REVIEW:]), 3000)) / 2 - 2,
        ]
    )
    chosen, precedents = _precedents(experience, proposal, near, ages, likeness, reviewers, telling)
    usual = float(reviewers[-100:].sum() + 1) / (np.count_nonzero(reviewers[-100:]) + 1)
    signals = Signals(
        candidates, precedents, parts.take(chosen, 1)[..., :-1], _setting(experience, proposal, masses, usual)
    )
    path_reviews = (near.overlap[keys.FILE] + near.overlap[keys.FOLDER]) * fading[-1] @ telling
    return Evidence(people, signals, usual, float(path_reviews))


def _shortlist(
    experience: Experience, at: float, views: Array, totals: Array, change: Array, person: Array, role: Array
) -> Array:
    """Those who loom largest through any lens, less so if they have gone quiet or have never reviewed."""
    weights = (1 / (totals[2:].ravel() + 0.05)) @ views[2:].reshape(-1, views.shape[-1])
    presence = np.bincount(person, weights[change] * _PRESENCE[role])
    people = presence.nonzero()[0]
    careers = experience.careers(people).T
    quiet = _days(at, np.maximum(careers[LAST_REVIEW], careers[LAST_CHANGE]))
    promise = presence[people] / (1 + quiet / 60) * np.where(careers[REVIEWS] > 0, 1, 0.3)
    return people[np.argsort(-promise, kind="stable")[:MOST_CANDIDATES]]


def _precedents(
    experience: Experience,
    proposal: Proposal,
    near: Neighbours,
    ages: Array,
    likeness: Array,
    reviewers: Array,
    telling: Array,
) -> tuple[Array, Array]:
    """The neighbours that the network weighs one by one, and their signals."""
    interest = (likeness + 0.1 * near.overlap[keys.REVIEWER] + 0.03) / np.sqrt(1 + ages / 10)
    interest[-_ALWAYS_PRECEDENTS:] += 100
    chosen = np.argpartition(-interest, min(MOST_PRECEDENTS, len(ages)) - 1)[:MOST_PRECEDENTS]
    rows = near.rows[chosen]
    breadths = experience.breadths.values[rows] + np.float32(1)
    # Part of a day is added so that nothing is learned from the minutes between merges: in histories
    # made from git logs, those reveal who was merging at the time, which no live server knows.
    since = [ages[chosen] + 0.5, _days(proposal.at.timestamp(), experience.opened.values[rows]) + 0.5]
    sizes = np.log(np.array([*since, len(experience) - rows, reviewers[chosen] + 1, breadths], np.float32))
    signals = np.concatenate(
        [
            np.ones((1, len(rows)), np.float32),
            np.sqrt(near.overlap.take(chosen, 1)),
            np.sqrt(near.share[: keys.TITLE_WORD + 1].take(chosen, 1)),
            np.sqrt(np.sqrt(near.freshness.take(chosen, 1)[_FRESH_CHANNELS])),
            sizes / 3,
            [np.abs(sizes[-1] - log1p(len(proposal.files))) / 2, likeness[chosen] / (likeness.max() + 1e-6)],
            [telling[chosen]],
        ]
    )
    signals[1:] -= 0.3
    return chosen, signals


def _setting(experience: Experience, proposal: Proposal, masses: Array, usual_reviewers: float) -> Array:
    slow = masses[-1].tolist()
    signals = [
        1,
        *(log(slow[lens] + 0.1) / 1.5 for lens in (_ALIKE, _FILE, _AUTHOR)),
        log(masses[1, _ANY] + 0.1) / 1.5 - 2,
        log(min(len(experience), 1000)) - 6,
        log1p(len(proposal.files)) - 1.5,
        4 * log(usual_reviewers) - 1,
        log1p(experience.review_count(proposal.author or "")) / 2.5 - 1,
    ]
    return np.array(signals, np.float32)[:, None]


def _days(at: float, times: Array) -> Array:
    days: Array = (np.maximum(at - times, 0) / DAY).astype(np.float32)
    return days
