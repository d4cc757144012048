"""A newcomer's line: only a few of their pull requests get reviewers at a time, and the others wait for a place.

The places go first to those that have had a reviewer asked, and then to the oldest. All of it is read from GitHub.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from bot.config.loading import Config
from bot.github.nodes import ThreadNode
from bot.records.blockers import Kind
from bot.review.gate import why_left_alone
from bot.review.labels import wait_labels
from bot.text import sticky

# Usher looks for these words in its own comments, to learn what the author's other pull requests are waiting for.
WAITS = ", I am waiting for "
IN_LINE = "a free place, since a new contributor's pull requests get reviewers"
# A closed pull request keeps its place for a while, or its author could get more asks by closing and reopening.
KEPT_AFTER_THE_AUTHORS_CLOSE = timedelta(days=1)
# A maintainer who closes a flood one by one should not have the next ones move up meanwhile.
KEPT_AFTER_ANOTHER_CLOSE = timedelta(minutes=15)


class Line(NamedTuple):
    is_full: bool = False  # whether this pull request is left without a place
    ahead: list[int] = []  # the numbers of the open pull requests that hold the places
    moves_at: datetime | None = None  # when a closed pull request gives up its place


class Position(NamedTuple):
    """A pull request's position in the line. Positions sort in the order in which places are given."""

    is_unasked: bool
    number: int


def is_admitted(sections: Mapping[str, str]) -> bool:
    """Whether Usher's comment, given by its sections, shows that nothing has held back the first ask."""
    return bool(sections.get(sticky.CCS) or (any(sections.values()) and not sections.get(sticky.WAITING)))


def position_of(other: ThreadNode, config: Config, installed_at: datetime, now: datetime) -> Position | None:
    """The position of one of the author's pull requests, or None if it neither has a place nor wants one."""
    sections = _sections_on(other)
    if is_admitted(sections):
        until = place_kept_until(other)
        return None if until and until <= now else Position(False, other.number)
    is_left_alone = (other.created_at < installed_at and not sections) or why_left_alone(other, config.policy)
    labels, why_waiting = set(wait_labels(other, config).values()), sections.get(sticky.WAITING, "")
    waits_for_more = labels or (WAITS in why_waiting and IN_LINE not in why_waiting)
    # Spam stays in line. Otherwise each pull request that is labelled as spam would let the next one in.
    if other.closed or is_left_alone or (waits_for_more and Kind.SPAM not in labels):
        return None
    return Position(True, other.number)


def place_kept_until(other: ThreadNode) -> datetime | None:
    """When a closed pull request gives up its place. None while it is open."""
    if not other.closed:
        return None
    is_by_the_author = any(each.actor == other.author for each in other.closings)
    return (other.closed_at or other.created_at) + (
        KEPT_AFTER_THE_AUTHORS_CLOSE if is_by_the_author else KEPT_AFTER_ANOTHER_CLOSE
    )


def is_shown_in_line(node: ThreadNode) -> bool:
    """Whether Usher's comment says that the pull request waits for a place."""
    return IN_LINE in _sections_on(node).get(sticky.WAITING, "")


def _sections_on(node: ThreadNode) -> dict[str, str]:
    own = (each for each in node.comments if each.author != node.author and sticky.key_of(each.body) == sticky.STICKY)
    return next((sticky.parse(each.body) for each in own), {})
