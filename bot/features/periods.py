"""Reading `2w`, `10 days` and `until DATE` in a command."""

import re
from datetime import UTC, datetime, time, timedelta

from bot.dispatch.feature import Refusal
from bot.history.dates import readings

LONGEST = timedelta(days=731)

_LONGEST_WORDS = 60
_DAYS = {"h": 1 / 24, "d": 1, "w": 7, "m": 30, "y": 365}
_LENGTH = re.compile(r"(?:for )?(\d{1,4}|an?) ?(h|hours?|d|days?|w|wks?|weeks?|mo?|months?|y|years?)")
_NAMES_A_DAY = r"(?<!\d)(\d{1,2}|\d{8})(?!\d)|\b(mon|tue|wed|thu|fri|sat|sun)"
_JUST_PASSED = timedelta(days=30)
_USAGE = "Give a length, as in `2w` or `10d`, or a date, as in `until 2030-08-21`."


def end_of(words: str, now: datetime) -> datetime:
    """When the period in these words ends, or raises Refusal. A date means the end of that day in UTC."""
    words = " ".join(words.lower().split())
    if len(words) > _LONGEST_WORDS or re.search(r"[@?]", words):
        raise Refusal(_USAGE)
    if length := _LENGTH.fullmatch(words):
        end = now + min(timedelta(days=_DAYS[length[2][0]]) * int(length[1].strip("an") or 1), 2 * LONGEST)
    else:
        end = _day(re.sub(r"^(until|till?|through|to) ", "", words), now) + timedelta(days=1)
    if not now < end <= now + LONGEST:
        raise Refusal("That must end in the future, and within two years.")
    return end


def _day(text: str, now: datetime) -> datetime:
    today = datetime.combine(now.date(), time(), UTC)
    has_year = bool(re.search(r"\d{4}", text))
    try:
        if (text.isdecimal() and len(text) != 8) or not re.search(_NAMES_A_DAY, text):  # "3", or "March"
            raise ValueError
        # With no year, a date that is long past means next year's. A date that has only just passed is a mistake.
        days = {
            day.replace(year=day.year + 1) if not has_year and day < (now - _JUST_PASSED).date() else day
            for day in map(datetime.date, readings(text, today, today))
        }
    except (ValueError, ArithmeticError):
        raise Refusal(_USAGE) from None
    if len(days) > 1:
        raise Refusal("That date can be read in two ways. Write it as year-month-day.")
    return datetime.combine(min(days.pop(), (now + 2 * LONGEST).date()), time(), UTC)
