"""Cutting UTF-8 into *spans*, 64 bytes at a time.

A span is raw text that the exact pipeline (`WordFinder.split`) turns into the same words alone as
in its place. Most spans are one word. Counting and encoding look spans up in a table, and only
those that are new go through the pipeline. A cut may always be left out, so whatever could make
one unsafe, such as the `[` of `[MASK]`, is put in the class `JOINS`.

The work goes in stages of a few kilobytes that stay in the processor's cache: first the spans,
then their keys, with a prefetch of each slot, and only then the caller's look-ups.
"""

from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, record
from subword.native.intrinsics import (
    after,
    bits_below,
    byte_set,
    bytes_between,
    bytes_in,
    count_bits,
    index,
    lowest_bit,
    prefetch,
    runs_from,
    sorts_before,
    wide,
    without_lowest_bit,
)
from subword.native.jit import helper, kernel, routine
from subword.native.strings import home_of, key_of
from subword.pipeline.chars import read_utf8

# The styles of cutting, and what the classes of characters mean in each.
DROPS_SPACES = 0  # SPACES are left out, and each of the MARKS is a span
KEEPS_SPACES = 1  # a space starts a span, unless it follows JOINS; LETTERS and MARKS part
PUNCTUATION_LEADS = 2  # the same, but LETTERS stay with the MARKS before them
JOINS, SPACES, MARKS, LETTERS = range(4)
SOLID = SPACES  # where spaces are kept: no cut but before a space that follows it
GUARD_BITS = 16

_WINDOW = 64
_STAGE_BYTES = 4096
STAGE_SPANS = _STAGE_BYTES + 2 * _WINDOW  # the most spans, or rows, in a stage

_SPAN = record(start=np.int32, stop=np.int32, home=np.int64, head=np.int64, tail=np.int64)
_ROW = record(stop=np.int32, spans=np.int32)  # its last byte, and the stage's spans before that


class Guards(NamedTuple):
    """No cut is made at a space whose neighbours share a bit. The last item is for the rest."""

    before: Array  # by code point
    after: Array
    attaches: Array  # it may change the character before it, whose bits then say nothing


class Cuts(NamedTuple):
    style: int
    ranges: Array  # by code point, the number of its range: neighbours that are of one class
    classes: Array  # by range
    edges: Array  # each range's first character, and then one past the last, in four bytes each
    spaces: Array  # this and the next two: the ASCII characters of a class
    marks: Array
    letters: Array
    guards: Guards | None  # None is a type of its own to Numba, which then leaves their code out
    stand_in: int  # to put before a later span, if a text's start is treated differently


class Stage(NamedTuple):
    spans: Array
    rows: Array


def make_cuts(style: int, classes: Array, guards: Guards | None = None, stand_in: int = 0) -> Cuts:
    """`classes` is by code point."""
    is_first = np.append(True, classes[1:] != classes[:-1])
    is_first[0x80] = True
    firsts = np.flatnonzero(is_first)
    numbers = np.arange(len(firsts), dtype=np.uint16 if len(firsts) < 1 << 16 else np.uint32)
    ranges = np.repeat(numbers, np.diff(firsts, append=len(classes)))
    spelt = [chr(code).encode(errors="surrogatepass") for code in firsts.tolist()]
    # As signed bytes, 0x80 is the least: what follows a shorter character then makes no difference.
    padded = bytearray().join(edge.ljust(4, b"\x80") for edge in (*spelt, b"\xf5"))
    edges = np.frombuffer(padded, np.uint8)
    spaces, marks, letters = (byte_set(classes[:0x80] == kind) for kind in (SPACES, MARKS, LETTERS))
    return Cuts(style, ranges, classes[firsts], edges, spaces, marks, letters, guards, stand_in)


def empty_stage() -> Stage:
    return Stage(np.empty(STAGE_SPANS, _SPAN), np.empty(STAGE_SPANS, _ROW))


@helper
def _classify(data: Array, position: int, inside: int, cuts: Cuts) -> tuple[int, int, int]:
    """Masks of the first bytes of the window's spaces, marks and letters.

    A script's letters are mostly in one range, so one look-up settles nearly a whole window.
    """
    low_bits = high_bits = 0  # of the class of each character beyond ASCII
    leads = bytes_between(data, position, 0xC2, 0xF4) & inside
    while leads:
        bit = lowest_bit(leads)
        number = index(cuts.ranges[index(read_utf8(data, position + bit)[0])])
        alike = leads & sorts_before(data, position, cuts.edges, 4 * number + 4)
        alike = (alike & ~sorts_before(data, position, cuts.edges, 4 * number)) | 1 << bit
        low_bits |= alike * (cuts.classes[number] & 1)
        high_bits |= alike * (cuts.classes[number] >> 1)
        leads &= ~alike
    return (
        bytes_in(data, position, cuts.spaces) | (low_bits & ~high_bits),
        bytes_in(data, position, cuts.marks) | (high_bits & ~low_bits),
        bytes_in(data, position, cuts.letters) | (low_bits & high_bits),
    )


