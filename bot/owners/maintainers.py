"""The Linux kernel's MAINTAINERS file as an owner file. QEMU, U-Boot and others use the same format."""

import re
import signal
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

from bot.errors import BadInput
from bot.owners.patterns import Regex

MAX_SECONDS = 10

_ENTRY = re.compile(r"^([MRFXNK]):[ \t]*(\S.*)", re.MULTILINE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_WILDCARD = re.compile(r"[*?[]")
# These globs belong to the file's closing catch-all section, whose maintainer does not want a copy of every patch.
_EVERYTHING = ("*", "*/")
# The kernel's script matches with Perl's /x, where spaces and comments mean nothing unless escaped or in brackets.
_SPACING = re.compile(r"(\\.|\[\^?\]?(?:\\.|[^]\\])*+\]?)|\s+|(?<!\(\?)#.*")
_LONGEST_RE2_SEARCH = 10**9  # the expression's size times the text's

Section = dict[str, list[str]]  # a tag's letter to its values


def maintainer_shares(maintainers: str, files: list[str], patch_text: str = "") -> dict[str, float]:
    """Each maintainer and reviewer, as `Name <address>`, with the share of the files that is theirs.

    A file belongs to its most specific sections. A `K:` pattern found in the patch's text counts as one file.
    Call it only from the main thread, since the time limit uses a signal.
    """
    with _time_limit():
        return _shares(maintainers, files, patch_text)


@contextmanager
def _time_limit() -> Iterator[None]:
    """Raise BadInput after MAX_SECONDS of CPU time. `re` has no step limit, but a signal interrupts it."""

    def refuse(*_: object) -> None:
        raise BadInput(
            f"MAINTAINERS: matching it against this patch takes over {MAX_SECONDS} seconds; "
            "simplify its patterns, or split the patch"
        )

    before = signal.signal(signal.SIGVTALRM, refuse)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _shares(maintainers: str, files: list[str], patch_text: str) -> dict[str, float]:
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
        if patch_text and any(_matcher(keyword, len(patch_text))(patch_text) for keyword in section["K"]):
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
    named: set[tuple[str, int]] = set()
    for regex in section["N"]:
        named.update((file, 0) for file in filter(_matcher(regex, max(map(len, files), default=0)), files))
    for glob in section["F"]:
        top = glob.partition("/")[0]
        nearby = files if top == glob or _WILDCARD.search(top) else by_top_folder.get(top)
        if nearby and glob not in _EVERYTHING:
            named.update((file, glob.rstrip("/").count("/") + 1) for file in _covered(glob, nearby))
    excluded = {file for glob in section["X"] for file in _covered(glob, files)} if named else set()
    return ((file, depth) for file, depth in sorted(named) if file not in excluded)


def _covered(glob: str, files: list[str]) -> Iterator[str]:
    """The files that a glob matches. `dir/` and `dir` are recursive; any other is a prefix at its own depth."""
    literal = _WILDCARD.split(glob, maxsplit=1)[0]
    for file in files:
        is_prefix = file.startswith(literal) and (literal == glob or fnmatchcase(file, f"{glob}*"))
        if is_prefix and (glob.endswith("/") or glob.count("/") == file.count("/") or file.startswith(f"{glob}/")):
            yield file


def _matcher(perl_regex: str, text_length: int) -> Callable[[str], object]:
    """A search function. Prefers RE2, which never backtracks, but lacks lookarounds and ignores signals."""
    with suppress(ValueError):
        regex = Regex("(?m-s)" + _SPACING.sub(r"\1", perl_regex))
        if regex.size * text_length <= _LONGEST_RE2_SEARCH:
            return regex.occurs_in
    with warnings.catch_warnings(action="ignore"), suppress(re.error, OverflowError, RecursionError):
        return re.compile(perl_regex, re.VERBOSE | re.MULTILINE).search
    # Perl has syntax that both RE2 and `re` lack. Such a pattern matches nothing, and the section's others still count.
    return lambda text: False
