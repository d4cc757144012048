"""The database, as commands that run to completion use it."""

from collections.abc import Iterable

from bot.history.change import Change


def load_history(repo: str) -> list[Change]:
    """The stored history of OWNER/NAME, oldest merge first."""
    raise NotImplementedError


def save_history(repo: str, changes: Iterable[Change]) -> int:
    """Add changes in one transaction. Returns how many were new or different."""
    raise NotImplementedError
