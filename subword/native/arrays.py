"""Allocating and growing the arrays that kernels fill."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
_CACHE_LINE, _HUGE_PAGE = 64, 1 << 21


def record(**fields: DTypeLike) -> np.dtype:
    """The dtype of a struct whose fields kernels read by name."""
    return np.dtype(list(fields.items()), align=True)


def grown(array: Array, size: int) -> Array:
    """`array` if it has `size` items, or else a copy with room to spare, filled up with zeros."""
    if size <= len(array):
        return array
    larger = np.zeros(max(size, 2 * len(array)), array.dtype)
    larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # quick for records too
    return larger


def aligned_zeros(size: int) -> Array:
    """Zeroed int64 values that start on a cache line or, if they fill one, on a huge page.

    They are written at once: a fresh page that is read first, as a hash table's is, faults twice.
    """
    boundary = _HUGE_PAGE if 8 * size >= _HUGE_PAGE else _CACHE_LINE
    spare = np.empty(size + boundary // 8, np.int64)
    zeros = spare[-spare.ctypes.data % boundary // 8 :][:size]
    zeros[:] = 0
    return zeros


def expect_reads(reads: int, *tables: Array) -> None:
    """Bring tables into the processor's cache, if so many reads at random would touch many lines.

    Reading one through in order is several times quicker than waiting for each line in its turn.
    Plain reads do that as quickly as prefetch instructions.
    """
    for table in tables:
        if 0 < table.nbytes <= 4 * reads * _CACHE_LINE:
            table[:: _CACHE_LINE // table.itemsize].max()


def offsets_of(lengths: Any) -> Array:
    """0, then the running total of `lengths`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def lengths_of(rows: Sequence[Any]) -> Array:
    """The length of each row."""
    return np.fromiter(map(len, rows), np.int64, len(rows))


def ranges(starts: Array, lengths: Array) -> Array:
    """The indices of several ranges, one after another."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def code_points(text: str) -> Array:
    """The number of each character."""
    return np.frombuffer(text.encode("utf-32-le"), "<i4").astype(np.int32)
