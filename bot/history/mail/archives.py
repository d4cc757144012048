"""Detecting an archive's format from its content, and reading its mail."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bot.errors import BadInput
from bot.history.mail.inbox import inbox_repositories, read_inbox
from bot.history.mail.mbox import MAX_MESSAGE_BYTES, looks_like_mail, split_messages
from bot.history.mail.message import Mail, parse_mail
from bot.history.mail.views import view_reader

_CHUNK_BYTES = 2**18


class NotMail(BadInput):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: not mail (expected an mbox, a message, a maildir, a public-inbox or a thread's page)"
        )


def read_archive(path: Path, on_skipped: Callable[[Path], object]) -> Iterator[Mail | None]:
    """Yields every mail in a file or folder, and None for each mail that cannot be read.

    Calls `on_skipped` with each file in a folder that is not mail.
    """
    if not path.is_dir():
        yield from read_file(path)
    elif repositories := inbox_repositories(path):
        yield from map(parse_mail, read_inbox(repositories))
    else:
        yield from _read_folder(path, on_skipped)


def read_file(path: Path) -> Iterator[Mail | None]:
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            start = stream.read(_CHUNK_BYTES).removeprefix(BOM_UTF8).lstrip()
            if read_view := view_reader(start):
                page = start + stream.read(MAX_MESSAGE_BYTES)
                if len(page) > MAX_MESSAGE_BYTES:
                    raise BadInput(f"{path}: a thread's page may hold at most {MAX_MESSAGE_BYTES >> 20} MiB")
                yield from read_view(page.decode(errors="replace").splitlines())
            elif looks_like_mail(start):
                yield from map(parse_mail, split_messages(start, iter(partial(stream.read, _CHUNK_BYTES), b"")))
            else:
                raise NotMail(path)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise BadInput(f"{path}: the gzip data is damaged or cut short; fetch the archive again") from None
        except MemoryError:
            raise BadInput(f"{path}: does not fit in memory; split it, or leave it out") from None


def _read_folder(folder: Path, on_skipped: Callable[[Path], object]) -> Iterator[Mail | None]:
    maildir = [folder / name for name in ("cur", "new") if (folder / name).is_dir()]
    files = (path for place in maildir or [folder] for path in place.rglob("*") if path.is_file())
    holds_mail = False
    for path in sorted(files):
        if any(name.startswith(".") for name in path.relative_to(folder).parts):
            continue
        try:
            yield from read_file(path)
            holds_mail = True
        except NotMail:
            on_skipped(path)
    if not holds_mail:
        raise BadInput(f"{folder}: no mail in this folder")
