"""A scorer with no trained weights, so that retraining cannot change whom a test expects.

Run as a script, it is the `usher` command with this scorer.
"""

import sys
from pathlib import Path

import numpy as np

from bot.history.machines import is_machine
from bot.ranking import keys, model
from bot.ranking.experience import AUTHORED, REVIEWED

USHER = [sys.executable, str(Path(__file__))]


def score(experience, proposal, weights):
    """Mostly one's share of the reviews in the change's folders and references, and a little of all else."""
    folders = {keys.key(keys.FOLDER, path.rpartition("/")[0]) for path in proposal.files}
    folders |= set(map(keys.number_key, proposal.refers_to))
    near = np.unique(experience.index.look_up(np.array(sorted(folders), np.uint64), 50)[1])
    recent = np.arange(max(0, len(experience) - 200), len(experience))
    chances = {}
    for rows, role, weight in ((near, REVIEWED, 0.8), (recent, REVIEWED, 0.1), (recent, AUTHORED, 0.01)):
        _, people, roles = experience.parts(rows)
        for person, count in sorted(experience.tally(people[roles == role]).items()):
            if person.lower() != (proposal.author or "").lower() and not is_machine(person):
                chances[person] = chances.get(person, 0) + weight * count / len(rows)
    return chances, len(near)


if __name__ == "__main__":
    from bot.__main__ import main

    model.score = score
    main()
