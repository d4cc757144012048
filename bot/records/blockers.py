"""The kinds of thing that a pull request can wait for, and whose turn each makes it."""

from enum import Enum, StrEnum


class Whose(Enum):
    REVIEWERS = "reviewers"
    AUTHOR = "author"
    MERGE = "merge"
    NOBODY = "nobody"


class Kind(StrEnum):
    """In the order in which they are listed. The first one that a pull request has says whose turn it is."""

    UNFINISHED = "unfinished"
    LABEL = "label"  # that hands it to the author
    CHANGES = "changes"
    QUESTION = "question"
    PROMISE = "promise"
    BLOCKED = "blocked"
    DEPENDENCY = "dependency"
    CONFLICTS = "conflicts"
    FAILING_CHECKS = "failing_checks"
    RUNNING_CHECKS = "running_checks"
    REQUEST = "request"
    APPROVALS = "approvals"
    HOLD = "hold"
    MERGE = "merge"  # nothing else is left

    @property
    def whose(self) -> Whose:
        if self in (Kind.BLOCKED, Kind.DEPENDENCY, Kind.RUNNING_CHECKS, Kind.HOLD):
            return Whose.NOBODY
        if self in (Kind.REQUEST, Kind.APPROVALS):
            return Whose.REVIEWERS
        return Whose.MERGE if self is Kind.MERGE else Whose.AUTHOR


# With one of these, a pull request cannot be reviewed yet, and so nobody is brought to it.
NOT_REVIEWABLE = (Kind.UNFINISHED, Kind.LABEL, Kind.BLOCKED, Kind.DEPENDENCY, Kind.CONFLICTS, Kind.RUNNING_CHECKS)
