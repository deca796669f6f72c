"""Documents joined into one stream, with tokens that mark their ends, and cut into full rows.

The plan has each document's start and length in the text. For each row it has the first document,
and how many tokens of that, counting its marks, are *done*: held by earlier rows.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.pretraining.documents import put
from subword.pretraining.npy import Spool
from subword.pretraining.text import RunningText

_ROWS_AT_ONCE = 1 << 17


class Marks(NamedTuple):
    """The ids before each document, and the one or none after it."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    after_last: bool = True


class PackedExamples:
    """The stream in rows of `width`. Only the last may be shorter.

    `documents` gives their starts and lengths in the text, some at a time.
    """

    def __init__(
        self, text: RunningText, documents: Iterable[tuple[Array, Array]], marks: Marks, width: int
    ) -> None:
        self._text, self._width, self._size = text, width, 0
        self._before = np.array(marks.before, np.int32)
        self._after = np.array(marks.after, np.int32)
        each = len(marks.before) + len(marks.after)
        with Spool(2) as extents, Spool(2) as rows:
            for starts, lengths in documents:
                edges = offsets_of(lengths + each) + self._size
                self._size = int(edges[-1])
                while rows.rows < len(self):
                    places = np.arange(rows.rows, min(rows.rows + _ROWS_AT_ONCE, len(self))) * width
                    firsts = edges.searchsorted(places, "right") - 1
                    rows.append(np.stack((extents.rows + firsts, places - edges[firsts]), axis=1))
                extents.append(np.stack((starts, lengths), axis=1))
            rows.append([[extents.rows, 0]])
            self._extents, self._rows = extents.mapped(), rows.mapped()
        self.num_marks = each * len(self._extents)
        if self._size and not marks.after_last:
            self._size -= len(marks.after)
            self.num_marks -= len(marks.after)

    def __len__(self) -> int:
        return -(-self._size // self._width)

    def __getitem__(self, numbers: Array) -> tuple[Array, Array]:
        """The rows' ids, and their lengths. What lies beyond a row's length is not set."""
        counts, done = np.empty((2, len(numbers)), np.int64)
        _count(self._rows, numbers, counts, done)
        starts, lengths = np.empty((2, counts.sum()), np.int64)
        rules = (len(self._before), len(self._after), self._width)
        _cut(self._extents, self._rows, numbers, counts, *rules, starts, lengths)
        ids, _ = self._text.gather(starts, lengths)
        rows = np.empty((len(numbers), self._width), np.int32)
        _join(ids, lengths, counts, done, self._before, self._after, rows)
        return rows, np.minimum(self._size - numbers * self._width, self._width)


@kernel
def _count(rows: Array, numbers: Array, counts: Array, done: Array) -> None:
    """Find how many documents each of some rows has a piece of, and what is done of the first."""
    for place in range(len(numbers)):
        row = numbers[place]
        counts[place] = rows[row + 1, 0] - rows[row, 0] + (rows[row + 1, 1] > 0)
        done[place] = rows[row, 1]


@kernel
def _cut(
    extents: Array,
    rows: Array,
    numbers: Array,
    counts: Array,
    before: int,
    after: int,
    width: int,
    starts: Array,
    lengths: Array,
) -> None:
    """Write the range of text that each piece holds, given the numbers of marks around it."""
    piece = 0
    for place in range(len(numbers)):
        first = rows[numbers[place], 0]
        column = before - rows[numbers[place], 1]  # where the document's text starts
        for document in range(first, first + counts[place]):
            length = extents[document, 1]
            skipped = max(-column, 0)
            starts[piece] = extents[document, 0] + skipped
            lengths[piece] = max(min(length, width - column) - skipped, 0)
            column += length + after + before
            piece += 1


@kernel
def _join(
    ids: Array, lengths: Array, counts: Array, done: Array, before: Array, after: Array, out: Array
) -> None:
    """Write each row's pieces, which lie one after another in `ids`, between their marks.

    A row's last piece fills it unless its document ends there, so its end mark falls off the edge.
    """
    first, source = 0, index(0)
    for row in range(len(out)):
        place, skipped = index(0), min(done[row], len(before))
        for piece in range(first, first + counts[row]):
            length = lengths[index(piece)]
            place = put(before, skipped, len(before) - skipped, out[row], place)
            place = put(ids, source, length, out[row], place)
            place = put(after, index(0), len(after), out[row], place)
            source += length
            skipped = 0
        first += counts[row]
