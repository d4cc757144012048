"""The one stored form of a learned History. It can always be learned again, so anything unreadable counts as absent."""

import io
import pickle
from contextlib import suppress
from typing import Any

from bot import __version__
from bot.reviewers.history import History

# Raise this whenever a History's fields, or the way in which it learns, change.
_FORMAT = 2
_HEADER = f"{__version__} {_FORMAT}\n".encode()
# What is stored is data, never code: unpickling may build these and nothing else.
_ALLOWED = {
    "bot.reviewers.history": {"History"},
    "bot.ranking.experience": {"Experience"},
    "bot.ranking.index": {"Column", "Index"},
    "collections": {"Counter", "deque"},
    "datetime": {"datetime", "timedelta", "timezone"},
    "array": {"array", "_array_reconstructor"},
    "numpy": {"dtype"},
    "numpy._core.numeric": {"_frombuffer"},
}


def store_history(history: History) -> bytes:
    return _HEADER + pickle.dumps(history, 5)


def load_history(stored: bytes) -> History | None:
    """The History in these bytes, or None if they are empty, damaged, or from another version of Usher."""
    file = io.BytesIO(stored)
    if file.readline() == _HEADER:
        with suppress(Exception):  # unpickling can raise anything
            history = _DataUnpickler(file).load()
            return history if isinstance(history, History) else None
    return None


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is not data")
        return super().find_class(module, name)
