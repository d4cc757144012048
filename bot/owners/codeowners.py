"""CODEOWNERS, as GitHub reads it: the last matching line wins, and invalid lines are skipped.

Rules are indexed by their literal parts, so that a path is tried against only the few that could match it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate

from bot.owners.patterns import MAX_PATTERN_LENGTH, PathPattern, from_root
from bot.owners.rules import Chain, Rule, StepLimit, cached_parser

LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
MAX_BYTES = 3 * 1024 * 1024
MAX_LINES = 300_000

_LINE = re.compile(r"^[ \t]*+((?:[^\s\\#]++|\\.?)(?:[^\s\\]++|\\.?)*+)?+([^#\n]*+).*", re.MULTILINE)
_OWNERS = re.compile(r"(?:\s++(?:@[\w-]++(?:/[\w.-]++|\[bot\])?|[\w.%+'-]++@[\w-]++(?:\.[\w-]++)++))*+\s*", re.ASCII)
_SPECIAL = re.compile(r"[*?\\]")
# How one part of a path must start (`/test_`, from `test_*`) or end (`.js`, from `*.js`).
_AFFIX = re.compile(r"/[^/*?\\]++|(?<=[*?\\])[^/*?\\]++(?=/)")


class CodeOwners:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.problems: list[str] = []
        self._lines: list[tuple[str, str]] = []
        self._literals: dict[str, int] = {}  # pattern to its last line
        self._wildcards: dict[str, dict[str, list[int]]] = {}  # lines, by literal folder and then by affix
        if len(text.encode(errors="replace")) > MAX_BYTES:
            self.problems.append(f"{name}: larger than 3 MB, so GitHub ignores it too")
            return
        if "\0" in text:
            self.problems.append(f"{name}: not UTF-8 text, so it is not used. Save it as UTF-8")
            return
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        if text.removesuffix("\n").count("\n") >= MAX_LINES:
            self.problems.append(f"{name}: more than {MAX_LINES:,} lines, so it is not used")
            return
        self._lines = _LINE.findall(text)
        for pattern, line in self._classify_lines().items():
            self._index(pattern, line)
        self._affixes = {affix for affixes in self._wildcards.values() for affix in affixes}
        self._affix_lengths = {len(affix) for affix in self._affixes}

    @cached_property
    def names(self) -> set[str]:
        """Everyone on a valid line, in lower case and without a leading @."""
        lists = {owners for pattern, owners in self._lines if pattern}
        return {name.removeprefix("@") for each in filter(_OWNERS.fullmatch, lists) for name in each.lower().split()}

    def _index(self, pattern: str, line: int) -> None:
        """Index a wildcard pattern by its literal folder and the least used of its literal prefixes and suffixes."""
        whole = from_root(pattern)
        folder = whole[: _SPECIAL.split(whole, 1)[0].rfind("/") + 1]
        table = self._wildcards.setdefault(folder, {})
        affixes = _AFFIX.findall(f"/{whole[len(folder) :]}/")[-4:] or [""]
        affix = affixes[0] if len(affixes) == 1 else min(affixes, key=lambda affix: len(table.get(affix, ())))
        table.setdefault(affix, []).append(line)

    def _classify_lines(self) -> dict[str, int]:
        wildcards = {}
        for line, (pattern, owners) in enumerate(self._lines, 1):
            if not pattern:
                continue
            if pattern[0] == "!" or pattern[:2] == "\\#" or "***" in pattern or len(pattern) > MAX_PATTERN_LENGTH:
                self._skip(
                    line, f"a pattern cannot start with ! or \\#, hold ***, or pass {MAX_PATTERN_LENGTH} characters"
                )
            elif not _OWNERS.fullmatch(owners):
                self._skip(line, "owners must be @user, @org/team or an email address, with spaces between")
            elif "*" in pattern or "?" in pattern or "\\" in pattern:
                wildcards[pattern] = line
            else:
                self._literals[pattern] = line
        return wildcards

    def _skip(self, line: int, cause: str) -> None:
        if len(self.problems) < 100:
            self.problems.append(f"{self.name}, line {line}: skipped; {cause}")

    def chains(self, paths: Iterable[str], limit: StepLimit) -> Iterator[tuple[str, Chain]]:
        @cache
        def pattern_on(line: int) -> PathPattern:
            text = self._lines[line - 1][0]
            limit.spend(40 + len(text))
            return PathPattern(text)

        @cache
        def affixes_in(segment: str) -> set[str]:
            limit.spend(2 + len(self._affix_lengths) / 2)
            starts = [f"/{segment}"[:length] for length in self._affix_lengths]
            return self._affixes.intersection(starts + [segment[-length:] for length in self._affix_lengths])

        @cache
        def rule_on(line: int) -> Rule:
            owners = self._lines[line - 1][1]
            limit.spend(len(owners) / 4)
            return Rule(self.name, line, tuple(owner.removeprefix("@") for owner in owners.lower().split()))

        for path in paths if self._literals or self._wildcards else ():
            parts = path.split("/")
            limit.spend(len(parts) * (2 + len(path) / 500))
            folders = ["", *accumulate(f"{part}/" for part in parts[:-1])]
            winner = max(self._literals.get(pattern, 0) for pattern in _literal_patterns(path, parts, folders))
            tables = [self._wildcards[folder] for folder in folders if folder in self._wildcards]
            affixes = {""}.union(*map(affixes_in, parts)) if tables else ()
            candidates = [line for table in tables for affix in affixes for line in table.get(affix, ())]
            limit.spend((len(candidates) + len(tables) * len(affixes)) / 10)
            for line in sorted(candidates, reverse=True):
                if line < winner or limit.search(pattern_on(line).regex, path):
                    winner = max(winner, line)
                    break
            if winner:
                yield path, ((rule_on(winner),),)


read_codeowners = cached_parser(CodeOwners)


def _literal_patterns(path: str, parts: list[str], folders: list[str]) -> Iterator[str]:
    """Every pattern without wildcards that matches the path."""
    yield from (path, f"/{path}", parts[-1])
    for part, folder in zip(parts, folders[1:], strict=False):
        yield from (part, f"{part}/", folder, folder[:-1], f"/{folder}", f"/{folder[:-1]}")
