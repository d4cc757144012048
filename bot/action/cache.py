"""What one run leaves for the next in the Actions cache. All of it can be read from GitHub again."""

import io
import pickle
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from bot import __version__
from bot.atomic import write_atomically
from bot.jobs.unread import Search
from bot.records.preferences import Preference
from bot.records.progress import Progress
from bot.records.queue import Queue
from bot.reviewers.history import History
from bot.sealed.threads import RepositoryNotes

_FILE = "usher.cache"
# A cache is data, never code: unpickling may build these and nothing else.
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


class Look(msgspec.Struct):
    """When a run last read a pull request, and what it found that tells when to read it again."""

    at: datetime
    ended_at: datetime  # its own writes updated the pull request until then
    alarm: datetime | None
    head: str
    conflicts: bool
    is_held: bool
    is_unfinished: bool
    follows_checks_until: datetime | None
    waits_for: list[int]  # account ids
    waits_for_threads: list[int]


class QuotaUses(msgspec.Struct):
    """All the uses of limits between two times."""

    since: datetime
    until: datetime
    by_thread: dict[int, dict[str, datetime]] = {}  # and then by quota, person and subject: when each use ends
    lost: dict[int, datetime] = {}  # when each thread was opened whose seal is gone


class Cache(msgspec.Struct):
    made_for: str
    notes: RepositoryNotes | None = None
    swept_at: datetime | None = None
    looks: dict[int, Look] = msgspec.field(default_factory=dict, name="last_looks")
    search: Search | None = None  # for unread commands, if one is under way
    unanswered: dict[int, datetime] = {}  # what that has found so far
    preferences: list[Preference] = []  # a spare copy
    homes_read_until: dict[int, int] = {}  # the id of the last comment that the copy has taken in, by issue
    queues: dict[int, Queue] = {}  # by the repository's id
    quota_uses: QuotaUses | None = None
    progress: Progress = msgspec.field(default_factory=Progress)
    changes: bytes = b""  # the merges, as MessagePack
    learned: bytes = b""  # the same as a pickled History, which saves learning them again

    def history(self) -> History | None:
        with suppress(Exception):  # unpickling can raise anything
            history = _DataUnpickler(io.BytesIO(self.learned)).load()
            return history if isinstance(history, History) else None
        return None

    def keep(self, history: History) -> None:
        self.learned = pickle.dumps(history, 5)


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"{module}.{name} is not data")
        return super().find_class(module, name)


def read_cache(folder: Path | None, repository: str) -> Cache:
    """An empty one if it is missing, damaged, or of another repository or version."""
    empty = Cache(f"{__version__} {repository.lower()}")
    if folder:
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            cache = msgspec.msgpack.decode(zlib.decompress((folder / _FILE).read_bytes()), type=Cache)
            return cache if cache.made_for == empty.made_for else empty
    return empty


def write_cache(folder: Path, cache: Cache) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / _FILE, zlib.compress(msgspec.msgpack.encode(cache), level=0))  # for its checksum
