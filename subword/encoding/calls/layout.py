"""Laying windows of ids out as rows, with their special tokens and padding.

A *window* is a row of five int64 numbers: the sample that it comes from, then the start and the
length of its first and second sequence in a flat array of ids. A second length of -1 means none.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.calls.template import FIRST, Template
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel

SAMPLE, FIRST_START, FIRST_LENGTH, SECOND_START, SECOND_LENGTH = range(5)
SPECIAL, PAD = -1, -2


class Rows(NamedTuple):
    """Three flat int32 arrays. `sources` says where in the ids a token was, or SPECIAL or PAD."""

    ids: Array
    type_ids: Array
    sources: Array
    offsets: Array


def single_windows(starts: Array, lengths: Array) -> Array:
    windows = np.zeros((len(starts), 5), np.int64)
    windows[:, SAMPLE], windows[:, SECOND_LENGTH] = np.arange(len(starts)), -1
    windows[:, FIRST_START], windows[:, FIRST_LENGTH] = starts, lengths
    return windows


def row_lengths(windows: Array, template: Template) -> Array:
    lengths = np.empty(len(windows), np.int64)
    _measure(windows, template.special_count(False), template.special_count(True), lengths)
    return lengths


def lay_out(
    ids: Array,
    windows: Array,
    template: Template,
    width: int = 0,
    pad_id: int = 0,
    pad_left: bool = False,
) -> Rows:
    """Rows shorter than `width` are padded to it."""
    offsets = np.zeros(len(windows) + 1, np.int64)
    np.maximum(row_lengths(windows, template), width).cumsum(out=offsets[1:])
    size = int(offsets[-1])
    rows = Rows(
        np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32), offsets
    )
    _lay_out(ids, windows, template.single, template.pair, pad_id, pad_left, *rows)
    return rows


@helper
def _length(window: Array, single_specials: int, pair_specials: int) -> int:
    """A window's number of tokens, its special ones included."""
    second = window[SECOND_LENGTH]
    return window[FIRST_LENGTH] + (single_specials if second < 0 else second + pair_specials)


@kernel
def _measure(windows: Array, single_specials: int, pair_specials: int, lengths: Array) -> None:
    """Fill `lengths` with each window's number of tokens, its special ones included."""
    for row in range(len(windows)):
        lengths[row] = _length(windows[row], single_specials, pair_specials)


@kernel
def _lay_out(
    ids: Array,
    windows: Array,
    single: Array,
    pair: Array,
    pad_id: int,
    pad_left: bool,
    out: Array,
    type_ids: Array,
    sources: Array,
    offsets: Array,
) -> None:
    """Write each window's row, following the template, and pad it to the room that it has.

    With BERT's template, the ids 7 8 and 9, and room for 7, the three arrays get:

        out       101  7  8  102  9  102   0
        type_ids    0  0  0    0  1    1   0
        sources    -1  0  1   -1  2   -1  -2
    """
    for row in range(len(windows)):
        window, start, stop = windows[row], offsets[row], offsets[row + 1]
        padding = stop - start - _length(window, len(single) - 1, len(pair) - 2)
        for offset in range(padding):
            place = index((start if pad_left else stop - padding) + offset)
            out[place], type_ids[place], sources[place] = pad_id, 0, PAD
        position = start + padding * pad_left
        template = single if window[SECOND_LENGTH] < 0 else pair
        for part in range(len(template)):
            id_, type_id = template[part, 0], template[part, 1]
            if id_ >= 0:
                out[position], type_ids[position], sources[position] = id_, type_id, SPECIAL
                position += 1
                continue
            source = window[FIRST_START if id_ == FIRST else SECOND_START]
            length = window[FIRST_LENGTH if id_ == FIRST else SECOND_LENGTH]
            for offset in range(length):
                place, origin = index(position + offset), index(source + offset)
                out[place], type_ids[place], sources[place] = ids[origin], type_id, origin
            position += length
