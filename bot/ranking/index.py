"""Compact arrays that grow cheaply: a column of records, and an index from keys to the changes filed under them."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64((1 << 24) - 1)


class Column:
    def __init__(self, kind: DTypeLike, *shape: int) -> None:
        self._room: Array = np.zeros((0, *shape), kind)
        self._length = 0

    @property
    def values(self) -> Array:
        return self._room[: self._length]

    @property
    def nbytes(self) -> int:
        return self._room.nbytes

    def extend(self, rows: Array | list[Any]) -> None:
        end = self._length + len(rows)
        if end > len(self._room):
            spare = np.zeros((len(rows) + self._length // 8, *self._room.shape[1:]), self._room.dtype)
            self._room = np.concatenate([self.values, spare])
        if len(rows):
            self._room[self._length : end] = rows
        self._length = end


class Index:
    """Each entry is a key and a row in one sorted number. New entries wait in a small second array."""

    def __init__(self) -> None:
        self._settled: Array = np.zeros(0, np.uint64)
        self._fresh: Array = np.zeros(0, np.uint64)

    @property
    def nbytes(self) -> int:
        return self._settled.nbytes + self._fresh.nbytes

    def extend(self, keys: Array, rows: Array) -> None:
        """Rows must be later than all that came before."""
        self._fresh = _merged(self._fresh, np.sort(keys << _ROW_BITS | rows.astype(np.uint64)))
        if len(self._fresh) > 8 * isqrt(len(self._settled)):
            self._settled, self._fresh = _merged(self._settled, self._fresh), np.zeros(0, np.uint64)

    def rows(self, key: int, most: int) -> Array:
        """The latest rows under one key, newest first."""
        bounds = np.array([key, key + 1], np.uint64) << _ROW_BITS
        found = [entries[slice(*entries.searchsorted(bounds))][-most:] for entries in (self._settled, self._fresh)]
        return (np.concatenate(found)[::-1][:most] & _ROW_MASK).astype(np.intp)

    def look_up(self, keys: Array, most: int) -> tuple[Array, Array, Array, Array]:
        """For the latest entries under each key: which key, the row, and how many are newer. Then each key's total."""
        first = keys << _ROW_BITS
        last = first | _ROW_MASK
        fresh_end, settled_end = self._fresh.searchsorted(last), self._settled.searchsorted(last)
        fresh = fresh_end - self._fresh.searchsorted(first)
        totals = fresh + settled_end - self._settled.searchsorted(first)
        which, newer = spans(np.minimum(totals, most))
        entries = np.zeros(len(which), np.uint64)
        if len(self._settled):
            entries = self._settled.take((settled_end + fresh - 1)[which] - newer, mode="clip")
        waiting = np.flatnonzero(newer < fresh[which])
        entries[waiting] = self._fresh[fresh_end[which[waiting]] - 1 - newer[waiting]]
        return which, (entries & _ROW_MASK).astype(np.intp), newer, totals


def spans(lengths: Array) -> tuple[Array, Array]:
    """Lengths 2 and 3 give the owners 0 0 1 1 1 and the offsets 0 1 0 1 2."""
    owners = np.arange(len(lengths)).repeat(lengths)
    return owners, np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]


def _merged(*runs: ArrayLike) -> Array:
    entries: Array = np.concatenate(runs)
    entries.sort(kind="stable")  # which merges sorted runs in linear time
    return entries
