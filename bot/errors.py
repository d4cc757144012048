"""Exceptions that every layer uses."""

from datetime import datetime


class BadInput(Exception):
    """Invalid user input. The message is one line: the file, the place and the cause. Commands exit with status 2."""


class Later(Exception):
    """Retry the job at this time. It does not count as a failed attempt."""

    def __init__(self, at: datetime, why: str) -> None:
        super().__init__(why)
        self.at = at
