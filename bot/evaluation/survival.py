"""The Kaplan-Meier estimate of how long waits take, when some of them have not ended in a review."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

# Every wait is followed for at most this many hours, so that old months and new months can be compared.
HORIZON = 14 * 24
_Z_95 = 1.96


class Observed(NamedTuple):
    hours: float
    is_reviewed: bool  # if not, all that is known is that it waited this long


class Wait(msgspec.Struct, order=True):
    hours: float
    # If true, `hours` is only a lower bound, because too few pull requests had been reviewed by then.
    is_at_least: bool

    @property
    def is_known(self) -> bool:
        """Whether the figure is final. Later reviews can change a lower bound until it reaches the horizon."""
        return not self.is_at_least or self.hours >= HORIZON


class _Step(NamedTuple):
    hours: float
    still_waiting: float  # the estimated share
    error: float  # its standard error, by Greenwood's formula


class Curve:
    """The share that is still without a review, after each length of time."""

    def __init__(self, waits: Iterable[Observed]) -> None:
        waits = list(waits)
        reviews = Counter(each.hours for each in waits if each.is_reviewed and each.hours < HORIZON)
        endings = Counter(each.hours for each in waits)
        self._followed_for = min(max(endings), HORIZON)
        self._steps: list[_Step] = []
        at_risk, share, spread = len(waits), 1.0, 0.0
        for hours in sorted(endings):
            if count := reviews[hours]:
                share *= 1 - count / at_risk
                spread += count / (at_risk * (at_risk - count)) if count < at_risk else 0
                self._steps.append(_Step(hours, share, share * math.sqrt(spread)))
            at_risk -= endings[hours]

    def wait_for(self, share: float, errors: float = 0) -> Wait:
        """The time by which this share has had a review, with the curve moved by so many standard errors."""
        reached = (step for step in self._steps if round(step.still_waiting + errors * step.error + share, 9) <= 1)
        return next((Wait(step.hours, False) for step in reached), Wait(self._followed_for, True))

    def range_of_the_median(self) -> tuple[Wait, Wait]:
        """The lower and upper ends of the median wait's 95% confidence interval."""
        return self.wait_for(0.5, -_Z_95), self.wait_for(0.5, _Z_95)
