"""The kinds of thing that a pull request can wait for, and whose turn each makes it."""

from enum import Enum, StrEnum


class Whose(Enum):
    REVIEWERS = "reviewers"
    AUTHOR = "author"
    MERGE = "merge"
    NOBODY = "nobody"


class Kind(StrEnum):
    """In the order in which they are listed. The first one that a pull request has says whose turn it is."""

    SPAM = "spam"  # by its label
    UNFINISHED = "unfinished"
    LABEL = "label"  # that hands it to the author
    CHANGES = "changes"
    QUESTION = "question"
    PROMISE = "promise"
    BLOCKED = "blocked"
    DEPENDENCY = "dependency"
    NO_REVIEWER = "no_reviewer"  # is wanted
    REQUIRED_LABEL = "required_label"
    NEWCOMER = "newcomer"  # whose other pull requests come first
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


# Only a maintainer can have a reviewer asked in spite of one of these.
NOT_ADMITTED = (Kind.SPAM, Kind.REQUIRED_LABEL, Kind.NEWCOMER)
# With one of these, there is no point in anyone working on it, and so nobody is reminded.
SET_ASIDE = (*NOT_ADMITTED, Kind.BLOCKED, Kind.DEPENDENCY, Kind.NO_REVIEWER)
# With one of these, a pull request cannot be reviewed yet, and so nobody is brought to it.
NOT_REVIEWABLE = (*SET_ASIDE, Kind.UNFINISHED, Kind.LABEL, Kind.CONFLICTS, Kind.RUNNING_CHECKS)
