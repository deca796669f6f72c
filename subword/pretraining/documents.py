"""Rows that hold several whole documents, each in a frame of special tokens."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, offsets_of, ranges
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.pretraining.npy import Spool
from subword.pretraining.packing import pack
from subword.pretraining.text import RunningText

_PIECES_AT_ONCE = 1 << 17  # packed together; only the last row of each lot is left unfilled


class Pieces(NamedTuple):
    """Ranges of the running text, and how many of them each row has."""

    starts: Array
    lengths: Array
    counts: Array


class Frame(NamedTuple):
    """The ids around each piece, and the padding of a row."""

    before: Array
    after: Array
    pad_id: int
    pad_left: bool


class DocumentExamples:
    """Whole documents, packed into rows of `width`. Each needs room for `specials` more tokens."""

    def __init__(self, text: RunningText, width: int, specials: int) -> None:
        with Spool(2) as pieces, Spool() as row_offsets:
            row_offsets.append([0])
            for starts, lengths in _pieces(text, width - specials):
                order, row_ends = pack(lengths + specials, width)
                row_offsets.append(row_ends + pieces.rows)
                pieces.append(np.stack((starts[order], lengths[order]), axis=1))
            self._pieces, self._row_offsets = pieces.mapped(), row_offsets.mapped()

    def __len__(self) -> int:
        return len(self._row_offsets) - 1

    def __getitem__(self, numbers: Array) -> Pieces:
        firsts = self._row_offsets[numbers]
        counts = self._row_offsets[numbers + 1] - firsts
        starts, lengths = self._pieces.take(ranges(firsts, counts), axis=0).T.copy()
        return Pieces(starts, lengths, counts)


def _pieces(text: RunningText, room: int) -> Iterator[tuple[Array, Array]]:
    """The documents' starts and lengths, some at a time. One over `room` is cut into several."""
    for starts, lengths in text.documents():
        firsts = offsets_of(-(-lengths // room))
        for first in range(0, firsts[-1], _PIECES_AT_ONCE):
            numbers = np.arange(first, min(first + _PIECES_AT_ONCE, firsts[-1]))
            documents = firsts.searchsorted(numbers, "right") - 1
            done = (numbers - firsts[documents]) * room
            yield starts[documents] + done, np.minimum(lengths[documents] - done, room)


def lay_out_pieces(text: RunningText, pieces: Pieces, frame: Frame, width: int) -> dict[str, Array]:
    """Rows of framed pieces. Positions start again at each piece, and are 0 in the padding."""
    ids, _ = text.gather(pieces.starts, pieces.lengths)
    names = ("input_ids", "attention_mask", "position_ids")
    batch = {name: np.empty((len(pieces.counts), width), np.int32) for name in names}
    _lay_out(ids, pieces.lengths, pieces.counts, *frame, *batch.values())
    return batch


@helper
def put(source: Array, start: int, length: int, row: Array, place: int) -> int:
    """Copy as much as the row has room for, and return the next place."""
    length = min(length, len(row) - place)
    for offset in range(length):
        row[index(place + offset)] = source[index(start + offset)]
    return place + length


@kernel
def _lay_out(
    ids: Array,
    lengths: Array,
    counts: Array,
    before: Array,
    after: Array,
    pad_id: int,
    pad_left: bool,
    out: Array,
    attention: Array,
    positions: Array,
) -> None:
    """Write each row's pieces, which lie one after another in `ids`, with frames and padding."""
    width, first, source = out.shape[1], 0, index(0)
    for row in range(len(out)):
        size = counts[row] * (len(before) + len(after))
        for piece in range(first, first + counts[row]):
            size += lengths[index(piece)]
        place = (width - size) * pad_left
        for offset in range(size):
            attention[row, index(place + offset)] = 1
        for offset in range(width - size):
            pad = index(offset if pad_left else size + offset)
            out[row, pad], attention[row, pad], positions[row, pad] = pad_id, 0, 0
        for piece in range(first, first + counts[row]):
            start, length = place, lengths[index(piece)]
            place = put(before, index(0), len(before), out[row], place)
            place = put(ids, source, length, out[row], place)
            place = put(after, index(0), len(after), out[row], place)
            for offset in range(place - start):
                positions[row, index(start + offset)] = offset
            source += length
        first += counts[row]
