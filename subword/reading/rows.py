"""Rows of text as a stream of UTF-8."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputTypeError
from subword.native.arrays import Array
from subword.native.pystrings import copy_strings
from subword.native.strings import END_BYTE

_CHUNK_BYTES = 1 << 18
NEWLINE = ord("\n")


class Chunk(NamedTuple):
    """Part of a stream of rows, each followed by `row_end`. It may start and stop anywhere."""

    data: bytes
    row_end: int
    source: str = "the input"


class Stream(NamedTuple):
    """The rows of one file, or of the texts in memory."""

    chunks: Iterator[Chunk]
    runs_on: bool = False  # they are the lines of a running text, so their ends are text too


def split_rows(chunks: Iterable[Chunk]) -> Iterator[str]:
    pending = bytearray()
    for chunk in chunks:
        pending += chunk.data
        if chunk.row_end in chunk.data:
            *rows, pending = pending.split(bytes([chunk.row_end]))
            yield from (row.decode() for row in rows)


def utf8_rows(texts: Sequence[Any], first_row: int) -> bytes:
    try:
        return b"\xff".join([*map(str.encode, texts), b""])
    except (TypeError, UnicodeEncodeError):
        for row, text in enumerate(texts, first_row):
            check_text(text, f"The text in row {row}")
        raise


def check_text(text: Any, name: str) -> None:
    if isinstance(text, Mapping):  # a row of a table, such as a datasets.Dataset
        raise InputTypeError(
            f"{name} must be a string, not {type(text).__name__}: pass one column of the rows."
        ) from None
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
    return np.frombuffer(bytearray(utf8_rows(texts, first_row)), np.uint8)


def check_not_table(texts: Any) -> None:
    """Refuse a mapping or a table, which may pass for texts: its names are strings too."""
    # A pandas Series has an attribute for each label, so it may have one called columns.
    is_table = hasattr(texts, "columns") and getattr(texts, "ndim", 2) != 1
    if is_table or isinstance(texts, Mapping):
        raise InputTypeError(
            f"Iterating over a {type(texts).__name__} gives its keys, not its texts: "
            "pass one split or column of it."
        )


def check_iterable(texts: Any) -> None:
    check_not_table(texts)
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
    remaining = iter(texts)
    row = 0
    count = 4
    while batch := list(islice(remaining, count)):
        data = utf8_rows(batch, row)
        yield Chunk(data, END_BYTE)
        row += len(batch)
        count = max(1, min(4 * count, 2048, count * _CHUNK_BYTES // len(data)))


def _list_chunks(texts: list[str]) -> Iterator[Chunk]:
    buffer = np.empty(_CHUNK_BYTES, np.uint8)
    row = 0
    while row < len(texts):
        stop, size = copy_strings(texts, row, buffer)
        if stop == row:  # a long text, or a bad one
            yield Chunk(utf8_rows([texts[row]], row), END_BYTE)
        else:
            yield Chunk(buffer[:size].tobytes(), END_BYTE)
        row = max(stop, row + 1)
