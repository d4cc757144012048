"""A folder that holds a repository's files: its owner files, and the paths that people type inside it."""

import os
from collections.abc import Iterable
from pathlib import Path

from bot.errors import BadInput
from bot.history.git.clone import Clone
from bot.owners.codeowners import MAX_BYTES

MOST_CHARACTERS = 50_000_000
_MAINTAINERS, _SETTINGS = "MAINTAINERS", ".get_maintainer.conf"


def read_files(checkout: Path, names: Iterable[str]) -> dict[str, str]:
    """The text of each named file that exists, by name. A name or link that leads out of the checkout is skipped."""
    if not checkout.is_dir():
        raise BadInput(f"{checkout}: no such folder; --checkout takes the root of a repository's files")
    root, files, size = checkout.resolve(), {}, 0
    for name in names:
        # Unlike Path.is_file, os.path.isfile treats a name that is too long as a missing file, and does not raise.
        if os.path.isfile(root / name) and (root / name).resolve().is_relative_to(root):  # noqa: PTH113
            with (root / name).open(encoding="utf-8-sig", errors="replace", newline="") as file:
                files[name] = file.read(MAX_BYTES + 1)
            if (size := size + len(files[name])) > MOST_CHARACTERS:
                raise BadInput(f"{checkout}: its owner files have more than {MOST_CHARACTERS:,} characters together")
    return files


def read_maintainers(checkout: Path) -> str:
    """The text of the kernel-style MAINTAINERS file.

    If `.get_maintainer.conf` asks for it, as U-Boot's does, the MAINTAINERS files of every folder are added.
    """
    lines = read_files(checkout, [_SETTINGS]).get(_SETTINGS, "").splitlines()
    options = " ".join(line.partition("#")[0] for line in lines)
    names = [_MAINTAINERS]
    if "--find-maintainer-files" in options.split():
        names += [path for path in _files_in(checkout, ".") if path.endswith(f"/{_MAINTAINERS}")]
    files = read_files(checkout, names)
    for name, text in files.items():
        if "\0" in text:
            raise BadInput(f"{name}: not UTF-8 text. Save it as UTF-8")
    return "\n".join(line for text in files.values() for line in (*text.splitlines(), ""))


def repository_paths(typed: Iterable[str], root: Path | None) -> list[str]:
    """Converts paths as the user typed them to paths from the repository's root. A folder expands to its files.

    A path is read from the current directory if that leads into the checkout, or else from the root. If both readings
    are inside the checkout, one that exists wins.
    """
    paths = []
    for text in typed:
        path = _from_root(text.replace(os.sep, "/"), root.resolve()) if root else text.removeprefix("./")
        paths += _files_in(root, path) if root and os.path.isdir(root / path) else [path]  # noqa: PTH112
    return list(dict.fromkeys(paths))


def _from_root(text: str, root: Path) -> str:
    here = Path.cwd()
    readings = [Path(os.path.normpath(base / text)) for base in (here, root)]
    inside = [path for each in readings if (path := each.parent.resolve() / each.name).is_relative_to(root)]
    if not inside:
        raise BadInput(f"{text}: outside the repository at {root}")
    return next(filter(os.path.lexists, inside), inside[0]).relative_to(root).as_posix() + "/" * text.endswith("/")


def _files_in(root: Path, folder: str) -> list[str]:
    try:
        paths = Clone(root).tracked_paths()
    except BadInput:
        paths = sorted(path.relative_to(root).as_posix() for path in (root / folder).rglob("*") if path.is_file())
    prefix = f"{folder.rstrip('/')}/".removeprefix("./")
    return [path for path in paths if path.startswith(prefix)] or [prefix]
