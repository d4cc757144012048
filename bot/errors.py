"""Exceptions that every layer uses, and hiding credentials in their text."""

import re
from datetime import datetime

_CREDENTIAL = re.compile(r"(?:gh[spou]_|github_pat_|eyJ)[\w.-]{20,}|(?<=://)[^/\s:@]*:[^/\s@]+(?=@)")


class BadInput(Exception):
    """Invalid user input, for which commands exit with status 2. Each fault is one line: file, place and cause."""


class Later(Exception):
    """Retry the job at this time. It does not count as a failed attempt."""

    def __init__(self, at: datetime, why: str) -> None:
        super().__init__(why)
        self.at = at


def without_credentials(text: str) -> str:
    return _CREDENTIAL.sub("[hidden]", text)
