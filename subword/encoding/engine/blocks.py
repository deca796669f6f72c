"""Encoding a block of text by looking its spans up in the word cache.

A span that is not there leaves a gap of one in the output, and goes into a list of new ones.
After a block, or many gaps, Python runs the model on those, and `_fill_gaps` completes the output.
So no kernel here knows any model.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from subword.encoding.engine.cache import (
    INLINE_IDS,
    SPARE_IDS,
    NewSpans,
    Table,
    WordCache,
    copy_cached,
    copy_ids,
    id_count,
)
from subword.native.arrays import Array, record
from subword.native.intrinsics import PADDING, index, wide
from subword.native.jit import helper, kernel
from subword.native.strings import SLOT, find, holds, is_at, write
from subword.pipeline.blocks import Block
from subword.pipeline.scanner import STAGE_SPANS, Cuts, Stage, empty_stage, scan
from subword.pipeline.words import Words

_MOST_GAPS = _MOST_ROWS = 1 << 14  # at a time, so that the work stays in the processor's cache
# The steps' arrays take about 100 times as much. Larger ones are fresh memory, and slow to touch.
_MOST_NEW_BYTES = 1 << 16
_RECENT = 1 << 14  # places in `_Misses.recent`
_STAGE_IDS = INLINE_IDS * STAGE_SPANS + SPARE_IDS  # what a stage may write without a check
_GAP = record(position=np.int64, entry=np.int64)  # in the ids, and in the list of new spans


class _Output(NamedTuple):
    ids: Array
    gaps: Array
    row_ends: Array  # in ids
    row_stops: Array  # in bytes
    ids_before: Array  # for each span of a stage


class _Misses(NamedTuple):
    """The spans that the cache lacks, laid out as in a table.

    `recent` has one entry for each hash, and so stays in the processor's cache. A span that has
    lost its place there to another is listed again, which only repeats a little work.
    """

    text: Array
    offsets: Array
    recent: Array  # by hash, the last entry that was listed; it may be from an earlier list


class EncodedBlock(NamedTuple):
    """Ids after the last row's end belong to a row that the next block ends."""

    ids: Array
    row_ends: Array
    row_stops: Array


def _empty_output() -> _Output:
    row_ends, row_stops = np.empty((2, _MOST_ROWS + STAGE_SPANS), np.int64)
    gaps = np.empty(_MOST_GAPS + STAGE_SPANS, _GAP)
    stage = np.empty(STAGE_SPANS + 1, np.int64)
    return _Output(np.empty(0, np.int32), gaps, row_ends, row_stops, stage)


class BlockEncoder:
    """Serves one thread at a time."""

    def __init__(
        self, cuts: Cuts, encode_spans: Callable[[Array], tuple[Words, Array]], cache: WordCache
    ) -> None:
        self._cuts = cuts
        self._encode_spans = encode_spans
        self._cache = cache
        self._stage = empty_stage()
        self._out = _empty_output()
        offsets = np.zeros(len(self._out.gaps) + 1, np.int64)
        recent = np.zeros(_RECENT, np.min_scalar_type(len(offsets)))
        self._misses = _Misses(np.empty(0, np.uint8), offsets, recent)

    def encode(self, block: Block) -> EncodedBlock:
        # A byte gives at most two bytes of new spans. It may give many ids, so the kernel checks
        # their room, and takes a span that does not fit for new.
        least = 2 * block.size + _STAGE_IDS
        if len(self._out.ids) < least:
            size = 4 * least  # later blocks are larger
            self._out = self._out._replace(ids=np.empty(size, np.int32))
            self._misses = self._misses._replace(text=np.empty(size, np.uint8))
        position, part = self._encode_part(block, 0)
        if position == block.size:
            return part
        parts = [part]
        size = len(part.ids)
        while position < block.size:
            position, part = self._encode_part(block, position)
            parts.append(part._replace(row_ends=part.row_ends + size))
            size += len(part.ids)
        return EncodedBlock(*map(np.concatenate, zip(*parts, strict=True)))

    def _encode_part(self, block: Block, position: int) -> tuple[int, EncodedBlock]:
        """As much as there is room for, and where to go on."""
        out = self._out
        table = self._cache.table
        data, size, row_end = block.data, block.size, block.row_end
        position, count, gaps, entries, rows = _encode(
            data, position, size, row_end, self._cuts, self._stage, table, self._misses, out
        )
        row_ends = out.row_ends[:rows].copy()
        if gaps:
            ids = self._filled(count, out.gaps[:gaps], entries, row_ends)
        else:
            ids = out.ids[:count].copy()
        return position, EncodedBlock(ids, row_ends, out.row_stops[:rows].copy())

    def _filled(self, count: int, gaps: Array, entries: int, row_ends: Array) -> Array:
        offsets = self._misses.offsets[: entries + 1].copy()
        text = self._misses.text[: offsets[-1] + PADDING].copy()
        words, tokens = self._encode_spans(text[:-PADDING])
        found = NewSpans(
            text, offsets, np.empty(len(tokens) + SPARE_IDS, np.int32), np.empty_like(offsets)
        )
        size = count + _note_ids(words.ranges, tokens, gaps, found)
        self._cache.store(found)
        ids = np.empty(size + SPARE_IDS, np.int32)
        _fill_gaps(self._out.ids, count, gaps, found, row_ends, ids)
        return ids[:size]


