"""The part of Usher's comment that says who has been asked, why, and what happens next."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from bot.dispatch.markup import mentions, plain
from bot.dispatch.review import account_of
from bot.records.asks import Ask
from bot.reviewers.timing import working_time

CCS = "ccs"


def still_named(section: str, asks: Iterable[Ask]) -> list[Ask]:
    """Those whose names nobody has edited out of the section's first line."""
    words = set(re.findall(r"[\w-]+", section.partition("\n")[0].lower()))
    return [ask for ask in asks if ask.login.lower() in words]


def render(pinged: list[Ask], unpinged: list[Ask], by_others: list[Ask], next_step: str, caveats: list[str]) -> str:
    parts = [f"cc {mentions(map(account_of, pinged))}"] if pinged else []
    for label, asks in (("Suggested", unpinged), ("Asked already", by_others)):
        parts += [f"{label}: {', '.join(plain(ask.login) for ask in asks)}"] if asks else []
    lines = [" · ".join(parts), next_step]
    if explained := [ask for ask in (*pinged, *unpinged, *by_others) if ask.reason]:
        explanation = "\n\n".join([reasons(explained), *caveats])
        lines.append(f"<details><summary>Why these reviewers</summary>\n\n{explanation}\n</details>")
    return "\n".join(filter(None, lines))


def promise(now: datetime, due: datetime) -> str:
    """It stays true once someone has answered, so it needs no further edit."""
    hours = max(1, round(working_time(now, due) / timedelta(hours=1)))
    count, unit = (round(hours / 24), "working day") if hours >= 20 else (hours, "hour")
    wait = f"{count} {unit}s" if count > 1 else f"{'an' if unit == 'hour' else 'a'} {unit}"
    return f"If nobody takes this up in about {wait}, I'll ask someone else."


def reasons(asks: Iterable[Ask]) -> str:
    return "\n".join(f"- **{plain(ask.login)}** {ask.reason}" for ask in asks)
