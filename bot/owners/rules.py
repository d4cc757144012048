"""What the readers of owner files share: a rule, a bound on matching, and a cache of parsed files."""

from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import TypeVar

import msgspec
from cachetools import LRUCache, cached

from bot.owners.patterns import Regex

Parsed = TypeVar("Parsed")

_CACHED_CHARACTERS = 6_500_000


class Rule(msgspec.Struct, frozen=True, eq=False, gc=False):
    """One rule of an owner file, compared by identity for speed. Names are in lower case, without a leading @."""

    file: str
    line: int
    owners: tuple[str, ...]
    emeritus: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()  # the owners who may approve, in an OWNERS file


# The rules that govern one path: those of the nearest file, then those of each file that it inherits from.
Chain = tuple[tuple[Rule, ...], ...]


class TooMuchWork(Exception):
    pass


class StepLimit:
    """Counts steps of about a microsecond, in place of a clock, so that one input always has one result."""

    def __init__(self, steps: float) -> None:
        self._left = steps

    def spend(self, steps: float) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooMuchWork

    def search(self, regex: Regex, text: str) -> bool:
        self.spend(4 + regex.size * len(text) / 400)
        return regex.occurs_in(text)


def cached_parser(parse: Callable[[str, str], Parsed]) -> Callable[[str, str], Parsed]:
    """Caches `parse(name, text)`, up to a total size of text."""

    @cached(LRUCache(_CACHED_CHARACTERS, getsizeof=lambda entry: entry[1]), lock=Lock())
    def with_size(name: str, text: str) -> tuple[Parsed, int]:
        return parse(name, text), len(text) + 1000

    return wraps(parse)(lambda name, text: with_size(name, text)[0])
