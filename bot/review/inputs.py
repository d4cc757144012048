"""The inputs from which the blockers are listed, and the type of one blocker."""

from collections.abc import Container, Mapping
from datetime import datetime
from typing import NamedTuple

from bot.config.loading import Config
from bot.github.nodes import Account, Ending, ThreadNode
from bot.records.blockers import Kind, Whose
from bot.records.memory import Memory
from bot.review.approvals import Requirement
from bot.review.checks import Checks
from bot.review.newcomers import Line
from bot.review.state import ReviewState
from bot.reviewers.reasons import Reason


class Inputs(NamedTuple):
    node: ThreadNode
    review: ReviewState
    memory: Memory
    config: Config
    now: datetime
    insiders: Container[int]  # the ids of the people whose remarks count, beside the author
    writers: Container[int]
    requirement: Requirement
    checks: Checks
    dependencies: Mapping[int, Ending]  # by number
    closes: Mapping[int, list[str]]  # the labels of each issue that it closes
    line: Line


class Blocker(NamedTuple):
    kind: Kind
    whose: Whose
    since: datetime
    reason: Reason  # in words that follow "it is waiting for"
    people: list[Account] = []  # who can clear it
    may_end_at: datetime | None = None  # when time alone may end it

    @staticmethod
    def of_a_label(kind: Kind, label: str, since: datetime) -> "Blocker":
        return Blocker(kind, kind.whose, since, Reason("the label ", label, " to be taken off"))
