"""CODEOWNERS, as GitHub reads it: the last matching line wins, and invalid lines are skipped.

Rules are indexed by their literal parts, so that a path is tried against only the few that could match it.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate

from bot.owners.patterns import MAX_PATTERN_LENGTH, PathPattern, from_root
from bot.owners.rules import Chain, Rule, StepLimit, parsed_once

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")
MAX_BYTES = 3 * 1024 * 1024
MAX_LINES = 300_000

_LINE = re.compile(r"^[ \t]*+((?:[^\s\\#]++|\\.?)(?:[^\s\\]++|\\.?)*+)?+([^#\n]*+).*", re.MULTILINE)
_OWNERS = re.compile(r"(?:\s++(?:@[\w-]++(?:/[\w.-]++|\[bot\])?|[\w.%+'-]++@[\w-]++(?:\.[\w-]++)++))*+\s*", re.ASCII)
_SPECIAL = re.compile(r"[*?\\]")
# How one part of a path must start (`/test_`, from `test_*`) or end (`.js`, from `*.js`).
_CLUE = re.compile(r"/[^/*?\\]++|(?<=[*?\\])[^/*?\\]++(?=/)")


class CodeOwners:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.problems: list[str] = []
        self._lines: list[tuple[str, str]] = []
        self._literals: dict[str, int] = {}  # pattern to its last line
        self._wildcards: dict[str, dict[str, list[int]]] = {}  # literal folder, then clue, to lines
        if len(text.encode(errors="replace")) > MAX_BYTES:
            self.problems.append(f"{name}: larger than 3 MB, so GitHub ignores it too")
            return
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        if text.removesuffix("\n").count("\n") >= MAX_LINES:
            self.problems.append(f"{name}: more than {MAX_LINES:,} lines, so it is not used")
            return
        self._lines = _LINE.findall(text)
        for pattern, line in self._sort_lines().items():
            self._index(pattern, line)
        self._clues = {clue for clues in self._wildcards.values() for clue in clues}
        self._clue_lengths = {len(clue) for clue in self._clues}

    def _index(self, pattern: str, line: int) -> None:
        """Under the folder that any match is in, and the least used of the clues that any match has."""
        whole = from_root(pattern)
        folder = whole[: _SPECIAL.split(whole, 1)[0].rfind("/") + 1]
        table = self._wildcards.setdefault(folder, {})
        clues = _CLUE.findall(f"/{whole[len(folder) :]}/")[-4:] or [""]
        clue = clues[0] if len(clues) == 1 else min(clues, key=lambda clue: len(table.get(clue, ())))
        table.setdefault(clue, []).append(line)

    def _sort_lines(self) -> dict[str, int]:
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

    def chains(self, paths: Iterable[str], budget: StepLimit) -> Iterator[tuple[str, Chain]]:
        @cache
        def pattern_on(line: int) -> PathPattern:
            text = self._lines[line - 1][0]
            budget.spend(40 + len(text))
            return PathPattern(text)

        @cache
        def clues_in(segment: str) -> set[str]:
            budget.spend(2 + len(self._clue_lengths) / 2)
            starts = [f"/{segment}"[:length] for length in self._clue_lengths]
            return self._clues.intersection(starts + [segment[-length:] for length in self._clue_lengths])

        @cache
        def rule_on(line: int) -> Rule:
            owners = self._lines[line - 1][1]
            budget.spend(len(owners) / 4)
            return Rule(self.name, line, tuple(owner.removeprefix("@") for owner in owners.lower().split()))

        for path in paths if self._literals or self._wildcards else ():
            parts = path.split("/")
            budget.spend(len(parts) * (2 + len(path) / 500))
            folders = ["", *accumulate(f"{part}/" for part in parts[:-1])]
            winner = max(self._literals.get(pattern, 0) for pattern in _literal_patterns(path, parts, folders))
            tables = [self._wildcards[folder] for folder in folders if folder in self._wildcards]
            clues = {""}.union(*map(clues_in, parts)) if tables else ()
            suspects = [line for table in tables for clue in clues for line in table.get(clue, ())]
            budget.spend((len(suspects) + len(tables) * len(clues)) / 10)
            for line in sorted(suspects, reverse=True):
                if line < winner or budget.search(pattern_on(line).regex, path):
                    winner = max(winner, line)
                    break
            if winner:
                yield path, ((rule_on(winner),),)


read_codeowners = parsed_once(CodeOwners)


def _literal_patterns(path: str, parts: list[str], folders: list[str]) -> Iterator[str]:
    """Every pattern without wildcards that matches the path."""
    yield from (path, f"/{path}", parts[-1])
    for part, folder in zip(parts, folders[1:], strict=False):
        yield from (part, f"{part}/", folder, folder[:-1], f"/{folder}", f"/{folder[:-1]}")
