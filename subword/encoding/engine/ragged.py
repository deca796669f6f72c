"""Rows of ids of unequal length, in one array."""

import operator
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, overload

import numpy as np

from subword.native.arrays import Array, offsets_of, ranges
from subword.stored.pickles import PickledFields

_MOST_RESERVED = 1 << 28


@dataclass(frozen=True, eq=False)
class RaggedIds(PickledFields):
    """Row i is `ids[row_offsets[i] : row_offsets[i + 1]]`. Index it for a row, or slice it.

    Attributes:
        ids: The ids of all rows, as int32.
        row_offsets: Where each row starts, and where the last one ends, as int64.
    """

    ids: Array
    row_offsets: Array

    def __len__(self) -> int:
        return len(self.row_offsets) - 1

    @overload
    def __getitem__(self, rows: int) -> Array: ...
    @overload
    def __getitem__(self, rows: slice) -> "RaggedIds": ...
    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            starts = self.row_offsets[:-1][rows]
            lengths = self.lengths[rows]
            return RaggedIds(self.ids[ranges(starts, lengths)], offsets_of(lengths))
        row = range(len(self))[operator.index(rows)]
        return self.ids[self.row_offsets[row] : self.row_offsets[row + 1]]

    def __iter__(self) -> Iterator[Array]:
        return (self.ids[start:stop] for start, stop in pairwise(self.row_offsets.tolist()))

    @property
    def lengths(self) -> Array:
        """The number of ids in each row."""
        return np.diff(self.row_offsets)

    def tolist(self) -> list[list[int]]:
        """The rows as lists."""
        return split_list(self.ids.tolist(), self.row_offsets)


def split_list(values: list[Any], offsets: Array) -> list[list[Any]]:
    return [values[start:stop] for start, stop in pairwise(offsets.tolist())]


def join_parts(parts: Iterable[tuple[Array, Array]], text_bytes: int = 0) -> RaggedIds:
    """Join (ids, row ends) parts as they come, so that each is freed while it is still in cache.

    There is room at first for an id to each byte of the text, so that they seldom move.
    """
    ids = np.empty(0, np.int32)
    size = 0
    offsets = [np.zeros(1, np.int64)]
    with suppress(MemoryError):  # the address space may be limited
        ids = np.empty(min(text_bytes, _MOST_RESERVED), np.int32)
    for part, row_ends in parts:
        if size + len(part) > len(ids):
            larger = np.empty(2 * size + len(part), np.int32)
            larger[:size] = ids[:size]
            ids = larger
        ids[size : size + len(part)] = part
        offsets.append(row_ends + size)
        size += len(part)
    ids.resize(size, refcheck=False)
    return RaggedIds(ids, np.concatenate(offsets))
