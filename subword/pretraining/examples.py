"""The three ways to make rows of a dataset. Each gives any example by its number."""

from typing import Protocol

import numpy as np

from subword.encoding.calls.layout import single_windows
from subword.native.arrays import Array
from subword.pretraining.store import Store

KINDS = ("lines", "packed", "pairs")
_ROWS_AT_ONCE = 1 << 20


class Examples(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, numbers: Array) -> Array:
        """Windows on the dataset's flat ids."""


class LineExamples:
    """Each row that has a token, cut to the room."""

    def __init__(self, store: Store, room: int) -> None:
        self._store, self._offsets, self._room = store, np.asarray(store.row_offsets), room
        empty, self.cut = [np.zeros(0, np.int64)], 0
        for first in range(0, len(self._offsets), _ROWS_AT_ONCE):
            lengths = np.diff(self._offsets[first : first + _ROWS_AT_ONCE + 1])
            empty.append(first + np.flatnonzero(lengths == 0))
            self.cut += int(np.count_nonzero(lengths > room))
        rows = np.concatenate(empty)
        self._examples_before_empty = rows - np.arange(len(rows))

    def __len__(self) -> int:
        return len(self._offsets) - 1 - len(self._examples_before_empty)

    def __getitem__(self, numbers: Array) -> Array:
        rows = numbers + self._examples_before_empty.searchsorted(numbers, "right")
        starts = self._offsets[rows]
        return single_windows(
            *self._store.cut(starts, self._offsets[rows + 1] - starts, self._room)
        )


class PackedExamples:
    """The whole text in order, cut into full rows. Only the last may be shorter."""

    def __init__(self, store: Store, room: int) -> None:
        self._tokens, self._room = int(store.shard_offsets[-1]), room

    def __len__(self) -> int:
        return -(-self._tokens // self._room)

    def __getitem__(self, numbers: Array) -> Array:
        starts = numbers * self._room
        return single_windows(starts, np.minimum(self._tokens - starts, self._room))
