"""The word cache: spans that were seen before are encoded by copying their ids.

A slot's value is four int32 numbers. The last is the count of ids plus one, or 0 while they are
not yet known. Up to three ids stand before it; more lie in `spill`, and the first number says
where. All four are copied to the output, which then advances by the count, so most spans take
no branch.

A span whose ids are not known leaves a gap of one in the output. After a block, or many gaps,
Python runs the model on the new spans and `_fill_gaps` completes the output. So no kernel here
knows any model.

A cache serves one thread at a time. It sends what it learns to its siblings, since taking a span
in costs a fraction of encoding it again.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, grown, record
from subword.native.intrinsics import copy_sixteen, copy_window, index
from subword.native.jit import helper, kernel
from subword.native.strings import (
    HEAD,
    TAIL,
    VALUE,
    Strings,
    empty_strings,
    find_or_add,
    insert,
    reserved,
    text_size,
)
from subword.text.rows import Block
from subword.text.scanner import STAGE_SPANS, Cuts, Stage, empty_stage, scan
from subword.text.words import Words

_INLINE = 3
_WINDOW_IDS = 16  # `copy_window` moves so many, and so may touch them past an end
_FIRST_ENTRIES = 3 << 13
_MOST_GAPS = _MOST_ROWS = 1 << 14  # at a time, so that the work stays in the processor's cache
_MOST_ENTRIES = 3 << 18  # 32 MB of slots
_MOST_BYTES = 1 << 25  # of the spans' text, and of spilled ids
_MOST_LESSONS = 32  # that wait for a cache that is not in use
_MOST_LESSON_BYTES = 1 << 18  # more than this in one block is text that does not repeat
_GAP = record(position=np.int64, value=np.int64)


class _Output(NamedTuple):
    ids: Array
    gaps: Array
    row_ends: Array  # in ids
    row_stops: Array  # in bytes
    ids_before: Array  # for each span of a stage


class EncodedBlock(NamedTuple):
    """Ids after the last row's end belong to a row that the next block ends."""

    ids: Array
    row_ends: Array
    row_stops: Array


class _Lesson(NamedTuple):
    """Some spans, and their tokens."""

    text: Array
    offsets: Array
    word_texts: Array  # the span of each word
    tokens: Array


def _empty_output() -> _Output:
    row_ends, row_stops = np.empty((2, _MOST_ROWS + STAGE_SPANS), np.int64)
    gaps, stage = np.empty(_MOST_GAPS + STAGE_SPANS, _GAP), np.empty(STAGE_SPANS + 1, np.int64)
    return _Output(np.empty(0, np.int32), gaps, row_ends, row_stops, stage)


class WordCache:
    def __init__(
        self,
        cuts: Cuts,
        encode_spans: Callable[[Array], tuple[Words, Array]],
        inboxes: list[deque[_Lesson]],
    ) -> None:
        self._cuts, self._encode_spans = cuts, encode_spans
        self._stage, self._out = empty_stage(), _empty_output()
        self._clear(_FIRST_ENTRIES)
        self._inbox: deque[_Lesson] = deque(maxlen=_MOST_LESSONS)
        self._inboxes = inboxes
        inboxes.append(self._inbox)

    def _clear(self, entries: int) -> None:
        self._table, self._spill, self._spilled = empty_strings(entries), np.zeros(0, np.int32), 0

    def _make_room(self, entries: int, text_bytes: int) -> None:
        is_full = self._table.size.item() + entries > _MOST_ENTRIES
        if is_full or max(text_size(self._table), 4 * self._spilled) > _MOST_BYTES:
            self._clear(len(self._table.places))
        self._table = reserved(self._table, entries, text_bytes)

    def encode(self, block: Block) -> EncodedBlock:
        while self._inbox:
            lesson = self._inbox.popleft()
            self._make_room(len(lesson.offsets), len(lesson.text))
            self._store(lesson, insert(self._table, lesson.text, lesson.offsets))
        # No byte gives more than two ids, and only the pages that get written take memory.
        if len(self._out.ids) < (room := 2 * block.size + _WINDOW_IDS):
            self._out = self._out._replace(ids=np.empty(4 * room, np.int32))
        position, part = self._encode_part(block, 0)
        if position == block.size:
            return part
        parts, size = [part], len(part.ids)
        while position < block.size:
            position, part = self._encode_part(block, position)
            parts.append(part._replace(row_ends=part.row_ends + size))
            size += len(part.ids)
        return EncodedBlock(*map(np.concatenate, zip(*parts, strict=True)))

    def _encode_part(self, block: Block, position: int) -> tuple[int, EncodedBlock]:
        """As much as there is room for, and where to go on."""
        self._make_room(STAGE_SPANS, 2 * (block.size - position))
        table, out, known = self._table, self._out, self._table.size.item()
        values = table.slots.view(np.int32)
        position, count, gaps, rows = _encode(
            block.data, position, block.size, block.row_end, self._cuts, self._stage,
            table, values, self._spill, out,
        )  # fmt: skip
        row_ends = out.row_ends[:rows].copy()
        if gaps:
            self._learn(known)
            ids = np.empty(count + _extra_ids(out.gaps[:gaps], values) + _WINDOW_IDS, np.int32)
            _fill_gaps(out.ids, count, out.gaps[:gaps], values, self._spill, row_ends, ids)
            ids = ids[:-_WINDOW_IDS]
        else:
            ids = out.ids[:count].copy()
        return position, EncodedBlock(ids, row_ends, out.row_stops[:rows].copy())

    def _learn(self, known: int) -> None:
        """Encode the entries after the first `known`, and store their ids."""
        table, size = self._table, self._table.size.item()
        offsets = table.starts[known : size + 1]
        text = table.text[offsets[0] : offsets[-1]].copy()
        words, tokens = self._encode_spans(text)
        lesson = _Lesson(text, offsets - offsets[0], words.ranges["text"].copy(), tokens)
        self._store(lesson, table.places[known:size])
        if len(self._inboxes) > 1 and len(text) <= _MOST_LESSON_BYTES:
            lesson = lesson._replace(tokens=tokens.view(np.uint8).copy().view(tokens.dtype))
            for inbox in self._inboxes:
                if inbox is not self._inbox:
                    inbox.append(lesson)

    def _store(self, lesson: _Lesson, places: Array) -> None:
        values = self._table.slots.view(np.int32)
        self._spill = grown(self._spill, self._spilled + len(lesson.tokens) + _WINDOW_IDS)
        arguments = (places, values, self._spill, self._spilled)
        self._spilled = _store(lesson.word_texts, lesson.tokens, *arguments)


