"""A newcomer's line: only a few of their pull requests get reviewers at a time, and the others wait for a place.

The places go first to those that have had a reviewer asked, and then to the oldest. All of it is read from GitHub.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from bot.config.loading import Config
from bot.github.nodes import Comment, ThreadNode
from bot.records.blockers import Kind
from bot.review.labels import wait_labels
from bot.text import sticky
from bot.text.holds import is_work_in_progress

IN_LINE = "a free place, since a new contributor's pull requests get reviewers"
# A closed pull request keeps its place for a while, or its author could get more asks by closing and reopening.
KEPT_AFTER_THE_AUTHORS_CLOSE = timedelta(days=1)
# A maintainer who closes a flood one by one should not have the next ones move up meanwhile.
KEPT_AFTER_ANOTHER_CLOSE = timedelta(minutes=15)


class Line(NamedTuple):
    is_full: bool = False  # so this pull request has no place
    ahead: list[int] = []  # the numbers of the open ones that have the places
    moves_at: datetime | None = None  # when a closed one gives its place up


class Position(NamedTuple):
    """Sorts in the order in which places are given."""

    is_unasked: bool
    number: int


def position_of(other: ThreadNode, config: Config, installed_at: datetime, now: datetime) -> Position | None:
    """None if that pull request neither has a place nor wants one."""
    if any(sticky.CCS in sticky.parse(each.body) for each in _own_comments(other)):
        until = place_kept_until(other)
        return None if until and until <= now else Position(False, other.number)
    author = other.author.login if other.author else ""
    is_left_alone = other.created_at < installed_at or config.policy.ignore.covers(
        author, other.title, other.label_names, other.base_ref_name
    )
    # Spam stays in line. Otherwise each pull request that is labelled as spam would let the next one in.
    has_wait_label = any(kind is not Kind.SPAM for kind in wait_labels(other, config).values())
    if other.closed or is_left_alone or other.is_draft or is_work_in_progress(other.title) or has_wait_label:
        return None
    return Position(True, other.number)


def place_kept_until(other: ThreadNode) -> datetime | None:
    """None while it is open."""
    if not other.closed:
        return None
    is_by_the_author = any(each.actor == other.author for each in other.closings)
    return (other.closed_at or other.created_at) + (
        KEPT_AFTER_THE_AUTHORS_CLOSE if is_by_the_author else KEPT_AFTER_ANOTHER_CLOSE
    )


def is_shown_in_line(node: ThreadNode) -> bool:
    """Whether Usher's comment says that it waits for a place."""
    return any(IN_LINE in each.body for each in _own_comments(node))


def _own_comments(node: ThreadNode) -> list[Comment]:
    return [each for each in node.comments if each.author != node.author and sticky.key_of(each.body) == sticky.STICKY]
