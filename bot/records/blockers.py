"""The kinds of thing that a pull request can wait for, and whose turn each makes it."""

from enum import Enum, StrEnum


class Whose(Enum):
    REVIEWERS = "reviewers"
    AUTHOR = "author"
    MERGE = "merge"
    NOBODY = "nobody"


class Kind(StrEnum):
    """The kinds of blocker, in the order in which they are listed. A pull request's first says whose turn it is."""

    SPAM = "spam"  # by its label
    UNFINISHED = "unfinished"
    LABEL = "label"  # a label hands the pull request to its author
    CHANGES = "changes"
    QUESTION = "question"
    PROMISE = "promise"
    BLOCKED = "blocked"
    DEPENDENCY = "dependency"
    NO_REVIEWER = "no_reviewer"  # someone has asked for no reviewer
    REQUIRED_LABEL = "required_label"
    NEWCOMER = "newcomer"  # the author is new, and their other pull requests come first
    CONFLICTS = "conflicts"
    FAILING_CHECKS = "failing_checks"
    RUNNING_CHECKS = "running_checks"
    REQUEST = "request"
    APPROVALS = "approvals"
    HOLD = "hold"
    MERGE = "merge"  # nothing else is left

    @property
    def whose(self) -> Whose:
        if self in (*SET_ASIDE, Kind.RUNNING_CHECKS, Kind.HOLD):
            return Whose.NOBODY
        if self in (Kind.REQUEST, Kind.APPROVALS):
            return Whose.REVIEWERS
        return Whose.MERGE if self is Kind.MERGE else Whose.AUTHOR


# With one of these blockers, a reviewer is asked only if a maintainer wants that.
NOT_ADMITTED = (Kind.SPAM, Kind.REQUIRED_LABEL, Kind.NEWCOMER)
# With one of these blockers, work on the pull request is pointless for now, so nobody is reminded.
SET_ASIDE = (*NOT_ADMITTED, Kind.BLOCKED, Kind.DEPENDENCY, Kind.NO_REVIEWER)
# With one of these blockers, the pull request cannot be reviewed yet, so no reviewer is brought in.
NOT_REVIEWABLE = (*SET_ASIDE, Kind.UNFINISHED, Kind.LABEL, Kind.CONFLICTS, Kind.RUNNING_CHECKS)
