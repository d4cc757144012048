"""What the network sees of a proposal: its candidates, the past changes most like it, and the context.

The constants that shift and scale each signal only bring it near -1 to 1. Any change here needs `usher train`.
"""

from math import log, log1p
from typing import NamedTuple

import numpy as np

from bot.ranking import keys
from bot.ranking.experience import AUTHORED, CHANGES, DAY, LAST_CHANGE, LAST_REVIEW, REVIEWED, REVIEWS, Experience
from bot.ranking.index import Array
from bot.ranking.neighbours import RECENT_CHANGES, Neighbours, find_neighbours
from bot.ranking.proposal import Proposal

MOST_CANDIDATES = 24
MOST_PRECEDENTS = 96
_RECENT_PRECEDENTS = 12  # the latest changes
_HALF_LIVES = np.array([[2], [10], [60], [400]], np.float32)  # days
_CREDIT = np.array([1, 1, 0.3], np.float32)  # by role; a comment or a cc is a hand-set part of a review
_ACTIVITY_WEIGHTS = np.array([1, 0.3, 0.3])
# How each channel, in the order of keys.CHANNELS, adds to a rough similarity, to paths, and to words.
_SIMILARITY_WEIGHTS = np.array([0.4, 0.3, 0.1, 0.2, 0.6, 0.15, 0.5, 0.3, 0, 0], np.float32)
_PATHS_AND_WORDS = np.array([[1, 1, 1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1, 1, 0, 0, 0]], np.float32)
_ANY, _SIMILAR, _PATHS, _WORDS, _TREE, _FILE, _AUTHOR, _REVIEWER, _SENIORITY = _MEASURES = range(9)
_OVERLAP_CHANNELS = [keys.TREE, keys.FILE, keys.AUTHOR, keys.REVIEWER, keys.SENIORITY]
_FRESH_CHANNELS = [keys.FILE, keys.FOLDER, keys.TITLE_WORD, keys.AUTHOR]


class Signals(NamedTuple):
    """The network's input. Row 0 of `candidates` and of `precedents` is all ones, so it also masks zero padding."""

    candidates: Array  # signal, candidate
    precedents: Array  # signal, precedent
    parts: Array  # reviewed or wrote, precedent, candidate
    setting: Array  # signal, 1


class Evidence(NamedTuple):
    people: Array  # the candidates' indexes in `Experience.names`
    signals: Signals
    usual_reviewers: float  # the mean number of reviewers of a recent change
    path_reviews: float  # roughly how many recent reviews of these files and folders there are


def gather(experience: Experience, proposal: Proposal) -> Evidence | None:
    """The candidates for a proposal and their signals. None if the history has nobody but the author."""
    if not len(experience):
        return None
    near = find_neighbours(experience, proposal)
    at, author = proposal.at.timestamp(), experience.place(proposal.author)
    ages = _days(at, experience.merged.values[near.rows])
    similarity = _SIMILARITY_WEIGHTS @ near.overlap
    # Each measure weights past changes by one kind of similarity, and is decayed at every half-life.
    measures = np.empty((len(_MEASURES), len(ages)), np.float32)
    measures[_ANY] = near.rows >= len(experience) - RECENT_CHANGES
    measures[_SIMILAR] = similarity * similarity * similarity
    measures[_PATHS : _WORDS + 1] = _PATHS_AND_WORDS @ near.share
    measures[_TREE:] = near.overlap[_OVERLAP_CHANNELS]
    decay = np.exp2(np.maximum(-ages / _HALF_LIVES, -30))
    decayed = decay[:, None] * measures
    totals = decay @ measures.T

    change, person, role = experience.parts(near.rows)
    others = person != (-1 if author is None else author)
    reviewers = np.bincount(change, role == REVIEWED, len(ages)).astype(np.float32)
    change, person, role = change[others], person[others], role[others]
    people = _shortlist(experience, at, decayed, totals, change, person, role)
    if not len(people):
        return None
    slots = np.full(len(experience.names), len(people))
    slots[people] = np.arange(len(people))
    parts = np.zeros((2, len(ages), len(people) + 1), np.float32)
    parts[role & AUTHORED, change, slots[person]] = _CREDIT[role]
    # A change that only this proposal's author reviewed says nothing about who else would review.
    has_other_reviewer = np.zeros(len(ages), np.float32)
    has_other_reviewer[change[role == REVIEWED]] = 1

    review_sums = decayed @ has_other_reviewer
    reviewed = decayed.reshape(-1, len(ages)) @ parts[REVIEWED] / (review_sums.reshape(-1, 1) + 0.1)
    wrote = decayed[1::2].reshape(-1, len(ages)) @ parts[AUTHORED] / (totals[1::2].reshape(-1, 1) + 0.1)
    shares = np.concatenate([reviewed, wrote])[:, :-1]
    stats = experience.stats(people).T
    candidates = np.concatenate(
        [
            np.ones((1, len(people)), np.float32),
            6 * np.sqrt(shares) - 0.8,
            np.log1p(stats[: CHANGES + 1], dtype=np.float32) / 2 - 1.5,
            np.log1p(np.minimum(_days(at, stats[LAST_REVIEW:]), 3000)) / 2 - 2,
        ]
    )
    chosen, precedents = _precedents(experience, proposal, near, ages, similarity, reviewers, has_other_reviewer)
    usual = float(reviewers[-100:].sum() + 1) / (np.count_nonzero(reviewers[-100:]) + 1)
    signals = Signals(
        candidates, precedents, parts.take(chosen, 1)[..., :-1], _context(experience, proposal, review_sums, usual)
    )
    path_reviews = (near.overlap[keys.FILE] + near.overlap[keys.FOLDER]) * decay[-1] @ has_other_reviewer
    return Evidence(people, signals, usual, float(path_reviews))


