"""Replaying a history: each change as it was opened, with only what had been merged by then."""

from collections import deque
from collections.abc import Iterable, Iterator

from bot.history.change import Change, merge_order
from bot.ranking.experience import Experience
from bot.ranking.proposal import Proposal, as_opened, opened_at

Opening = tuple[Change, Proposal, Experience]


def each_opening(changes: Iterable[Change], skip: int = 0) -> Iterator[Opening]:
    """Yields each change in the order of opening, with its proposal and the experience up to that time.

    The first `skip` changes are learned from, but not yielded. Every step yields the same Experience, which grows.
    """
    ordered = sorted(changes, key=opened_at)
    unmerged = deque(sorted(ordered, key=merge_order))
    experience = Experience()
    for change in ordered[skip:]:
        proposal = as_opened(change)
        merged = []
        while unmerged[0].merged_at < proposal.at:
            merged.append(unmerged.popleft())
        experience.extend(merged)
        yield change, proposal, experience
