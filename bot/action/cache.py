"""What one run leaves for the next in the Actions cache. All of it can be read from GitHub again."""

import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from bot import __version__
from bot.atomic import write_atomically
from bot.jobs.unread import Search
from bot.merges import KeptMerges
from bot.records.preferences import Preference
from bot.records.queue import Queue
from bot.sealed.threads import RepositoryNotes

_FILE = "usher.cache"


class LastSeen(msgspec.Struct):
    """What a run last saw of a pull request, and when. A sweep uses this to decide whether to read it again."""

    at: datetime
    # Updates up to this time may be that run's own writes, so they do not show that anything has changed.
    ended_at: datetime
    alarm: datetime | None
    head: str
    conflicts: bool
    is_held: bool
    is_unfinished: bool
    follows_checks_until: datetime | None
    waits_for: list[int]  # account ids
    waits_for_threads: list[int]


class QuotaUses(msgspec.Struct):
    """Every use of a quota between the times `since` and `until`."""

    since: datetime
    until: datetime
    # For each thread, when each use stops counting. The inner key is "quota:person:subject".
    by_thread: dict[int, dict[str, datetime]] = {}
    lost: dict[int, datetime] = {}  # the threads whose seal is gone, with when each was opened


class Cache(KeptMerges):
    made_for: str
    notes: RepositoryNotes | None = None
    swept_at: datetime | None = None
    last_seen: dict[int, LastSeen] = msgspec.field(default_factory=dict, name="last_looks")
    search: Search | None = None  # for unread commands, if one is under way
    unanswered: dict[int, datetime] = {}  # the unanswered commands that the search has found, by thread
    preferences: list[Preference] = []  # a spare copy
    # For each preferences issue, the id of the last comment that the spare copy includes.
    homes_read_until: dict[int, int] = {}
    queues: dict[int, Queue] = {}  # by the repository's id
    quota_uses: QuotaUses | None = None


def read_cache(folder: Path | None, repository: str) -> Cache:
    """Loads the cache. Returns an empty cache if the file is missing, damaged, or of another repository or version."""
    empty = Cache(f"{__version__} {repository.lower()}")
    if folder:
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            cache = msgspec.msgpack.decode(zlib.decompress((folder / _FILE).read_bytes()), type=Cache)
            return cache if cache.made_for == empty.made_for else empty
    return empty


def write_cache(folder: Path, cache: Cache) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Level 0 compresses nothing: zlib is used only for its checksum, which reveals a damaged file.
    write_atomically(folder / _FILE, zlib.compress(msgspec.msgpack.encode(cache), level=0))
