"""What commands keep between runs, under XDG_CACHE_HOME. Losing or damaging it costs only time."""

import hashlib
import os
import pickle
import sys
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from bot.atomic import write_atomically

_MOST_FILES = 40


def recall(key: str) -> Any:
    """What this same code stored under the key, or None."""
    try:
        content = memoryview(_file(key).read_bytes())
        seal_size = len(_seal(b""))
        return pickle.loads(content[seal_size:]) if content[:seal_size] == _seal(content[seal_size:]) else None
    except Exception:  # Unpickling can raise anything, say after an upgrade of NumPy.
        return None


def remember(key: str, value: object) -> None:
    content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    with suppress(OSError, RuntimeError):
        file = _file(key)
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(file, _seal(content) + content)
        for old in sorted(file.parent.glob("*.pickle"), key=os.path.getmtime)[:-_MOST_FILES]:
            old.unlink()


def _file(key: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "usher"
    return folder / f"{hashlib.sha256(os.fsencode(key)).hexdigest()[:32]}.pickle"


def _seal(content: bytes | memoryview) -> bytes:
    return _code_version() + zlib.crc32(content).to_bytes(4)


@cache
def _code_version() -> bytes:
    """A digest of everything that decides what is cached, so that no upgrade or edit meets an old cache."""
    package = Path(__file__).parent.parent
    files = [
        *package.glob("ranking/*.*"),
        *package.glob("history/*.py"),
        *package.glob("text/*.py"),
        package / "local" / "sources.py",
    ]
    files += package.glob("config/*.py")
    return hashlib.sha256(b"".join([sys.version.encode(), *map(Path.read_bytes, sorted(files))])).digest()
