"""public-inbox's git repositories. Version 2 has one mail in each commit, so the whole log is walked."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from bot.errors import BadInput
from bot.history.mail.mbox import MAX_MESSAGE_BYTES

_MAIL_PATH = re.compile(r"m|[0-9a-f]{2}/[0-9a-f]{38}")


def inbox_repositories(folder: Path) -> list[Path]:
    """The git directories of a folder that is one repository, or a whole inbox with its epochs."""
    epochs = sorted(folder.glob("git/*.git"), key=lambda epoch: (len(epoch.name), epoch.name))
    return epochs or [place for place in (folder, folder / ".git") if (place / "objects/info").is_dir()][:1]


def read_inbox(repositories: list[Path]) -> Iterator[bytes]:
    kept: dict[str, Path] = {}
    for repository in repositories:
        if (repository / "shallow").exists():
            raise BadInput(f"{repository}: a shallow clone lacks most of the mail; run git fetch --unshallow")
        for before, after, status, path in _file_changes(repository):
            if status == "D":
                # Version 1 of public-inbox removes a mail by deleting its file.
                if "/" in path:
                    kept.pop(before, None)
            elif path == "d":  # version 2 removes a mail by committing it again under the name "d"
                kept.pop(after, None)
            elif _MAIL_PATH.fullmatch(path):
                kept[after] = repository
    if not kept:
        raise BadInput(f"{repositories[0]}: a git repository, but not a public-inbox archive; try usher import git")
    for repository in repositories:
        yield from _blobs(repository, [blob for blob, source in kept.items() if source == repository])


def _file_changes(repository: Path) -> Iterator[list[str]]:
    log = ["log", "--all", "--reverse", "--root", "--raw", "--no-abbrev", "--no-renames", "--format="]
    with subprocess.Popen(["git", f"--git-dir={repository}", *log], stdout=subprocess.PIPE) as git:
        assert git.stdout
        for line in git.stdout:
            if line.startswith(b":"):
                yield line.decode(errors="replace").rstrip().split(maxsplit=5)[2:]
    if git.returncode:
        raise BadInput(f"{repository}: git cannot read this repository")


def _blobs(repository: Path, names: list[str]) -> Iterator[bytes]:
    with TemporaryFile() as wanted:
        wanted.writelines(f"{name}\n".encode() for name in names)
        wanted.seek(0)
        command = ["git", f"--git-dir={repository}", "cat-file", "--batch", "--buffer"]
        with subprocess.Popen(command, stdin=wanted, stdout=subprocess.PIPE) as git:
            assert git.stdout
            while header := git.stdout.readline():
                size = header.split()[-1]
                yield _blob(git.stdout, int(size)) if size.isdigit() else b""


def _blob(stream: IO[bytes], size: int) -> bytes:
    """Read a blob and the newline after it. A blob over the size limit is skipped and returned empty."""
    if size <= MAX_MESSAGE_BYTES:
        return stream.read(size + 1)[:-1]
    for left in range(size + 1, 0, -MAX_MESSAGE_BYTES):
        stream.read(min(left, MAX_MESSAGE_BYTES))
    return b""
