"""The ways to make rows of a dataset. Each has a length, and gives any examples by their numbers.

Lines, packed text and pairs give windows (see `calls/layout.py`); the others give `Pieces`.
"""

from typing import Any

import numpy as np

from subword.encoding.calls.layout import single_windows
from subword.native.arrays import Array
from subword.pretraining.documents import CausalExamples, DocumentExamples
from subword.pretraining.pairs import plan_pairs
from subword.pretraining.store import Store
from subword.pretraining.text import RunningText

KINDS = ("lines", "packed", "documents", "pairs")
_ROWS_AT_ONCE = 1 << 20


def plan_examples(
    kind: str,
    text: RunningText,
    room: int,
    specials: int,
    short_seq_prob: float,
    passes: int,
    seed: int,
) -> tuple[RunningText, Any]:
    """Examples of one of `KINDS`, for rows with `room` tokens beside one frame's `specials`."""
    if kind == "lines":
        return text, LineExamples(text.store, room)
    if kind == "packed":
        return text, PackedExamples(text, room)
    if kind == "pairs":
        return text, plan_pairs(text, room, short_seq_prob, passes, seed)
    text = _within_documents(text)
    return text, DocumentExamples(text, room + specials, specials)


def plan_causal(text: RunningText, width: int) -> tuple[RunningText, CausalExamples]:
    text = _within_documents(text)
    return text, CausalExamples(text, width)


def _within_documents(text: RunningText) -> RunningText:
    """Where each document is one row, as a record is, no line end need be looked for."""
    has_lines = len(text.store.row_offsets) != len(text.store.document_offsets)
    return text if has_lines else text._replace(line_end=None)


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

    _start = 0

    def __init__(self, text: RunningText, room: int) -> None:
        starts, lengths = text.extents(np.array([0, len(text.store.row_offsets) - 1]))
        self._start, self._tokens, self._room = int(starts.sum()), int(lengths.sum()), room

    def __len__(self) -> int:
        return -(-self._tokens // self._room)

    def __getitem__(self, numbers: Array) -> Array:
        done = numbers * self._room
        return single_windows(self._start + done, np.minimum(self._tokens - done, self._room))
