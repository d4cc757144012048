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


class Cache(KeptMerges):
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
