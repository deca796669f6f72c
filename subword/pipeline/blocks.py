"""Rows of text, gathered into blocks of a size that suits one thread."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array
from subword.native.intrinsics import (
    PADDING,
    bits_below,
    bytes_between,
    index,
    lowest_bit,
    without_lowest_bit,
)
from subword.native.jit import helper, kernel
from subword.native.strings import END_BYTE
from subword.pipeline.chars import SPACE, read_utf8
from subword.pipeline.scanner import Cuts, empty_stage, last_cut
from subword.pipeline.unicode import WHITESPACE, Unicode, traits_of, unicode_table
from subword.reading.rows import Chunk, utf8_rows

BLOCK_BYTES = 1 << 20
MAX_SPAN_BYTES = 1 << 23  # the steps' arrays may reserve 300 times as much
_PAD = bytes(PADDING)
_WINDOW = 64  # bytes that are searched at once
_LOOK_AHEAD = 12  # bytes: a cut may depend on a space, and on two characters after it


class Block(NamedTuple):
    """`size` bytes of whole spans, then padding. Only a very long row is shared between blocks."""

    data: Array
    size: int
    row_end: int
    continues_a_row: bool = False


def block_of(texts: Sequence[str], cuts: Cuts) -> Block:
    """One block of a few texts."""
    return _with_first_spaces(_block([utf8_rows(texts, 0)], END_BYTE, False)[0], cuts)


def _with_first_spaces(block: Block, cuts: Cuts) -> Block:
    """Where it matters, give a space that starts a row another spelling, and so another key.

    It is the two-byte form that UTF-8 forbids, which `read_utf8` takes for a space all the same.
    """
    if not cuts.stand_in:
        return block
    places = np.empty(block.size // 2 + 1, np.int64)
    count = _find_first_spaces(*block, places)
    if not count:
        return block
    data = np.zeros(block.size + count + PADDING, np.uint8)
    _respell_spaces(block.data, block.size, places[:count], data)
    return block._replace(data=data, size=block.size + count)


@kernel
def _find_first_spaces(
    data: Array, size: int, row_end: int, continues_a_row: bool, places: Array
) -> int:
    """Note the position of each space that starts a row, and return how many there are."""
    count, starts_row = 0, 0 if continues_a_row else 1
    for position in range(0, size, _WINDOW):
        row_ends = bytes_between(data, position, row_end, row_end)
        found = bytes_between(data, position, SPACE, SPACE) & (row_ends << 1 | starts_row)
        found &= bits_below(size - position)
        starts_row = row_ends >> (_WINDOW - 1) & 1
        while found:
            places[index(count)] = position + lowest_bit(found)
            count, found = count + 1, without_lowest_bit(found)
    return count


@kernel
def _respell_spaces(data: Array, size: int, places: Array, out: Array) -> None:
    """Copy the text, with two bytes for the space at each of `places`."""
    start = 0
    for added in range(len(places) + 1):
        stop = places[added] if added < len(places) else size
        for offset in range(stop - start):
            out[index(start + added + offset)] = data[index(start + offset)]
        if added < len(places):
            out[stop + added], out[stop + added + 1] = 0xC0, 0x80 | SPACE
        start = stop + 1


def _block(pieces: list[Any], row_end: int, continues_a_row: bool) -> tuple[Block, bytearray]:
    buffer = bytearray().join((*pieces, _PAD))
    data = np.frombuffer(buffer, np.uint8)
    return Block(data, len(buffer) - PADDING, row_end, continues_a_row), buffer


def blocks(chunks: Iterable[Chunk], cuts: Cuts) -> Iterator[Block]:
    """Regroup chunks into blocks, which end with a row or, in a very long row, at a safe cut.

    A block is a small part of all before it, so that threads start soon and finish together.
    """
    return (_with_first_spaces(block, cuts) for block in _regrouped(chunks, cuts))


def _regrouped(chunks: Iterable[Chunk], cuts: Cuts) -> Iterator[Block]:
    pieces: list[Any] = []
    size = 0
    row_end = END_BYTE
    continues = False
    done = 0
    wanted = least = BLOCK_BYTES // 8
    for chunk in chunks:
        if chunk.row_end != row_end and size:
            yield _block(pieces, row_end, continues)[0]
            pieces = []
            size = 0
            continues = False
        row_end = chunk.row_end
        for start in range(0, len(chunk.data), 2 * least):
            pieces.append(memoryview(chunk.data)[start : start + 2 * least])
            size += len(pieces[-1])
            if size < wanted:
                continue
            block, buffer = _block(pieces, row_end, continues)
            whole_rows = buffer.rfind(row_end, 0, size) + 1
            # The last character may not be whole yet, so no cut may depend on it.
            known = size - _LOOK_AHEAD
            cut = whole_rows or last_cut(block.data, known, row_end, cuts, empty_stage())
            if cut:
                yield block._replace(size=cut)
                pieces = [buffer[cut:size]]
                size -= cut
                continues = not whole_rows
                done += cut
                wanted = min(max(least, done // 16), BLOCK_BYTES)
            elif size > MAX_SPAN_BYTES:
                raise InputError(
                    f"{chunk.source} has over {MAX_SPAN_BYTES >> 20} MiB of text with no place "
                    "to split it. Break it into lines."
                )
            else:
                wanted = min(2 * size, MAX_SPAN_BYTES + 1)
    if size:
        yield _block(pieces, row_end, continues)[0]


def blank_rows(block: Block, row_stops: Array) -> Array:
    """Which of the rows that end at `row_stops` hold nothing but whitespace."""
    blank = np.empty(len(row_stops), bool)
    _find_blank(block.data, row_stops, unicode_table(), blank)
    blank[:1] &= not block.continues_a_row
    return blank


@helper
def is_blank(data: Array, position: int, stop: int, table: Unicode) -> bool:
    while position < stop:
        code, size = read_utf8(data, position)
        if not traits_of(table, code).flags & WHITESPACE:
            return False
        position += size
    return True


@kernel
def _find_blank(data: Array, row_stops: Array, table: Unicode, blank: Array) -> None:
    """Note for each row whether it is all whitespace."""
    for row in range(len(row_stops)):
        blank[row] = is_blank(data, row_stops[row - 1] + 1 if row else 0, row_stops[row], table)
