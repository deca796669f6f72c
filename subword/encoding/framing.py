"""Putting special tokens around ids, and padding them. Calls, datasets and batches all come here.

The work has two steps. `Padding` says where each example lies in a flat array, and fills what is
left. The framer then writes each example in its place, in one of two ways:

- A *frame* is the ids before and after one sequence. It is all that a stream of text needs.
- A *template* also lays out pairs, and gives type ids. It is told what to lay out by *windows*.

A window is five int64 numbers: the sample that it comes from, then the start and the length of its
first and second sequence in a flat array of ids. A second length of -1 means none.
"""

import functools
from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel, kernel_with_gil

SAMPLE, FIRST_START, FIRST_LENGTH, SECOND_START, SECOND_LENGTH = range(5)
FIRST, SECOND = -1, -2  # in a template, these stand for the sequences
SPECIAL, PAD = -1, -2  # in place of a token's source

Frame = tuple[Array, Array]  # the int32 ids before a sequence, and those after it
_UNWANTED = np.zeros(0, np.int32)  # in place of an array that a kernel need not fill
NO_FRAME: Frame = (_UNWANTED, _UNWANTED)


# Padding


class Padding:
    """Where examples of these lengths lie, once those that are shorter than `width` are padded.

    Example e has `offsets[e] : offsets[e + 1]` of a flat array, and its tokens from `starts[e]` on.
    """

    def __init__(self, lengths: Array, width: int, left: bool = False) -> None:
        self.lengths = lengths
        self.width = width
        self.offsets = np.empty(len(lengths) + 1, np.int64)
        self.starts = np.empty(len(lengths), np.int64)
        self.size, self.is_needed = _place(lengths, width, left, self.offsets, self.starts)
        self._filled: Array | None = None

    def blank(self, filler: int) -> Array:
        """A flat int32 array in which only the padding is written."""
        out = np.empty(self.size, np.int32)
        if self.is_needed:
            _pad(self.offsets, self.starts, self.lengths, filler, False, out)
        return out

    def shaped(self, flat: Array) -> Array:
        """With a line for each example. None may be longer than the width."""
        return flat.reshape(len(self.lengths), self.width)

    def attention_mask(self) -> Array:
        mask = np.empty(self.size, np.int32)
        _pad(self.offsets, self.starts, self.lengths, 0, True, mask)
        return self.shaped(mask)

    @property
    def filled(self) -> Array:
        """The attention mask as booleans."""
        if self._filled is None:
            self._filled = self.attention_mask().astype(bool)
        return self._filled

    def spread(self, values: Array, filler: float) -> Array:
        """Values of any type, which lie one example after another, as a padded array."""
        padded = np.full(self.filled.shape + values.shape[1:], filler, values.dtype)
        padded[self.filled] = values
        return padded


def pad_lists(examples: Iterable[Any], width: int, filler: int, left: bool) -> list[list[Any]]:
    """For examples that come as lists, which take three to ten times as long through `Padding`."""
    if left:
        return [[filler] * (width - len(example)) + list(example) for example in examples]
    return [list(example) + [filler] * (width - len(example)) for example in examples]


@kernel_with_gil
def _place(
    lengths: Array, width: int, left: bool, offsets: Array, starts: Array
) -> tuple[int, bool]:
    """Fill in `Padding`'s offsets and starts. Return its size, and whether any is padded."""
    size = 0
    is_needed = False
    offsets[0] = 0
    for example in range(len(lengths)):
        padding = max(width - lengths[example], 0)
        starts[example] = size + padding if left else size
        size += padding + lengths[example]
        offsets[example + 1] = size
        is_needed |= padding > 0
    return size, is_needed


@helper
def _fill(out: Array, start: int, stop: int, value: int) -> None:
    for offset in range(stop - start):
        out[index(start + offset)] = value


@kernel_with_gil
def _pad(
    offsets: Array, starts: Array, lengths: Array, filler: int, is_mask: bool, out: Array
) -> None:
    """Write `filler` on both sides of each example's tokens and, in a mask, 1 for each token."""
    for example in range(len(lengths)):
        stop = starts[example] + lengths[example]
        _fill(out, offsets[example], starts[example], filler)
        if is_mask:
            _fill(out, starts[example], stop, 1)
        _fill(out, stop, offsets[example + 1], filler)


# Frames


