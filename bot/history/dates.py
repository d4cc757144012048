"""Parsing times in the common formats. A time with no zone is taken as UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_EPOCH = re.compile(r"(\d{9,10}(?:\.\d+)?)|(\d{12,13})")
_YEAR_FIRST = re.compile(r"\d{4}")
_ADVICE = "write it as 2020-03-09T17:28:25Z"


def parse_time(text: str) -> datetime:
    """The time in UTC. Raises ValueError, with the cause, if the text is not a date or is ambiguous."""
    text = text.strip()[:100]
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(epoch[1]) if epoch[1] else int(epoch[2]) / 1000, UTC)
    with suppress(ValueError, OverflowError):
        return _in_utc(datetime.fromisoformat(text))
    try:
        found = readings(text, datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
    except ValueError:
        raise ValueError(f"{text!r} cannot be read as a time; {_ADVICE}") from None
    if len(found) > 1:
        raise ValueError(f"{text!r} could be more than one date; {_ADVICE}")
    return found.pop()


def readings(text: str, default: datetime, other_default: datetime) -> set[datetime]:
    """The times that the text could mean. There is exactly one if the text is complete and unambiguous.

    The text is parsed twice: month first with `default` for any missing parts, and then with `other_default` and day
    first, unless it starts with the year. Raises ValueError if it cannot be parsed.
    """
    from dateutil import parser

    guesses = (default, False), (other_default, not _YEAR_FIRST.match(text))
    try:
        return {_in_utc(parser.parse(text, default=d, dayfirst=first, tzinfos=_known_zone)) for d, first in guesses}
    except ArithmeticError as error:
        raise ValueError(error) from None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _known_zone(name: str | None, offset: int | None) -> int:
    if name and offset is None:
        raise ValueError("abbreviations such as CST stand for several zones")
    return offset or 0