@helper
def _entry_of(misses: _Misses, entries: int, data: Array, start: int, stop: int, home: int) -> int:
    """The span's number in a list of so many entries, at whose end it may have to be written."""
    place = index((home // SLOT) & (_RECENT - 1))
    entry = wide(misses.recent[place])
    if entry < entries and holds(misses.text, misses.offsets[index(entry)], data, start, stop):
        return entry
    misses.offsets[entries + 1] = write(misses.text, misses.offsets[entries], data, start, stop)
    misses.recent[place] = entries
    return entries


@helper
def _copy_hits(
    table: Table, stage: Stage, number: int, spans: int, out: _Output, count: int
) -> tuple[int, int]:
    """Copy ids while spans are in their home slots, with their ids inline. Return both counters.

    Most spans are so. In a loop of their own, they keep what they need in registers.
    """
    while number < spans:
        span = stage.spans[index(number)]
        out.ids_before[index(number)] = count
        place = index(span.home)
        is_home = is_at(table.spans.slots, place, span.head, span.tail)
        if not is_home or id_count(table, place) > INLINE_IDS:
            break
        count += copy_cached(table, place, out.ids, count, 0)
        number += 1
    return number, count


@kernel
def _encode(
    data: Array,
    position: int,
    size: int,
    row_end: int,
    cuts: Cuts,
    stage: Stage,
    table: Table,
    misses: _Misses,
    out: _Output,
) -> tuple[int, int, int, int, int]:
    """Go on while there is room. Return the position, and how many ids, gaps, entries and rows."""
    slots, count, gaps, entries, rows = table.spans.slots, 0, 0, 0, 0
    room = len(out.ids) - _STAGE_IDS
    while position < size and count <= room and gaps <= _MOST_GAPS and rows <= _MOST_ROWS:
        spans, new_rows, position = scan(data, position, size, row_end, cuts, stage, slots)
        number = 0
        while True:
            number, count = _copy_hits(table, stage, number, spans, out, count)
            if number == spans:
                break
            span = stage.spans[index(number)]
            number += 1
            place = index(span.home)
            if not is_at(slots, place, span.head, span.tail):
                place = find(table.spans, data, span.start, span.stop, span.head, span.tail)
            copied = copy_cached(table, place, out.ids, count, room) if place >= 0 else -1
            if copied >= 0:
                count += copied
            else:
                gap = out.gaps[gaps]
                gap.entry = _entry_of(misses, entries, data, span.start, span.stop, span.home)
                entries = max(entries, gap.entry + 1)  # one more, if it was written at the end
                gap.position, count, gaps = count, count + 1, gaps + 1
        out.ids_before[spans] = count
        for number in range(new_rows):
            out.row_ends[rows] = out.ids_before[stage.rows[number].spans]
            out.row_stops[rows] = stage.rows[number].stop
            rows += 1
        if misses.offsets[entries] > _MOST_NEW_BYTES:
            break
    return position, count, gaps, entries, rows


@kernel
def _note_ids(words: Array, tokens: Array, gaps: Array, found: NewSpans) -> int:
    """Write each span's ids into `found`. Return how much longer filled gaps make the output."""
    offsets = found.id_offsets
    extra = -len(gaps)
    for entry in range(len(offsets)):
        offsets[entry] = 0
    for token in range(len(tokens)):  # a loop for each span would often end unforeseen
        found.ids[token] = tokens[token].id
        offsets[index(words[index(tokens[token].word)].text + 1)] = token + 1
    for entry in range(1, len(offsets)):  # a span may have no tokens
        offsets[entry] = max(offsets[entry], offsets[entry - 1])
    for number in range(len(gaps)):
        entry = index(gaps[number].entry)
        extra += offsets[entry + 1] - offsets[entry]
    return extra


@kernel
def _fill_gaps(
    ids: Array, count: int, gaps: Array, found: NewSpans, row_ends: Array, out: Array
) -> None:
    """Copy `ids[:count]` with the gaps filled, and move `row_ends` along."""
    start = shift = row = 0
    for number in range(len(gaps) + 1):
        stop = gaps[number].position if number < len(gaps) else count
        copy_ids(ids, start, stop - start, out, start + shift)
        while row < len(row_ends) and row_ends[row] <= stop:
            row_ends[row] += shift
            row += 1
        if number < len(gaps):
            entry = index(gaps[number].entry)
            first = found.id_offsets[entry]
            length = found.id_offsets[entry + 1] - first
            copy_ids(found.ids, first, length, out, stop + shift)
            start, shift = stop + 1, shift + length - 1
