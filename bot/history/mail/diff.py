"""The paths that a mailed diff touches. Mailers damage hunks, so only the headers of each file are read."""

import codecs
import re

import msgspec

_FILE_HEADER = re.compile(
    r"\n(?:diff --git (?P<git>.+)(?:\n(?:old mode|new mode|similarity) .*)*"
    r"(?:\n(?P<how>rename|copy) from (?P<source>.+)\n(?:rename|copy) to (?P<target>.+))?"
    r"(?:\n(?:index|new file|deleted file|dissimilarity) .*)*(?:\n--- .+\n\+\+\+ .+)?"
    r"|(?:Index: (?P<index>.+)\n={10,}\n(?:[^-*\n].*\n){0,5})?"
    r"(?:--- (?P<old>.+)\n\+\+\+ (?P<new>.+)(?=\n@@)|\*\*\* (?P<before>.+)\n--- (?P<after>.+)(?=\n\*{15})))"
)
_TWO_PATHS = re.compile(r'("?)(?:[^/\s"]+/)??(?P<path>.+)\1 \1(?:[^/\s"]+/)?(?P=path)\1')
_LONGEST_PATH = 1000
_CHANGELOG_LINE = re.compile(
    r"^(?:(?P<folder>[\w+./-]+/)(?:ChangeLog)?:?[ \t]*$|[ \t]*\* (?P<file>[\w+/-]+\.[\w+.-]+)(?=:| \())", re.MULTILINE
)
_PATH_IN_PROSE = re.compile(r"(?<![\w+./:-])(?:[\w+.-]+/)+[\w+-]+\.[a-zA-Z]\w*")


class Diff(msgspec.Struct):
    message: str  # the text before the first file
    files: list[str]
    renames: dict[str, str]


def parse_diff(text: str) -> Diff:
    files: list[str] = []
    renames: dict[str, str] = {}
    start = len(text)
    for header in _FILE_HEADER.finditer("\n" + text):
        start = min(start, header.start())
        if header["how"]:
            files.append(_unquote(header["target"]))
            if header["how"] == "rename":
                renames[_unquote(header["source"])] = files[-1]
        elif header["git"]:
            files.append(_git_path(header["git"].strip()[: 2 * _LONGEST_PATH]))
        else:
            files.append(
                header["index"] or _plain_path(header["old"] or header["before"], header["new"] or header["after"])
            )
    return Diff(text[:start], [file for file in dict.fromkeys(files) if 0 < len(file) <= _LONGEST_PATH], renames)


def paths_without_diff(title: str, text: str) -> list[str]:
    """Guesses the files of a mail that has no diff: those in GNU ChangeLog entries, or else those in the title."""
    folder = ""
    files = []
    for line in _CHANGELOG_LINE.finditer(text):
        if line["folder"]:
            folder = line["folder"]
        else:
            files.append(folder + line["file"])
    return list(dict.fromkeys(files or _PATH_IN_PROSE.findall(title)))


def _git_path(both: str) -> str:
    """The path in `a/x b/x`, with any prefixes or none. It may hold spaces, and the line may have been wrapped."""
    if same := _TWO_PATHS.fullmatch(both):
        return _unquote(same[1] + same["path"] + same[1])
    return both.rpartition(" b/")[2].removeprefix("a/")


def _plain_path(old: str, new: str) -> str:
    old, new = (_unquote(re.split(r"\t| {2}| \d{4}-\d\d-\d\d ", name)[0]) for name in (old, new))
    path = old if new == "/dev/null" else new
    # diff -r compares two folders, such as linux.orig/ and linux/, which are no part of the path.
    if path.startswith(("a/", "b/", "./")) or (old != new and old.partition("/")[2] == new.partition("/")[2] != ""):
        return path.partition("/")[2]
    return path


def _unquote(path: str) -> str:
    """Decode a path that git has quoted as a C string."""
    path = path.strip()
    if not (path.startswith('"') and path.endswith('"')):
        return path
    escape = re.compile(rb'\\(?:[0-3][0-7]{2}|[tn"\\])')
    plain = escape.sub(lambda found: codecs.decode(found[0], "unicode_escape").encode("latin-1"), path[1:-1].encode())
    return plain.decode(errors="replace")
