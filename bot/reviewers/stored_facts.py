"""Choosing reviewers by what the database knows, for when GitHub is not asked."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from bot.config.loading import Source
from bot.records.asks import Workload
from bot.records.preferences import WhyNot
from bot.reviewers.history import History
from bot.reviewers.load import load_of
from bot.reviewers.pick import Choice, pick
from bot.reviewers.shortlist import Shortlist


class StoredFacts(NamedTuple):
    config: list[Source]  # as last read
    unavailable: dict[int, tuple[str, WhyNot]]  # each person's login and reason, by account id
    workload: list[Workload]
    installed_at: datetime | None


def pick_offline(
    found: Shortlist,
    history: History,
    stored: StoredFacts | None,
    why_not: Callable[[str], WhyNot | None] = lambda person: None,
) -> Choice:
    """Picks reviewers, leaving out anyone who is unavailable according to the database or to `why_not`."""
    known = {
        name.lower(): why
        for account, (login, why) in (stored.unavailable if stored else {}).items()
        # The history may know a person by an earlier login.
        for name in (login, history.names.get(account, login))
    }
    unavailable = {name: why for name in found.names if (why := known.get(name.lower()) or why_not(name))}
    return pick(found, unavailable, load=load_of(stored.workload, history.names) if stored else None)
