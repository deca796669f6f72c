"""The ways to make rows of a dataset. Each has a length, and gives any examples by their numbers.

Lines and pairs give windows (see `framing`), documents give `Pieces`, and packed text ids.
"""

from typing import Any

import numpy as np

from subword.encoding.framing import single_windows
from subword.native.arrays import Array, offsets_of
from subword.native.jit import kernel
from subword.pretraining.documents import DocumentExamples
from subword.pretraining.joining import Marks, PackedExamples
from subword.pretraining.npy import Spool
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
    *,
    truncate: bool,
    marks: Marks | None,
) -> tuple[RunningText, Any]:
    """Examples of one of `KINDS`, for rows with `room` tokens beside one frame's `specials`.

    With no `marks`, packed text runs on from one document to the next as from line to line.
    """
    if kind == "lines":
        return text, LineExamples(text.store, room, truncate)
    if kind == "pairs":
        text = _in_sentences(text)
        return text, plan_pairs(text, room, short_seq_prob, passes, seed)
    if kind == "documents":
        text = _within_documents(text)
        return text, DocumentExamples(text, room + specials, specials)
    if marks is None:
        whole = text.extents(np.array([0, len(text.store.row_offsets) - 1]))
        return text, PackedExamples(text, [whole], Marks(), room)
    return plan_causal(text, room, marks)


def plan_causal(text: RunningText, width: int, marks: Marks) -> tuple[RunningText, PackedExamples]:
    text = _within_documents(text)
    return text, PackedExamples(text, text.documents(), marks, width)


def _within_documents(text: RunningText) -> RunningText:
    """Where each document is one row, as a record is, no line end need be looked for."""
    has_lines = len(text.store.row_offsets) != len(text.store.document_offsets)
    return text if has_lines else text._replace(line_end=None)


def _in_sentences(text: RunningText) -> RunningText:
    """With a row for each line. The lines of a record have their own line ends among their ids."""
    store, sentences = text.store, text.store.sentences()
    if sentences is store:
        return text
    has_lines = np.count_nonzero(np.diff(store.row_offsets)) >= len(store.document_offsets)
    return RunningText(sentences, text.line_end if has_lines else None)


class LineExamples:
    """Each row that has a token. A long one goes on in further examples, or is cut to the room.

    Only the *odd* rows are listed, which make no example or several: each with its number, its
    first example, and the example after its last. The rows between them make one each.
    """

    def __init__(self, store: Store, room: int, truncate: bool) -> None:
        self._store, self._offsets = store, np.asarray(store.row_offsets)
        self._room, self._truncate = room, truncate
        self._size = self.long_rows = self.tokens_beyond = 0
        with Spool() as firsts, Spool(2) as rows_and_stops:
            firsts.append([0])  # as if an empty row came before all
            rows_and_stops.append([[-1, 0]])
            for first in range(0, len(self._offsets), _ROWS_AT_ONCE):
                offsets = self._offsets[first : first + _ROWS_AT_ONCE + 1]
                if (offsets[1:] < offsets[:-1]).any():
                    raise store.damaged()
                lengths = np.diff(offsets)
                counts = np.minimum(lengths, 1) if truncate else -(-lengths // room)
                edges = offsets_of(counts) + self._size
                odd = np.flatnonzero(counts != 1)
                firsts.append(edges[odd])
                rows_and_stops.append(np.stack((first + odd, edges[odd + 1]), axis=1))
                self._size = int(edges[-1])
                self.long_rows += int(np.count_nonzero(lengths > room))
                self.tokens_beyond += int(np.maximum(lengths - room, 0).sum())
            self._firsts, self._rows_and_stops = firsts.mapped(), rows_and_stops.mapped()

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, numbers: Array) -> Array:
        rows, parts = np.empty((2, len(numbers)), np.int64)
        _find_parts(self._firsts, self._rows_and_stops, numbers, rows, parts)
        starts = self._offsets[rows] + parts * self._room
        lengths = self._offsets[rows + 1] - starts
        if self._truncate:
            return single_windows(*self._store.cut(starts, lengths, self._room))
        return single_windows(starts, np.minimum(lengths, self._room))


@kernel
def _find_parts(
    firsts: Array, rows_and_stops: Array, numbers: Array, rows: Array, parts: Array
) -> None:
    """Find the row of each example, and which of that row's examples it is.

    The searches for the last odd row take their steps together, so that many reads are under way.
    """
    for place in range(len(numbers)):
        rows[place] = 0
    left = len(firsts)
    while left > 1:
        half = left >> 1
        for place in range(len(numbers)):
            rows[place] += half * (firsts[rows[place] + half] <= numbers[place])
        left -= half
    for place in range(len(numbers)):
        odd, number = rows[place], numbers[place]
        stop = rows_and_stops[odd, 1]
        rows[place] = rows_and_stops[odd, 0] + max(number - stop + 1, 0)
        parts[place] = number - firsts[odd] if number < stop else 0
