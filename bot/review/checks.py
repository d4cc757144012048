"""Which of a commit's checks stand in the way of a review."""

import re
from typing import NamedTuple

from bot.github.nodes import Check

FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")  # one that is cancelled or awaits approval has not failed
_RUNNING = ("PENDING", "EXPECTED")
# Such a check waits for a maintainer. The author cannot make it pass, and holding back the review never would.
_ABOUT_THE_REVIEW = re.compile(
    r"\b(?:label(?:s|l?ed)?|approv\w+|review(?:s|ers?)?|lgtm|milestone|tide|do\W?not\W?merge|code\W?owners?)\b",
    re.IGNORECASE,
)


class Checks(NamedTuple):
    failing: list[Check] = []
    are_running: bool = False
    have_reported: bool = False


def checks_in_the_way(of_the_head: list[Check], of_the_base: list[Check]) -> Checks:
    """A check that fails on the base branch too is not the author's to mend."""
    broken = {check.name for check in of_the_base if check.result in FAILED}
    own = [check for check in of_the_head if not _ABOUT_THE_REVIEW.search(check.name.replace("_", " "))]
    failing = [check for check in own if check.result in FAILED and check.name not in broken]
    return Checks(failing, any(check.result in _RUNNING for check in own), bool(own))
