"""The Linux kernel's MAINTAINERS file as an owner file. QEMU, U-Boot and others use the same format."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

_ENTRY = re.compile(r"^([MRFXNK]):[ \t]*(\S.*)", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_WILDCARD = re.compile(r"[*?[]")
_EVERYTHING = ("*", "*/")  # the closing section, whose maintainer wants no copy of every patch

Section = dict[str, list[str]]  # a tag's letter to its values


def maintainer_shares(maintainers: str, files: list[str], patch_text: str = "") -> dict[str, float]:
    """Each maintainer and reviewer, as `Name <address>`, with the share of the files that is theirs.

    A file belongs to its most specific sections. A `K:` pattern found in the patch's text counts as one file.
    """
    depths: dict[str, int] = {}
    owners: dict[str, dict[str, None]] = {}
    by_keyword: list[str] = []
    by_top_folder = defaultdict(list)
    for file in files:
        by_top_folder[file.partition("/")[0]].append(file)
    for section in _sections(maintainers):
        people = section["M"] + section["R"]
        for file, depth in _matches(section, files, by_top_folder):
            if depth > depths.get(file, -1):
                depths[file], owners[file] = depth, {}
            if depth == depths[file]:
                owners[file] |= dict.fromkeys(people)
        if patch_text and any(_finds(keyword, patch_text) for keyword in section["K"]):
            by_keyword += people
    owned = Counter(person for people in owners.values() for person in people) | Counter(dict.fromkeys(by_keyword, 1))
    return {person: count / max(1, len(files)) for person, count in owned.items()}


def _sections(text: str) -> Iterator[Section]:
    for paragraph in _BLANK_LINE.split(text):
        section: Section = defaultdict(list)
        for tag, value in _ENTRY.findall(paragraph):
            section[tag].append(value.rstrip())
        if section["M"] or section["R"]:
            yield section


def _matches(section: Section, files: list[str], by_top_folder: dict[str, list[str]]) -> Iterator[tuple[str, int]]:
    """The section's files, each with the depth of the pattern that names it."""
    named = [(file, 0) for regex in section["N"] for file in files if _finds(regex, file)]
    for glob in section["F"]:
        top = glob.partition("/")[0]
        nearby = files if top == glob or _WILDCARD.search(top) else by_top_folder.get(top)
        if nearby and glob not in _EVERYTHING:
            named += [(file, glob.rstrip("/").count("/") + 1) for file in _covered(glob, nearby)]
    excluded = {file for glob in section["X"] for file in _covered(glob, files)} if named else set()
    return ((file, depth) for file, depth in named if file not in excluded)


def _covered(glob: str, files: list[str]) -> Iterator[str]:
    """`dir/` is recursive, and anything else is a prefix at its own depth, or a folder that lacks its slash."""
    literal = _WILDCARD.split(glob, maxsplit=1)[0]
    for file in files:
        is_prefix = file.startswith(literal) and (literal == glob or fnmatchcase(file, f"{glob}*"))
        if is_prefix and (glob.endswith("/") or glob.count("/") == file.count("/") or file.startswith(f"{glob}/")):
            yield file


def _finds(perl_regex: str, text: str) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            return bool(re.search(perl_regex, text, re.VERBOSE | re.MULTILINE))
        except re.error:  # Perl has syntax that Python lacks; the section's other patterns still count
            return False
