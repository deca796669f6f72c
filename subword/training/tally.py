"""Adding up strings in a hash table: the spans of raw text, or finished words."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, offsets_of, ranges
from subword.native.intrinsics import PADDING, bits_below, index, mix
from subword.native.jit import kernel
from subword.native.strings import (
    END_BYTE,
    VALUE,
    Strings,
    empty_strings,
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


class Counted(NamedTuple):
    """String i is `text[offsets[i] : offsets[i + 1] - 1]`, and `END_BYTE` follows it."""

    text: Array
    offsets: Array
    counts: Array

    @classmethod
    def of_text(cls, text: Array, counts: Array) -> "Counted":
        return cls(text, np.concatenate(([0], np.flatnonzero(text == END_BYTE) + 1)), counts)

    def batches(self, size: int = _BATCH_BYTES) -> list["Counted"]:
        """Parts of about `size` bytes, whose working arrays stay in the processor's cache."""
        marks = np.arange(0, self.offsets[-1], size)
        edges = np.unique([*self.offsets.searchsorted(marks), len(self.counts)]).tolist()
        return [self.part(start, stop) for start, stop in pairwise(edges)]

    def part(self, start: int, stop: int) -> "Counted":
        offsets = self.offsets[start : stop + 1]
        text = self.text[offsets[0] : offsets[-1]]
        return Counted(text, offsets - offsets[0], self.counts[start:stop])

    def take(self, chosen: Array) -> "Counted":
        starts = self.offsets[chosen]
        sizes = self.offsets[chosen + 1] - starts
        step = _BATCH_BYTES // 8
        pieces = [
            self.text[ranges(starts[first : first + step], sizes[first : first + step])]
            for first in range(0, len(chosen) + 1, step)
        ]
        return Counted(np.concatenate(pieces), offsets_of(sizes), self.counts[chosen])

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

    def __init__(self) -> None:
        self._table = empty_strings(1 << 14)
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

    def expect(self, entries: int, text_bytes: int) -> None:
        """Grow now, in one step, for so much more."""
        self._table = reserved(self._table, entries, text_bytes)

    def add(self, counted: Counted) -> None:
        for batch in counted.batches():
            self.expect(len(batch.counts), len(batch.text))
            text = np.concatenate((batch.text, np.zeros(PADDING, np.uint8)))
            _add_counted(self._table, text, batch.offsets, np.array(batch.counts, np.int64))

    def counted(self) -> Counted:
        table = self._table
        size = len(self)
        counts = table.slots[table.places[:size] + VALUE]
        return Counted(table.text[: self.text_bytes], table.starts[: size + 1], counts)


def added_up(parts: Iterable[Counted]) -> Counted:
    """The parts together, with equal strings made one."""
    tally = Tally()
    for part in parts:
        tally.add(part)
    return tally.counted()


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
