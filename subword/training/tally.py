"""Adding up strings in a hash table: the spans of raw text, or finished words."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, offsets_of, ranges
from subword.native.intrinsics import PADDING, bits_below, index, mix
from subword.native.jit import helper, kernel
from subword.native.strings import (
    END_BYTE,
    VALUE,
    Strings,
    empty_strings,
    find,
    find_or_add,
    is_at,
    key_of,
    prefetch_ahead,
    reserved,
    text_size,
)
from subword.native.threads import interruptibly
from subword.pipeline.blocks import Block
from subword.pipeline.scanner import STAGE_SPANS, Cuts, Stage, empty_stage, scan

_BATCH_BYTES = 1 << 17
_ENTRY = VALUE + 1  # in a slot: the number of its entry, if the tally notes documents


class Counted(NamedTuple):
    """String i is `text[offsets[i] : offsets[i + 1] - 1]`, and `END_BYTE` follows it.

    `documents` has a row for each string: the lowest numbers of the documents that hold it, in
    order, and then zeros.
    """

    text: Array
    offsets: Array
    counts: Array
    documents: Array | None = None

    @classmethod
    def of_text(cls, text: Array, counts: Array, documents: Array | None = None) -> "Counted":
        offsets = np.concatenate(([0], np.flatnonzero(text == END_BYTE) + 1))
        return cls(text, offsets, counts, documents)

    @property
    def document_limit(self) -> int:
        """The most documents that are noted for a string."""
        return 0 if self.documents is None else self.documents.shape[1]

    def values(self, chosen: Array | slice) -> tuple[Array, Array | None]:
        """The `counts` and `documents` of some strings, for those or for parts of them."""
        return self.counts[chosen], None if self.documents is None else self.documents[chosen]

    def batches(self, size: int = _BATCH_BYTES) -> list["Counted"]:
        """Parts of about `size` bytes, whose working arrays stay in the processor's cache."""
        marks = np.arange(0, self.offsets[-1], size)
        edges = sorted({*self.offsets.searchsorted(marks).tolist(), len(self.counts)})
        return [self.part(start, stop) for start, stop in pairwise(edges)]

    def part(self, start: int, stop: int) -> "Counted":
        offsets = self.offsets[start : stop + 1]
        text = self.text[offsets[0] : offsets[-1]]
        return Counted(text, offsets - offsets[0], *self.values(slice(start, stop)))

    def take(self, chosen: Array) -> "Counted":
        starts = self.offsets[chosen]
        sizes = self.offsets[chosen + 1] - starts
        step = _BATCH_BYTES // 8
        pieces = [
            self.text[ranges(starts[first : first + step], sizes[first : first + step])]
            for first in range(0, len(chosen) + 1, step)
        ]
        return Counted(np.concatenate(pieces), offsets_of(sizes), *self.values(chosen))

    def commonest(self, limit: int) -> "Counted":
        """The `limit` most frequent, in order. Ties never go by the order of the input."""
        size = len(self.counts)
        return self.take(interruptibly(lambda: self._ranked(min(limit, size)), size))

    def _ranked(self, limit: int) -> Array:
        if not limit:
            return np.zeros(0, np.int64)
        chosen = np.flatnonzero(self.counts >= np.partition(self.counts, -limit)[-limit])
        prefixes, hashes = self.keys(chosen)
        return chosen[np.lexsort((hashes, prefixes, -self.counts[chosen]))[:limit]]

    def keys(self, chosen: Array) -> Array:
        """Two rows: the first bytes of each chosen string as a number, and its hash."""
        keys = np.empty((2, len(chosen)), np.int64)
        _sort_keys(self.text, self.offsets, chosen, keys[0], keys[1])
        return keys

    def strings(self) -> list[str]:
        return [word.decode() for word in self.text.tobytes().split(b"\xff")[:-1]]


class Tally:
    """Serves one thread at a time.

    A table that threads share is no quicker on two, and is slower by a third on one.
    """

    def __init__(self, document_limit: int = 0) -> None:
        self._table = empty_strings(1 << 14)
        self._documents = np.zeros((0, document_limit), np.int64)  # by entry
        self._numbered = 0  # the entries whose slots have their number
        self._stage = empty_stage()

    def __len__(self) -> int:
        return int(self._table.size[0])

    @property
    def text_bytes(self) -> int:
        return text_size(self._table)

    def add_spans(self, block: Block, cuts: Cuts) -> None:
        position = 0
        while position < block.size:
            self.expect(STAGE_SPANS, 2 * (block.size - position))
            position = _add_spans(
                block.data, position, block.size, block.row_end, cuts, self._stage, self._table
            )

    def note_documents(self, block: Block, cuts: Cuts, stops: Array, documents: Array) -> None:
        """For a block that has been added: where its rows stop, and the document of each."""
        self._number_entries()
        _note_spans(
            block.data,
            block.size,
            block.row_end,
            cuts,
            self._stage,
            self._table,
            stops,
            documents,
            self._documents,
        )

    def _number_entries(self) -> None:
        """Give each new entry a row of documents."""
        size = len(self)
        new = np.arange(self._numbered, size)
        self._table.slots[self._table.places[new] + _ENTRY] = new
        if size > len(self._documents):
            larger = np.zeros((2 * size, self._documents.shape[1]), np.int64)
            larger[: self._numbered] = self._documents[: self._numbered]
            self._documents = larger
        self._numbered = size

    def expect(self, entries: int, text_bytes: int) -> None:
        """Grow now, in one step, for so much more."""
        self._table = reserved(self._table, entries, text_bytes)

    def add(self, counted: Counted) -> None:
        for batch in counted.batches():
            self.expect(len(batch.counts), len(batch.text))
            text = np.concatenate((batch.text, np.zeros(PADDING, np.uint8)))
            _add_counted(self._table, text, batch.offsets, np.array(batch.counts, np.int64))
            if self._documents.shape[1] and batch.documents is not None:
                self._number_entries()
                entries = np.empty(len(batch.counts), np.int64)
                _find_entries(self._table, text, batch.offsets, entries)
                unite(self._documents, entries, batch.documents, np.arange(len(entries)))

    def counted(self) -> Counted:
        table = self._table
        size = len(self)
        counts = table.slots[table.places[:size] + VALUE]
        documents = None
        if self._documents.shape[1]:
            self._number_entries()
            documents = self._documents[:size]
        return Counted(table.text[: self.text_bytes], table.starts[: size + 1], counts, documents)


