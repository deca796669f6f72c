"""Rows of text as UTF-8, gathered into blocks of a size that suits one thread."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputError, InputTypeError
from subword.native.arrays import Array
from subword.native.intrinsics import PADDING
from subword.native.jit import helper, kernel
from subword.native.pystrings import copy_strings
from subword.native.strings import END_BYTE
from subword.text.characters import WHITESPACE, Characters, characters, traits_of
from subword.text.chars import read_utf8
from subword.text.scanner import Cuts, empty_stage, last_cut

BLOCK_BYTES = 1 << 20
MAX_SPAN_BYTES = 1 << 26
NEWLINE = ord("\n")
_PAD = bytes(PADDING)
_LONGEST_CHARACTER = 4


class Chunk(NamedTuple):
    """Part of a stream of rows, each followed by `row_end`. It may start and stop anywhere."""

    data: bytes
    row_end: int
    source: str = "the input"


class Block(NamedTuple):
    """`size` bytes of whole spans, then padding. Only a very long row is shared between blocks."""

    data: Array
    size: int
    row_end: int
    continues_a_row: bool = False


def _utf8(texts: Sequence[Any], first_row: int) -> bytes:
    try:
        return b"\xff".join([*map(str.encode, texts), b""])
    except (TypeError, UnicodeEncodeError):
        for row, text in enumerate(texts, first_row):
            check_text(text, f"The text in row {row}")
        raise


def check_text(text: Any, name: str) -> None:
    if not isinstance(text, str):
        raise InputTypeError(f"{name} must be a string, not {type(text).__name__}.") from None
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputTypeError(
            f"{name} has a lone surrogate at position {error.start}, so it is not valid Unicode."
        ) from None


def join_rows(texts: Sequence[str], first_row: int = 0) -> Array:
    """The texts' bytes, each followed by `END_BYTE`."""
    return np.frombuffer(bytearray(_utf8(texts, first_row)), np.uint8)


def block_of(texts: Sequence[str]) -> Block:
    """One block of a few texts."""
    return _block([_utf8(texts, 0)], END_BYTE, False)[0]


def check_iterable(texts: Any) -> None:
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise InputTypeError(
            f"Iterating over a {type(texts).__name__} gives its keys, not its texts: "
            "pass one split or column of it."
        )
    if isinstance(texts, str | bytes) or not (
        isinstance(texts, Iterable) or hasattr(texts, "__getitem__")
    ):
        raise InputTypeError(
            f"Expected an iterable of strings, not a single {type(texts).__name__}: "
            "put one text in a list."
        )


def text_chunks(texts: Iterable[str]) -> Iterator[Chunk]:
    """A row for each text. Each chunk holds whole rows."""
    check_iterable(texts)
    if type(texts) is list:
        yield from _list_chunks(texts)
        return
    # How many are taken at once follows their size, so that few long ones wait in memory.
    remaining, row, count = iter(texts), 0, 4
    while batch := list(islice(remaining, count)):
        data = _utf8(batch, row)
        yield Chunk(data, END_BYTE)
        row += len(batch)
        count = max(1, min(4 * count, 2048, count * BLOCK_BYTES // (4 * len(data))))


def _list_chunks(texts: list[str]) -> Iterator[Chunk]:
    buffer, row = np.empty(BLOCK_BYTES // 4, np.uint8), 0
    while row < len(texts):
        stop, size = copy_strings(texts, row, buffer)
        if stop == row:  # a long text, or a bad one
            yield Chunk(_utf8([texts[row]], row), END_BYTE)
        else:
            yield Chunk(buffer[:size].tobytes(), END_BYTE)
        row = max(stop, row + 1)


def _block(pieces: list[Any], row_end: int, continues_a_row: bool) -> tuple[Block, bytearray]:
    buffer = bytearray().join((*pieces, _PAD))
    data = np.frombuffer(buffer, np.uint8)
    return Block(data, len(buffer) - PADDING, row_end, continues_a_row), buffer


def blocks(chunks: Iterable[Chunk], cuts: Cuts) -> Iterator[Block]:
    """Regroup chunks into blocks, which end with a row or, in a very long row, at a safe cut.

    A block is a small part of all before it, so that threads start soon and finish together.
    """
    pieces: list[Any] = []
    size, row_end, continues, done = 0, END_BYTE, False, 0
    wanted = least = BLOCK_BYTES // 8
    for chunk in chunks:
        if chunk.row_end != row_end and size:
            yield _block(pieces, row_end, continues)[0]
            pieces, size, continues = [], 0, False
        row_end = chunk.row_end
        for start in range(0, len(chunk.data), 2 * least):
            pieces.append(memoryview(chunk.data)[start : start + 2 * least])
            size += len(pieces[-1])
            if size < wanted:
                continue
            block, buffer = _block(pieces, row_end, continues)
            whole_rows = buffer.rfind(row_end, 0, size) + 1
            # The last character may not be whole yet, so no cut may depend on it.
            known = size - _LONGEST_CHARACTER
            if cut := whole_rows or last_cut(block.data, known, row_end, cuts, empty_stage()):
                yield block._replace(size=cut)
                pieces, size = [buffer[cut:size]], size - cut
                continues, done = not whole_rows, done + cut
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
    _find_blank(block.data, row_stops, characters(), blank)
    blank[:1] &= not block.continues_a_row
    return blank


@helper
def is_blank(data: Array, position: int, stop: int, table: Characters) -> bool:
    while position < stop:
        code, size = read_utf8(data, position)
        if not traits_of(table, code).flags & WHITESPACE:
            return False
        position += size
    return True


@kernel
def _find_blank(data: Array, row_stops: Array, table: Characters, blank: Array) -> None:
    for row in range(len(row_stops)):
        blank[row] = is_blank(data, row_stops[row - 1] + 1 if row else 0, row_stops[row], table)
