"""The keys under which a change is indexed and looked up: its paths, words, references and people.

A key is a 40-bit number (channel, length and checksum of the text), so that an index holds no strings.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from zlib import crc32

from bot.text.references import numbers_in

FILE, FOLDER, TREE, NAME_WORD, TITLE_WORD, PREFIX, REFERENCE, AUTHOR, REVIEWER, SENIORITY = CHANNELS = range(10)
CHANNEL_SHIFT = 36
SWEEPING = 30  # files; a wider change is described by an even sample of this many
_MOST_WORDS = 24
_MAX_DEPTH = 12

_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|[^\W\d_a-zA-Z]{2,}")
_TICKET = re.compile(r"\b[A-Z]{2,12}-\d{1,9}\b")
_PREFIX = re.compile(r"\W*([^:\]]{1,40})[:\]]|\W*(\w+)")
_FILLER = frozenset(["the", "to", "in", "for", "of", "and", "on", "with", "from", "when", "is", "an", "be", "as", "by"])
_GENERATED = re.compile(
    r"(?:^|/)(?:vendor|third[-_]?party|node_modules)/|(?:\.lock|-lock\.(?:json|yaml)|go\.sum|\.min\.js|\.pb\.go)$"
)


def key(channel: int, text: str) -> int:
    return channel << CHANNEL_SHIFT | (len(text) & 15) << 32 | crc32(text.encode(errors="replace"))


@lru_cache(maxsize=4096)
def trees(folder: str) -> tuple[str, ...]:
    """The folder and its parents: `a/b` gives `a/` and `a/b/`."""
    parts = folder.split("/")[:_MAX_DEPTH] if folder else []
    return tuple("/".join(parts[: depth + 1]) + "/" for depth in range(len(parts)))


def significant_files(files: Sequence[str]) -> list[str]:
    """The files that say what a change is about: not lock files or vendored code, unless there are no others."""
    sources = sorted(set(filter(_is_source, files)) or set(files))
    return sources[:: len(sources) // (SWEEPING + 1) + 1]


def path_keys(files: Iterable[str]) -> set[int]:
    return set().union(*map(_keys_of_path, files))


def file_and_tree_keys(files: Sequence[str]) -> set[int]:
    """The FILE and TREE keys of every path. Reasons quote counts of these, so large changes are not sampled."""
    folders = {path.rpartition("/")[0] for path in files}
    return {key(FILE, path) for path in files}.union(*map(_keys_of_trees, folders))


def topic_keys(title: str, labels: Iterable[str], refers_to: Iterable[int]) -> set[int]:
    return {*_title_keys(title[:300]), *map(label_key, labels), *map(number_key, refers_to)}


# This is cached since a title is read when its change is opened, and again when it is merged.
@lru_cache(maxsize=1024)
def _title_keys(title: str) -> frozenset[int]:
    prose = _TICKET.sub("", title)
    keys = set(_word_keys(TITLE_WORD, prose))
    if prose != title:
        keys.update([key(REFERENCE, ticket) for ticket in _TICKET.findall(title)])
    if "#" in title:
        keys.update(map(number_key, numbers_in(title)))
    if prefix := _PREFIX.match(prose):
        keys.add(key(PREFIX, (prefix[1] or prefix[2]).lower()))
    return frozenset(keys)


def label_key(label: str) -> int:
    return key(TITLE_WORD, f"label {label.lower()}")


def number_key(number: int) -> int:
    return key(REFERENCE, f"#{number}")


@lru_cache(maxsize=4096)
def person_key(channel: int, person: str) -> int:
    return key(channel, person.lower())


@lru_cache(maxsize=8192)
def _is_source(path: str) -> bool:
    return not _GENERATED.search(path)


def _word_keys(channel: int, text: str) -> Iterator[int]:
    return filter(None, map(_word_key, repeat(channel), _WORD.findall(text)[:_MOST_WORDS]))


@lru_cache(maxsize=8192)
def _word_key(channel: int, word: str) -> int | None:
    return None if word.lower() in _FILLER else key(channel, word.lower().removesuffix("s")[:7])


@lru_cache(maxsize=4096)
def _keys_of_trees(folder: str) -> tuple[int, ...]:
    return tuple(key(TREE, tree) for tree in trees(folder))


@lru_cache(maxsize=8192)
def _keys_of_path(path: str) -> tuple[int, ...]:
    folder, _, name = path.rpartition("/")
    return key(FILE, path), key(FOLDER, folder), *_keys_of_trees(folder), *_word_keys(NAME_WORD, name)
