"""The people in a history: one name for each, no machines, and which names may be one person's."""

import re
from collections import defaultdict
from collections.abc import Iterable

from bot.history.accounts import is_login, under_latest_logins
from bot.history.change import Change
from bot.history.identity import fold
from bot.history.machines import without_merge_machines


def with_people_settled(changes: list[Change]) -> list[Change]:
    """The changes with one name for each account, and no merge bots. `changes` must have the oldest merge first."""
    return without_merge_machines(under_latest_logins(changes))


def lookalikes(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of a full name and a login that may be one person, such as Jan Doe and `jqdoe`. They are only guesses."""
    by_guess: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for name in (names := list(names)):
        if len(words := re.findall(r"[^\W\d_]+", fold(name))) > 1 and " " in name:
            first, last = words[0], words[-1]
            for guess in (first + last, last + first, first[0] + last, f"{first[0]}?{last}", first + last[0]):
                by_guess[guess][name] = None
    pairs = []
    for login in filter(is_login, names):
        if len(letters := re.sub(r"[\d_-]", "", login.lower())) > 3:
            pairs += [(name, login) for name in by_guess[letters] | by_guess[f"{letters[0]}?{letters[2:]}"]]
    return pairs


def mailmap_hint(pairs: list[tuple[str, str]]) -> str:
    (name, login), shown = pairs[0], ", ".join(f"{name} and {login}" for name, login in pairs[:3])
    return (
        f"These may each be one person, and are counted as two: {shown}. A line in `.mailmap` joins them: "
        f"`{name} <{login}@users.noreply.github.com> <THEIR ADDRESS>`."
    )