@helper
def _is_guarded(data: Array, space: int, guards: Guards) -> bool:
    rest, last = len(guards.before) - 1, max(space - 1, 0)
    while last > 0 and data[index(last)] & 0xC0 == 0x80:
        last -= 1
    code, _ = read_utf8(data, last)
    bits = guards.before[index(min(code, rest))]
    if bits == 0:
        return False
    _, size = read_utf8(data, space)
    first, first_size = read_utf8(data, space + size)
    second, _ = read_utf8(data, space + size + first_size)
    return guards.attaches[min(second, rest)] or bits & guards.after[min(first, rest)] != 0


@helper
def _guarded(data: Array, position: int, spaces: int, guards: Guards | None) -> int:
    """Those of the window's `spaces` that an added token may hold."""
    found = 0
    if guards is not None:
        while spaces:
            bit, spaces = lowest_bit(spaces), without_lowest_bit(spaces)
            found |= wide(_is_guarded(data, position + bit, guards)) << bit
    return found


@helper
def _write_starts(spans: Array, count: int, position: int, mask: int) -> int:
    """Eight at a time, writing past the end: a test of each bit would often be mispredicted."""
    total = count + count_bits(mask)
    while count < total:
        for ahead in range(8):
            spans[index(count + ahead)].start = position + lowest_bit(mask)
            mask = without_lowest_bit(mask)
        count += 8
    return total


@helper
def _write_stops(spans: Array, count: int, position: int, mask: int) -> int:
    total = count + count_bits(mask)
    while count < total:
        for ahead in range(8):
            spans[index(count + ahead)].stop = position + lowest_bit(mask)
            mask = without_lowest_bit(mask)
        count += 8
    return total


@routine
def _cut(
    data: Array, position: int, size: int, row_end: int, cuts: Cuts, stage: Stage
) -> tuple[int, int, int]:
    """Fill a stage from `position`, a cut. Return its spans, its rows, and the next such cut."""
    enough = position + _STAGE_BYTES
    started = stopped = rows = 0
    space = mark = letter = kept = 0  # masks of the window before
    while position <= size and (position < enough or (started and not stopped)):
        inside = bits_below(size - position)
        row_ends = bytes_between(data, position, row_end, row_end) & inside
        tails = bytes_between(data, position, 0x80, 0xBF)
        was_space, was_mark, was_letter, was_kept = space, mark, letter, kept
        space, first_of_mark, letter = _classify(data, position, inside, cuts)
        if cuts.style == DROPS_SPACES:
            space &= ~_guarded(data, position, space & inside, cuts.guards)
        space |= runs_from(after(space, was_space), tails)
        mark = first_of_mark | runs_from(after(first_of_mark, was_mark), tails)
        kept = inside & ~row_ends
        if cuts.style == DROPS_SPACES:
            kept &= ~space
            starts = first_of_mark | (after(mark, was_mark) & ~tails)
        else:
            letter |= runs_from(after(letter, was_letter), tails)
            starts = bytes_between(data, position, 0x20, 0x20) & inside
            starts &= after(space | mark | letter, was_space | was_mark | was_letter)
            starts &= ~_guarded(data, position, starts, cuts.guards)
            starts |= mark & after(letter, was_letter)
            if cuts.style == KEEPS_SPACES:
                starts |= letter & after(mark, was_mark)
        starts = kept & (starts | ~after(kept, was_kept))
        while row_ends:
            row, bit = stage.rows[rows], lowest_bit(row_ends)
            row.stop, row.spans = position + bit, started + count_bits(starts & bits_below(bit))
            rows, row_ends = rows + 1, without_lowest_bit(row_ends)
        started = _write_starts(stage.spans, started, position, starts)
        stops = after(kept, was_kept) & (starts | ~kept)
        stopped = _write_stops(stage.spans, stopped, position, stops)
        position += _WINDOW
    if started > stopped:
        return stopped, rows, stage.spans[stopped].start
    while position < size and data[position] & 0xC0 == 0x80:  # the rest of a dropped space
        position += 1
    return stopped, rows, min(position, size)


@helper
def scan(
    data: Array, position: int, size: int, row_end: int, cuts: Cuts, stage: Stage, slots: Array
) -> tuple[int, int, int]:
    """Fill a stage with spans and their keys. Return its spans, its rows, and where to go on."""
    spans, rows, position = _cut(data, position, size, row_end, cuts, stage)
    for number in range(spans):
        span = stage.spans[number]
        head, tail = key_of(data, span.start, span.stop)
        home = home_of(slots, head, tail)
        span.head, span.tail, span.home = head, tail, home
        prefetch(slots, home)
    return spans, rows, position


@kernel
def last_cut(data: Array, size: int, row_end: int, cuts: Cuts, stage: Stage) -> int:
    """The start of the last span in `data[:size]`, or 0."""
    position = found = 0
    while position < size:
        spans, _, position = _cut(data, position, size, row_end, cuts, stage)
        if spans:
            found = stage.spans[spans - 1].start
    return found