@helper
def _value_at(place: int) -> int:
    """Where a slot's value starts, when the slots are viewed as int32."""
    return 2 * (place + VALUE)


@helper
def _copy(source: Array, start: int, length: int, out: Array, position: int) -> None:
    """Many ids at a time, so that the loop mostly turns once. Both arrays need room to spare."""
    stop = start + length
    while start < stop:
        copy_window(source, start, out, position)
        start, position = start + _WINDOW_IDS, position + _WINDOW_IDS


@kernel
def _encode(
    data: Array,
    position: int,
    size: int,
    row_end: int,
    cuts: Cuts,
    stage: Stage,
    table: Strings,
    values: Array,
    spill: Array,
    out: _Output,
) -> tuple[int, int, int, int]:
    """Go on while there is room. Return the position, and how many ids, gaps and rows."""
    slots, ids = table.slots, out.ids
    count = gaps = rows = 0
    while position < size and table.size[0] + STAGE_SPANS <= len(table.places):
        if gaps > _MOST_GAPS or rows > _MOST_ROWS:
            break
        spans, new_rows, position = scan(data, position, size, row_end, cuts, stage, slots)
        for number in range(spans):
            span = stage.spans[number]
            out.ids_before[number] = count
            place = index(span.home)
            if slots[place + HEAD] != span.head or slots[place + TAIL] != span.tail:
                place = find_or_add(table, data, span.start, span.stop, span.head, span.tail)
            value = _value_at(place)
            length = values[index(value + _INLINE)] - 1
            if 0 <= length <= _INLINE:
                copy_sixteen(values, value, ids, count)
                count += length
            elif length > 0:
                _copy(spill, values[value], length, ids, count)
                count += length
            else:
                gap = out.gaps[gaps]
                gap.position, gap.value = count, value
                count, gaps = count + 1, gaps + 1
        out.ids_before[spans] = count
        for number in range(new_rows):
            out.row_ends[rows] = out.ids_before[stage.rows[number].spans]
            out.row_stops[rows] = stage.rows[number].stop
            rows += 1
    return position, count, gaps, rows


@kernel
def _store(
    word_texts: Array, tokens: Array, places: Array, values: Array, spill: Array, spilled: int
) -> int:
    stop = 0
    for span in range(len(places)):
        start, value = stop, _value_at(places[span])
        while stop < len(tokens) and word_texts[tokens[stop].word] == span:
            stop += 1
        values[value + _INLINE] = stop - start + 1
        if stop - start <= _INLINE:
            for token in range(start, stop):
                values[value + token - start] = tokens[token].id
        else:
            values[value] = spilled
            for token in range(start, stop):
                spill[spilled] = tokens[token].id
                spilled += 1
    return spilled


@kernel
def _extra_ids(gaps: Array, values: Array) -> int:
    extra = 0
    for number in range(len(gaps)):
        extra += values[gaps[number].value + _INLINE] - 2
    return extra


@kernel
def _fill_gaps(
    ids: Array, count: int, gaps: Array, values: Array, spill: Array, row_ends: Array, out: Array
) -> None:
    """Copy `ids[:count]` with the gaps filled, and move `row_ends` along."""
    start = shift = row = 0
    for number in range(len(gaps) + 1):
        stop = gaps[number].position if number < len(gaps) else count
        _copy(ids, start, stop - start, out, start + shift)
        while row < len(row_ends) and row_ends[row] <= stop:
            row_ends[row] += shift
            row += 1
        if number < len(gaps):
            value = index(gaps[number].value)
            length = values[value + _INLINE] - 1
            if length <= _INLINE:
                copy_sixteen(values, value, out, stop + shift)
            else:
                _copy(spill, values[value], length, out, stop + shift)
            start, shift = stop + 1, shift + length - 1
