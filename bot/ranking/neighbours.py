"""The past changes that have something in common with a proposal, and how much, channel by channel."""

from typing import NamedTuple

import numpy as np

from bot.ranking import keys
from bot.ranking.experience import Experience
from bot.ranking.index import Array
from bot.ranking.proposal import Proposal

# This many of the latest changes count as neighbours, whatever they touched.
RECENT_CHANGES = 200
# Reading only about this many index entries keeps the cost the same however long the history is.
_MOST_ENTRIES = 1800
_MOST_FOR_A_KEY, _LEAST_FOR_A_KEY = 64, 12
_MOST_TOPICS = 20
_HALVINGS = np.exp2(-np.arange(_MOST_FOR_A_KEY).clip(max=40))
_PATH_CHANNELS = slice(keys.FILE, keys.NAME_WORD + 1)
_ALL_OR_NOTHING = slice(keys.REFERENCE, None)


class Neighbours(NamedTuple):
    """Past changes and their similarity to a proposal. Each measure is a channel-by-change matrix."""

    rows: Array  # oldest first
    overlap: Array  # rare keys count for more, and large changes for less
    share: Array  # the same, with each key's weight divided among its changes
    freshness: Array  # the same, halved for each newer change under the key


def find_neighbours(experience: Experience, proposal: Proposal) -> Neighbours:
    wanted = np.array(sorted(_keys(experience, proposal)), np.uint64)
    most = min(_MOST_FOR_A_KEY, max(_LEAST_FOR_A_KEY, _MOST_ENTRIES // (len(wanted) + 1)))
    which, found, newer, totals = experience.index.look_up(wanted, most)
    count, width = len(experience), len(keys.CHANNELS)
    is_near = np.zeros(count, bool)
    is_near[found] = is_near[-RECENT_CHANGES:] = True
    rows = is_near.nonzero()[0]
    columns = np.empty(count, np.int32)
    columns[rows] = np.arange(len(rows))

    channels = (wanted >> keys.CHANNEL_SHIFT).astype(np.intp)
    rarity = (np.log((count + 1) / (totals + 0.5)) + 0.1) ** 2
    weights = rarity / np.sqrt(np.bincount(channels, rarity * rarity, width))[channels]
    cells = (channels * len(rows))[which] + columns[found]

    def summed(amounts: Array) -> Array:
        return np.bincount(cells, amounts, width * len(rows)).astype(np.float32).reshape(width, -1)

    scale = 1 / np.sqrt(experience.key_counts.values.take(rows, 0).T.astype(np.float32, order="C"))
    scale[_PATH_CHANNELS] *= np.float32(keys.SWEEPING) / np.maximum(experience.file_counts.values[rows], keys.SWEEPING)
    scale[_ALL_OR_NOTHING] = 1
    each = weights[which]
    return Neighbours(
        rows,
        overlap=summed(each) * scale,
        share=summed((weights / np.minimum(totals + 0.01, most) ** 0.7)[which]) * scale,
        freshness=summed(each * _HALVINGS[newer]) * scale,
    )


def _keys(experience: Experience, proposal: Proposal) -> set[int]:
    files = keys.significant_files(proposal.files)
    found = keys.path_keys(files + experience.former_paths(files))
    found |= keys.topic_keys(proposal.title, proposal.labels[:_MOST_TOPICS], proposal.refers_to[:_MOST_TOPICS])
    if author := proposal.author:
        found |= {keys.person_key(keys.AUTHOR, author), keys.person_key(keys.REVIEWER, author)}
        found.add(experience.seniority_key(author))
    return found