def frame_rows(ids: Array, row_ends: Array, frame: Frame, continues_a_row: bool = False) -> Array:
    """The ids with each row in a frame. `row_ends` are moved along, in place.

    A long row comes in several calls, and only the last of them has its end.
    """
    before, after = frame
    rows = len(row_ends)
    skipped = len(before) if continues_a_row else 0
    size = len(ids) + (rows or 1) * len(before) - skipped + rows * len(after)
    out = np.empty(size, np.int32)
    _frame_rows(ids, row_ends, before, skipped, after, out)
    return out


class Sequences(NamedTuple):
    """The sequences of examples that hold several each."""

    ids: Array  # one sequence after another
    lengths: Array
    counts: Array  # for each example, its number of sequences
    skipped: Array  # for each example, how much of its first sequence's frame an earlier one has


def frame_parts(
    parts: Sequences, frame: Frame, padding: Padding, pad_id: int, positions: Array = _UNWANTED
) -> Array:
    """Padded examples, with each sequence in a frame. What goes beyond an example's length is cut.

    Any `positions` get each token's place in its own frame.
    """
    before, after = frame
    out = padding.blank(pad_id)
    ids, sizes, counts, skipped = parts
    starts, lengths = padding.starts, padding.lengths
    # Numba is slow to tell a named tuple's type, so its arrays go one by one.
    _frame_parts(ids, sizes, counts, skipped, before, after, starts, lengths, out, positions)
    return padding.shaped(out)


@helper
def _put(source: Array, start: int, stop: int, out: Array, place: int, limit: int) -> int:
    """Copy as much as there is room for before `limit`, and return the next place."""
    length = min(stop - start, limit - place)
    for offset in range(length):
        out[index(place + offset)] = source[index(start + offset)]
    return place + length


@helper
def _put_framed(
    ids: Array,
    start: int,
    stop: int,
    before: Array,
    skipped: int,
    after: Array,
    out: Array,
    place: int,
    limit: int,
) -> int:
    place = _put(before, skipped, len(before), out, place, limit)
    place = _put(ids, start, stop, out, place, limit)
    return _put(after, 0, len(after), out, place, limit)


@kernel
def _frame_rows(
    ids: Array, row_ends: Array, before: Array, skipped: int, after: Array, out: Array
) -> None:
    """Write the rows in their frames. `out` has no room for the end of an unfinished one."""
    start = place = 0
    for row in range(len(row_ends)):
        stop = index(row_ends[row])
        place = _put_framed(ids, start, stop, before, skipped, after, out, place, len(out))
        row_ends[row] = place
        start, skipped = stop, 0
    if len(row_ends):
        skipped = len(before)
    _put_framed(ids, start, len(ids), before, skipped, after, out, place, len(out))


@kernel
def _frame_parts(
    ids: Array,
    part_lengths: Array,
    counts: Array,
    all_skipped: Array,
    before: Array,
    after: Array,
    starts: Array,
    lengths: Array,
    out: Array,
    positions: Array,
) -> None:
    """Write each example's sequences in their frames, as far as its length allows."""
    first = start = 0
    for example in range(len(starts)):
        place = starts[example]
        limit = place + lengths[example]
        skipped = min(all_skipped[example], len(before))
        for part in range(first, first + counts[example]):
            stop = start + part_lengths[index(part)]
            end = _put_framed(ids, start, stop, before, skipped, after, out, place, limit)
            if len(positions):
                for offset in range(end - place):
                    positions[index(place + offset)] = offset
            start, place, skipped = stop, end, 0
        first += counts[example]


# Templates


@dataclass(frozen=True, eq=False)
class Template:
    """Two layouts, whose items are (a special id or FIRST or SECOND, a type id)."""

    single: Array
    pair: Array
    trims_offsets: bool = False  # a token's offsets leave out its spaces
    keeps_prefix_space: bool = False  # except a single one at the very start
    takes_pairs: bool = True  # False if the file has no usable layout for two sequences

    def special_count(self, pair: bool) -> int:
        return len(self.pair) - 2 if pair else len(self.single) - 1

    def special_mask(self, first: Sized, second: Sized | None) -> list[int]:
        """For the example that these sequences would make: 1 at each special token."""
        lengths = {FIRST: len(first), SECOND: 0 if second is None else len(second)}
        parts = (self.single if second is None else self.pair)[:, 0].tolist()
        mask = []
        for part in parts:
            mask += [1] if part >= 0 else [0] * lengths[part]
        return mask

    @functools.cached_property
    def frame(self) -> Frame | None:
        """The ids before and after a single sequence, if there are any."""
        ids = self.single[:, 0].astype(np.int32)
        place = ids.tolist().index(FIRST)
        return (ids[:place], ids[place + 1 :]) if len(ids) > 1 else None

    def without_specials(self) -> "Template":
        single, pair = (layout[layout[:, 0] < 0] for layout in (self.single, self.pair))
        return replace(self, single=single, pair=pair)


