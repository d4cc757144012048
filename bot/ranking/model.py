"""The one function that ranks reviewers."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from bot.ranking import keys
from bot.ranking.experience import AUTHORED, DAY, REVIEWED, Experience, is_bot
from bot.ranking.proposal import Proposal


class Candidate(NamedTuple):
    person: str
    probability: float


def rank(experience: Experience, proposal: Proposal) -> list[Candidate]:
    found = keys.path_keys(keys.telling(proposal.files)) | keys.topic_keys(proposal.title, proposal.labels, [])
    which, rows, _, totals = experience.index.look_up(np.array(sorted(found), np.uint64), 100)
    rows = np.concatenate([rows, np.arange(len(experience))[-50:]])
    age = np.maximum(proposal.at.timestamp() - experience.merged.values[rows], 0) / DAY
    weights = np.concatenate([1 / np.sqrt(totals[which]), np.full(len(rows) - len(which), 0.02)]) / (1 + age / 30)
    position, people, roles = experience.parts(rows)
    scores = np.bincount(people, weights[position] * (roles == (REVIEWED if experience.has_reviews else AUTHORED)))
    chances = Counter({experience.names[i]: float(scores[i] / scores.sum()) for i in np.flatnonzero(scores)})
    for owner, share in proposal.owners.items():
        place = experience.place(owner)
        name = owner if place is None else experience.names[place]
        chances[name] = 1 - (1 - chances[name]) * (1 - 0.4 * share)
    author = (proposal.author or "").lower()
    return [Candidate(*pair) for pair in chances.most_common(30) if pair[0].lower() != author and not is_bot(pair[0])]
