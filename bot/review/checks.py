"""Which of a commit's checks stand in the way of a review."""

import re
from typing import NamedTuple

from bot.github.nodes import Check

# A check that is cancelled or awaits approval has not failed.
FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_RUNNING = ("PENDING", "EXPECTED")
# A check with such a name waits for a maintainer. The author cannot make it pass, and it would never pass if the review
# were held back for it.
_ABOUT_THE_REVIEW = re.compile(
    r"\b(?:label(?:s|l?ed)?|approv\w+|review(?:s|ers?)?|lgtm|milestone|tide|do\W?not\W?merge|code\W?owners?)\b",
    re.IGNORECASE,
)


class Checks(NamedTuple):
    failing: list[Check] = []
    are_running: bool = False
    have_reported: bool = False


def checks_in_the_way(of_the_head: list[Check], of_the_base: list[Check]) -> Checks:
    """Sums up the head's checks. A check that also fails on the base branch is not counted as failing."""
    broken = {check.name for check in of_the_base if check.result in FAILED}
    own = [check for check in of_the_head if not _ABOUT_THE_REVIEW.search(check.name.replace("_", " "))]
    failing = [check for check in own if check.result in FAILED and check.name not in broken]
    return Checks(failing, any(check.result in _RUNNING for check in own), bool(own))
