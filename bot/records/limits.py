"""The kinds of limit on what Usher writes."""

from datetime import timedelta
from enum import IntEnum
from typing import NamedTuple


class Quota(NamedTuple):
    """How often Usher does something to or for one person, across threads."""

    name: str
    most: int
    period: timedelta


class Priority(IntEnum):
    """A write's priority. Each value is how many writes in the last hour make a write of that kind wait."""

    WELCOME = 480  # greetings, reviewers and merges
    ROUTINE = 300  # replies, reactions, subscriptions and reminders
    LAST = 200