def _shortlist(
    experience: Experience, at: float, decayed: Array, totals: Array, change: Array, person: Array, role: Array
) -> Array:
    """The top candidates by weighted past activity, discounted if they are inactive or have never reviewed."""
    weights = (1 / (totals[2:].ravel() + 0.05)) @ decayed[2:].reshape(-1, decayed.shape[-1])
    activity = np.bincount(person, weights[change] * _ACTIVITY_WEIGHTS[role])
    people = activity.nonzero()[0]
    stats = experience.stats(people).T
    idle_days = _days(at, np.maximum(stats[LAST_REVIEW], stats[LAST_CHANGE]))
    scores = activity[people] / (1 + idle_days / 60) * np.where(stats[REVIEWS] > 0, 1, 0.3)
    return people[np.argsort(-scores, kind="stable")[:MOST_CANDIDATES]]


def _precedents(
    experience: Experience,
    proposal: Proposal,
    near: Neighbours,
    ages: Array,
    similarity: Array,
    reviewers: Array,
    has_other_reviewer: Array,
) -> tuple[Array, Array]:
    """The neighbours that the network weighs one by one, and their signals."""
    relevance = (similarity + 0.1 * near.overlap[keys.REVIEWER] + 0.03) / np.sqrt(1 + ages / 10)
    relevance[-_RECENT_PRECEDENTS:] += 100
    chosen = np.argpartition(-relevance, min(MOST_PRECEDENTS, len(ages)) - 1)[:MOST_PRECEDENTS]
    rows = near.rows[chosen]
    file_counts = experience.file_counts.values[rows] + np.float32(1)
    # Part of a day is added so that nothing is learned from the minutes between merges: in histories
    # made from git logs, those reveal who was merging at the time, which no live server knows.
    since = [ages[chosen] + 0.5, _days(proposal.at.timestamp(), experience.opened.values[rows]) + 0.5]
    sizes = np.log(np.array([*since, len(experience) - rows, reviewers[chosen] + 1, file_counts], np.float32))
    signals = np.concatenate(
        [
            np.ones((1, len(rows)), np.float32),
            np.sqrt(near.overlap.take(chosen, 1)),
            np.sqrt(near.share[: keys.TITLE_WORD + 1].take(chosen, 1)),
            np.sqrt(np.sqrt(near.freshness.take(chosen, 1)[_FRESH_CHANNELS])),
            sizes / 3,
            [np.abs(sizes[-1] - log1p(len(proposal.files))) / 2, similarity[chosen] / (similarity.max() + 1e-6)],
            [has_other_reviewer[chosen]],
        ]
    )
    signals[1:] -= 0.3
    return chosen, signals


def _context(experience: Experience, proposal: Proposal, review_sums: Array, usual_reviewers: float) -> Array:
    slow = review_sums[-1].tolist()
    signals = [
        1,
        *(log(slow[measure] + 0.1) / 1.5 for measure in (_SIMILAR, _FILE, _AUTHOR)),
        log(review_sums[1, _ANY] + 0.1) / 1.5 - 2,
        log(min(len(experience), 1000)) - 6,
        log1p(len(proposal.files)) - 1.5,
        4 * log(usual_reviewers) - 1,
        log1p(experience.review_count(proposal.author or "")) / 2.5 - 1,
    ]
    return np.array(signals, np.float32)[:, None]


def _days(at: float, times: Array) -> Array:
    days: Array = (np.maximum(at - times, 0) / DAY).astype(np.float32)
    return days