def added_up(parts: Iterable[Counted], entries: int = 0, text_bytes: int = 0) -> Counted:
    """The parts together, with equal strings made one. Documents are noted as in the first.

    The table starts with room for so many `entries` and `text_bytes`.
    """
    tally = None
    for part in parts:
        if tally is None:
            tally = Tally(part.document_limit)
            tally.expect(entries, text_bytes)
        tally.add(part)
    return (Tally() if tally is None else tally).counted()


def numbered_apart(parts: list[Counted]) -> list[Counted]:
    """Counts of different texts, with no document's number in two, and one limit for all."""
    limit = min(part.document_limit for part in parts)
    apart = []
    last = 0
    for part in parts:
        documents = None
        if limit and part.documents is not None:
            documents = part.documents[:, :limit]
            documents = np.where(documents, documents + last, 0)
            last = int(documents.max(initial=last))
        apart.append(part._replace(documents=documents))
    return apart


@helper
def note_document(documents: Array, row: int, number: int) -> bool:
    """Put a number in its place in a row. False if it is 0, or no higher one would find room."""
    last = documents[index(row), documents.shape[1] - 1]
    if number == 0 or 0 < last <= number:
        return False
    for place in range(documents.shape[1]):
        held = documents[index(row), place]
        if held == 0 or held >= number:
            documents[index(row), place] = number
            if held in (0, number):
                break
            number = held
    return True


@helper
def note_documents(documents: Array, row: int, others: Array, other_row: int) -> None:
    """Add those of another row."""
    for place in range(others.shape[1]):
        if not note_document(documents, row, others[index(other_row), place]):
            break


@kernel
def unite(documents: Array, rows: Array, others: Array, other_rows: Array) -> None:
    """Add to each of the `rows` the documents of the other row that is listed beside it."""
    for number in range(len(rows)):
        note_documents(documents, rows[number], others, other_rows[number])


@kernel
def _find_entries(table: Strings, text: Array, offsets: Array, entries: Array) -> None:
    """Write the number of each string's entry, which must be there."""
    for number in range(len(entries)):
        start, stop = offsets[number], offsets[number + 1] - 1
        head, tail = key_of(text, start, stop)
        entries[number] = table.slots[find(table, text, start, stop, head, tail) + _ENTRY]


@kernel
def _note_spans(
    data: Array,
    size: int,
    row_end: int,
    cuts: Cuts,
    stage: Stage,
    table: Strings,
    stops: Array,
    numbers: Array,
    documents: Array,
) -> None:
    """Note the document of each of a block's spans, which must be in the table."""
    position = row = 0
    while position < size:
        spans, _, position = scan(data, position, size, row_end, cuts, stage, table.slots)
        for number in range(spans):
            span = stage.spans[number]
            while stops[index(row)] < span.start:
                row += 1
            place = find(table, data, span.start, span.stop, span.head, span.tail)
            note_document(documents, table.slots[index(place + _ENTRY)], numbers[index(row)])


@kernel
def _sort_keys(text: Array, offsets: Array, chosen: Array, prefixes: Array, hashes: Array) -> None:
    """Write each chosen string's first seven bytes as a number, and a hash of all its bytes."""
    for number in range(len(chosen)):
        start, stop = offsets[chosen[number]], offsets[chosen[number] + 1] - 1
        prefix = digest = 0
        for position in range(start, start + 7):
            prefix = (prefix & bits_below(48)) << 8 | (text[position] if position < stop else 0)
        for position in range(start, stop):
            digest = mix(digest, text[position])
        prefixes[number], hashes[number] = prefix, digest


@kernel
def _add_counted(table: Strings, text: Array, offsets: Array, counts: Array) -> None:
    """Add each string's count to its entry. The table must have room for them all."""
    for number in range(len(counts)):
        prefetch_ahead(table.slots, text, offsets, number)
        start, stop = offsets[number], offsets[number + 1] - 1
        head, tail = key_of(text, start, stop)
        table.slots[find_or_add(table, text, start, stop, head, tail) + VALUE] += counts[number]


@kernel
def _add_spans(
    data: Array, position: int, size: int, row_end: int, cuts: Cuts, stage: Stage, table: Strings
) -> int:
    """Count a block's spans while the table has room, and return the position reached."""
    slots = table.slots
    while position < size and table.size[0] + STAGE_SPANS <= len(table.places):
        spans, _, position = scan(data, position, size, row_end, cuts, stage, slots)
        for number in range(spans):
            span = stage.spans[number]
            place = index(span.home)
            if not is_at(slots, place, span.head, span.tail):
                place = find_or_add(table, data, span.start, span.stop, span.head, span.tail)
            slots[index(place + VALUE)] += 1
    return position
