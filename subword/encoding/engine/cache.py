"""The word cache: the ids of spans that were seen before, in one table for all threads.

A slot's value is four int32 numbers. The last is the count of ids. Up to three ids stand before it;
more lie in `spill`, and the first number says where.

Readers take no lock. A slot appears only when it is whole, and never changes. A full table is
replaced, so a thread can go on reading the one that it has: by one with more slots or, at
`_MOST_ENTRIES`, by an empty one. Tables may share `spill` and their text, which only get longer.
"""

import os
import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import PADDING, copy_sixteen, copy_window, index, wide
from subword.native.jit import helper, kernel
from subword.native.strings import (
    VALUE,
    Strings,
    add,
    empty_strings,
    enlarged,
    find,
    key_of,
    prefetch_ahead,
    text_size,
)

SPARE_IDS = 16  # `copy_ids` moves so many at a time, and so may touch them past an end
INLINE_IDS = 3
_FIRST_ENTRIES = 3 << 13
_MOST_ENTRIES = 3 << 18  # 32 MB of slots
_BYTES_PER_ENTRY, _IDS_PER_ENTRY = 40, 10  # of room
_MOST_WAITING = 32  # that wait for the thread that is storing


class NewSpans(NamedTuple):
    """Some spans, laid out as in a table, and their ids. `text` and `ids` have room to spare."""

    text: Array
    offsets: Array
    ids: Array
    id_offsets: Array


class Table(NamedTuple):
    spans: Strings
    values: Array  # the slots, as int32
    spill: Array
    spilled: Array  # one number


def _room(entries: int) -> tuple[Array, Array]:
    """For the text and the spilled ids of so many spans."""
    text = np.empty(_BYTES_PER_ENTRY * entries + PADDING, np.uint8)
    return text, np.empty(_IDS_PER_ENTRY * entries + SPARE_IDS, np.int32)


def _empty_table(entries: int) -> Table:
    spans = empty_strings(entries)
    text, spill = _room(entries)
    values = spans.slots.view(np.int32)
    return Table(spans._replace(text=text), values, spill, np.zeros(1, np.int64))


def _larger_table(table: Table, entries: int) -> Table:
    """The first one takes all the room that text and ids will ever need, so they move only once."""
    spans = enlarged(table.spans, entries)
    spill = table.spill
    if len(spill) < _IDS_PER_ENTRY * _MOST_ENTRIES:
        text, spill = _room(_MOST_ENTRIES)
        text[: len(spans.text)] = spans.text
        spill[: len(table.spill)] = table.spill
        spans = spans._replace(text=text)
    return Table(spans, spans.slots.view(np.int32), spill, table.spilled)


def _entries_for(spans: int, text_bytes: int, ids: int) -> float:
    """How many entries' room so much would fill. `_store` checks no bounds."""
    return max(spans, text_bytes / _BYTES_PER_ENTRY, ids / _IDS_PER_ENTRY)


class WordCache:
    def __init__(self) -> None:
        self.table = _empty_table(_FIRST_ENTRIES)
        self._waiting = deque[NewSpans](maxlen=_MOST_WAITING)
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may inherit a held one

    def store(self, found: NewSpans) -> None:
        """Store them now or, if another thread is storing, queue them for whichever stores next.

        They may be dropped, if too many wait, and are then just worked out again.
        """
        self._waiting.append(found)
        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        if not lock.locked():
            with lock:
                for _ in range(_MOST_WAITING):  # no more, so that this thread's own work goes on
                    if self._waiting:
                        self._take_in(self._waiting.popleft())

    def _take_in(self, found: NewSpans) -> None:
        # These sizes include the spare room, which `_store` may write to.
        count = len(found.offsets)
        text_bytes = len(found.text)
        ids = len(found.ids)
        if _entries_for(count, text_bytes, ids) > _MOST_ENTRIES / 2:
            return  # a huge word is not worth what it would push out
        spans, _, spill, spilled = self.table
        entries = spans.size.item() + count
        needed = _entries_for(entries, text_size(spans) + text_bytes, spilled.item() + ids)
        if needed > _MOST_ENTRIES:
            self.table = _empty_table(_MOST_ENTRIES)
        elif entries > len(spans.places) or needed > (len(spill) - SPARE_IDS) // _IDS_PER_ENTRY:
            entries = max(entries, 4 * len(spans.places))  # fresh memory is slow to touch
            self.table = _larger_table(self.table, min(entries, _MOST_ENTRIES))
        _store(self.table, found)


@helper
def copy_ids(source: Array, start: int, length: int, out: Array, position: int) -> None:
    """Many at a time, so that the loop mostly turns once. Both arrays need `SPARE_IDS`."""
    stop = start + length
    while start < stop:
        copy_window(source, start, out, position)
        start, position = start + SPARE_IDS, position + SPARE_IDS


@helper
def id_count(table: Table, place: int) -> int:
    """How many ids a slot has."""
    return wide(table.values[index(2 * (place + VALUE) + INLINE_IDS)])


@helper
def copy_cached(table: Table, place: int, out: Array, position: int, room: int) -> int:
    """Write a slot's ids, and return their count; or -1 if they spill, and would pass `room`.

    Copying the whole value takes no branch.
    """
    value = 2 * (place + VALUE)
    count = id_count(table, place)
    if count <= INLINE_IDS:
        copy_sixteen(table.values, value, out, position)
    elif position + count > room:
        return -1
    else:
        copy_ids(table.spill, table.values[index(value)], count, out, position)
    return count


@kernel
def _store(table: Table, found: NewSpans) -> None:
    """Add each span that is not there yet, with its ids."""
    spans, values, text, offsets = table.spans, table.values, found.text, found.offsets
    for number in range(len(offsets) - 1):
        prefetch_ahead(spans.slots, text, offsets, number)
        start, stop = offsets[number], offsets[number + 1] - 1
        head, tail = key_of(text, start, stop)
        place = ~find(spans, text, start, stop, head, tail)
        if place < 0:  # it was listed twice, or another thread met it too
            continue
        first, value = found.id_offsets[number], 2 * (place + VALUE)
        count = found.id_offsets[number + 1] - first
        if count <= INLINE_IDS:
            copy_sixteen(found.ids, first, values, value)
        else:
            values[value] = table.spilled[0]
            copy_ids(found.ids, first, count, table.spill, table.spilled[0])
            table.spilled[0] += count
        values[value + INLINE_IDS] = count
        add(spans, place, text, start, stop, head, tail)  # last: readers now trust the value
