"""Room on disk for what does not fit in memory and is slow to work out again. Losing any of it costs only time."""

import pickle
import sqlite3
from contextlib import suppress
from typing import Any


class Spill:
    """The file has no name, so nothing else can read or change it, and it goes however the process ends."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("", isolation_level=None)
        self._file.executescript("CREATE TABLE spill (key INTEGER PRIMARY KEY, value BLOB)")

    def put(self, key: int, value: object) -> None:
        with suppress(sqlite3.Error):
            self._file.execute("REPLACE INTO spill VALUES (?, ?)", (key, pickle.dumps(value, pickle.HIGHEST_PROTOCOL)))

    def take(self, key: int) -> Any:
        with suppress(sqlite3.Error):
            for (value,) in self._file.execute("DELETE FROM spill WHERE key = ? RETURNING value", (key,)).fetchall():
                return pickle.loads(value)
        return None

    def close(self) -> None:
        self._file.close()
