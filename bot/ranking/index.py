"""Compact arrays that grow cheaply: a column of records, and an index from keys to the changes stored under them."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64((1 << 24) - 1)


class Column:
    def __init__(self, kind: DTypeLike, *shape: int) -> None:
        self._buffer: Array = np.zeros((0, *shape), kind)
        self._length = 0

    @property
    def values(self) -> Array:
        return self._buffer[: self._length]

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def extend(self, rows: Array | list[Any]) -> None:
        end = self._length + len(rows)
        if end > len(self._buffer):
            spare = np.zeros((len(rows) + self._length // 8, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer = np.concatenate([self.values, spare])
        if len(rows):
            self._buffer[self._length : end] = rows
        self._length = end


class Index:
    """Maps keys to rows, stored in key order. New entries wait in a small sorted array of packed (key, row) pairs."""

    def __init__(self) -> None:
        self._keys: Array = np.zeros(0, np.uint64)
        self._starts: Array = np.zeros(1, np.int32)
        self._rows: Array = np.zeros(0, np.uint8)
        self._pending: Array = np.zeros(0, np.uint64)

    @property
    def nbytes(self) -> int:
        return self._keys.nbytes + self._starts.nbytes + self._rows.nbytes + self._pending.nbytes

    def extend(self, keys: Array, rows: Array) -> None:
        """Stores each row under its key. The rows must be later than all that came before."""
        self._pending = _merged(self._pending, np.sort(keys << _ROW_BITS | rows.astype(np.uint64)))
        if len(self._pending) > 8 * isqrt(len(self._rows)):
            self._flush()

    def look_up(self, keys: Array, most: int) -> tuple[Array, Array, Array, Array]:
        """Finds the latest `most` entries under each key.

        Three arrays give each entry's position in `keys`, its row, and how many entries under that key are newer. The
        fourth gives each key's total number of entries.
        """
        first = keys << _ROW_BITS
        pending_end = self._pending.searchsorted(first | _ROW_MASK)
        pending = pending_end - self._pending.searchsorted(first)
        end = pending + self._starts[self._keys.searchsorted(keys, "right")]
        totals = end - self._starts[self._keys.searchsorted(keys)]
        which, newer = spans(np.minimum(totals, most))
        rows = self._rows.take((end - 1)[which] - newer, mode="clip").astype(np.intp)
        in_pending = (newer < pending[which]).nonzero()[0]
        rows[in_pending] = self._pending[pending_end[which[in_pending]] - 1 - newer[in_pending]] & _ROW_MASK
        return which, rows, newer, totals

    def _flush(self) -> None:
        keys, rows = self._pending >> _ROW_BITS, self._pending & _ROW_MASK
        positions = self._starts[self._keys.searchsorted(keys, "right")]
        self._rows = np.insert(self._rows.astype(np.min_scalar_type(rows.max()), copy=False), positions, rows)
        known = _merged(self._keys, keys)
        known = known[np.append(True, known[1:] != known[:-1])]
        starts = self._starts[self._keys.searchsorted(known)] + keys.searchsorted(known)
        self._keys, self._starts = known, np.append(starts, len(self._rows)).astype(np.int32)
        self._pending = np.zeros(0, np.uint64)


def spans(lengths: Array) -> tuple[Array, Array]:
    """Each element's span and its offset in it: lengths 2 and 3 give 0 0 1 1 1 and 0 1 0 1 2."""
    owners = np.arange(len(lengths)).repeat(lengths)
    return owners, np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]


def _merged(*runs: ArrayLike) -> Array:
    entries: Array = np.concatenate(runs)
    # The stable sort merges sorted runs in linear time.
    entries.sort(kind="stable")
    return entries
