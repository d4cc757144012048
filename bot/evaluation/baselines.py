"""What simpler tools would suggest, for a backtest to compare with."""

from collections import Counter

import numpy as np

from bot.ranking import keys
from bot.ranking.experience import AUTHORED, Experience
from bot.ranking.proposal import Proposal

_CHANGES_A_FILE = 10


def file_authors(experience: Experience, proposal: Proposal) -> Counter[str]:
    """Who wrote the latest changes to these files, which is what bots built on `git blame` go by."""
    files = np.array([keys.key(keys.FILE, path) for path in proposal.files[: keys.SWEEPING]], np.uint64)
    _, rows, _, _ = experience.index.look_up(files, _CHANGES_A_FILE)
    _, people, roles = experience.parts(rows)
    return experience.tally(people[roles == AUTHORED])


def most_counted(counts: Counter[str], proposal: Proposal) -> list[str]:
    author = (proposal.author or "").lower()
    return [person for person, _ in counts.most_common()[:11] if person.lower() != author][:10]
