"""What commands keep between runs, for this version of Usher. Losing or damaging it costs only time."""

import pickle
import shutil
import sqlite3
import zlib
from contextlib import suppress
from typing import Any

from diskcache import Cache, Timeout
from platformdirs import user_cache_path

from bot import __version__
from bot.terminal import note

MOST_BYTES = 500_000_000


def recall(key: str) -> Any:
    """What was stored under the key, or None."""
    # Unpickling can raise any exception, for example after an upgrade of NumPy.
    with suppress(Exception), _open() as cache:
        return pickle.loads(zlib.decompress(cache[f"{__version__} {key!a}"]))


def remember(key: str, value: object) -> None:
    try:
        with _open() as cache:
            # Level 0 compresses nothing. zlib is used only for its checksum, which reveals a damaged entry.
            cache.set(f"{__version__} {key!a}", zlib.compress(pickle.dumps(value), level=0))
    except (OSError, sqlite3.Error, Timeout) as error:
        note(f"The cache in {user_cache_path('usher')} cannot be written, so each run starts afresh: {error}")


def _open() -> Any:
    (folder := user_cache_path("usher")).mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        return Cache(folder, timeout=1, size_limit=MOST_BYTES)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            shutil.rmtree(folder)
        raise