class Layout(NamedTuple):
    """Three flat int32 arrays. `sources` says where in the ids a token was, or SPECIAL or PAD."""

    ids: Array
    type_ids: Array
    sources: Array
    offsets: Array


def single_windows(starts: Array, lengths: Array) -> Array:
    windows = np.zeros((len(starts), 5), np.int64)
    windows[:, SAMPLE] = np.arange(len(starts))
    windows[:, FIRST_START] = starts
    windows[:, FIRST_LENGTH] = lengths
    windows[:, SECOND_LENGTH] = -1
    return windows


def example_lengths(windows: Array, template: Template) -> Array:
    """Each window's number of tokens, its special ones included."""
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
) -> Layout:
    """An example for each window. Those shorter than `width` are padded to it."""
    padding = Padding(example_lengths(windows, template), width, pad_left)
    out = padding.blank(pad_id)
    type_ids = padding.blank(0)
    sources = padding.blank(PAD)
    _lay_out(ids, windows, template.single, template.pair, padding.starts, out, type_ids, sources)
    return Layout(out, type_ids, sources, padding.offsets)


def lay_out_batch(
    ids: Array, windows: Array, template: Template, width: int, pad_id: int, pad_left: bool
) -> dict[str, Array]:
    """A model's inputs, for windows that all fit in `width`."""
    padding = Padding(example_lengths(windows, template), width, pad_left)
    out = padding.blank(pad_id)
    type_ids = padding.blank(0)
    _lay_out(ids, windows, template.single, template.pair, padding.starts, out, type_ids, _UNWANTED)
    return {
        "input_ids": padding.shaped(out),
        "token_type_ids": padding.shaped(type_ids),
        "attention_mask": padding.attention_mask(),
    }


def lay_out_list(ids: list[int], template: Template) -> tuple[list[int], list[int]]:
    """One sequence's example and its type ids. On a sentence, `lay_out` is five times as slow."""
    out: list[int] = []
    type_ids: list[int] = []
    for part, type_id in template.single.tolist():
        tokens = ids if part == FIRST else [part]
        out += tokens
        type_ids += [type_id] * len(tokens)
    return out, type_ids


@kernel
def _measure(windows: Array, single_specials: int, pair_specials: int, lengths: Array) -> None:
    """Fill in what `example_lengths` returns."""
    for example in range(len(windows)):
        first, second = windows[example, FIRST_LENGTH], windows[example, SECOND_LENGTH]
        if second < 0:
            lengths[example] = first + single_specials
        else:
            lengths[example] = first + second + pair_specials


@kernel
def _lay_out(
    ids: Array,
    windows: Array,
    single: Array,
    pair: Array,
    starts: Array,
    out: Array,
    type_ids: Array,
    sources: Array,
) -> None:
    """Write each window's example at its start, following the template.

    With BERT's template, and the ids 7 8 and 9, the three arrays get:

        out       101  7  8  102  9  102
        type_ids    0  0  0    0  1    1
        sources    -1  0  1   -1  2   -1
    """
    for example in range(len(windows)):
        window, place = windows[example], starts[example]
        template = single if window[SECOND_LENGTH] < 0 else pair
        for part in range(len(template)):
            id_, type_id = template[part, 0], template[part, 1]
            if id_ >= 0:
                out[place], type_ids[place] = id_, type_id
                if len(sources):
                    sources[place] = SPECIAL
                place += 1
                continue
            start = window[FIRST_START if id_ == FIRST else SECOND_START]
            length = window[FIRST_LENGTH if id_ == FIRST else SECOND_LENGTH]
            _put(ids, start, start + length, out, place, len(out))
            _fill(type_ids, place, place + length, type_id)
            if len(sources):
                for offset in range(length):
                    sources[index(place + offset)] = start + offset
            place += length
