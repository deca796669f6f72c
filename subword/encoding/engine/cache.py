"""The word cache: the ids of spans that were seen before, in one table for all threads.

A slot's value is four int32 numbers. The last is the count of ids. Up to three ids stand before it;
more lie in `spill`, and the first number says where.

Readers take no lock. A slot appears only when it is whole, and never changes. A full table is
replaced, with all its arrays, so a thread can go on reading the one that it has: by a larger copy
or, at `_MOST_ENTRIES`, by an empty one.
"""

import os
import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import PADDING, copy_sixteen, copy_window, index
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
_INLINE = 3
_FIRST_ENTRIES = 3 << 13
_MOST_ENTRIES = 3 << 18  # 32 MB of slots
_BYTES_PER_ENTRY, _IDS_PER_ENTRY = 40, 10  # room, which takes no memory until it is used
_MOST_LESSONS = 32  # that wait for the thread that is storing


class Lesson(NamedTuple):
    """Some spans, laid out as in a table, and their ids. `text` and `ids` have room to spare."""

    text: Array
    offsets: Array
    ids: Array
    id_offsets: Array


class Known(NamedTuple):
    spans: Strings
    values: Array  # the slots, as int32
    spill: Array
    spilled: Array  # one number


def _with_room(spans: Strings, spill: Array) -> Known:
    """Copy the spans' text and `spill` into arrays that are in proportion to the slots."""
    room, size = len(spans.places), text_size(spans)
    text = np.empty(_BYTES_PER_ENTRY * room + PADDING, np.uint8)
    ids = np.empty(_IDS_PER_ENTRY * room + SPARE_IDS, np.int32)
    text[:size], ids[: len(spill)] = spans.text[:size], spill
    return Known(spans._replace(text=text), spans.slots.view(np.int32), ids, np.array([len(spill)]))


def _nothing_known(entries: int) -> Known:
    return _with_room(empty_strings(entries), np.zeros(0, np.int32))


def _entries_for(spans: int, text_bytes: int, ids: int) -> float:
    """How large a table must be to hold so much. `_store` relies on it, and checks no bounds."""
    return max(spans, text_bytes / _BYTES_PER_ENTRY, ids / _IDS_PER_ENTRY)


class WordCache:
    def __init__(self) -> None:
        self.known = _nothing_known(_FIRST_ENTRIES)
        self._lessons = deque[Lesson](maxlen=_MOST_LESSONS)
        self._locks: dict[int, threading.Lock] = {}  # by process: a fork may inherit a held one

    def learn(self, lesson: Lesson) -> None:
        """Store it now or, if another thread is storing, queue it for whichever stores next.

        A lesson may be dropped, if too many wait. Its spans are then just worked out again.
        """
        self._lessons.append(lesson)
        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        if not lock.locked():
            with lock:
                for _ in range(_MOST_LESSONS):  # no more, so that this thread's own work goes on
                    if self._lessons:
                        self._take_in(self._lessons.popleft())

    def _take_in(self, lesson: Lesson) -> None:
        count, text_bytes, ids = len(lesson.offsets), len(lesson.text), len(lesson.ids)
        if _entries_for(count, text_bytes, ids) > _MOST_ENTRIES // 2:
            return  # a huge word is not worth what it would push out
        spans, _, spill, spilled = self.known
        entries = _entries_for(
            spans.size.item() + count, text_size(spans) + text_bytes, spilled.item() + ids
        )
        if entries > _MOST_ENTRIES:
            self.known = _nothing_known(_MOST_ENTRIES)
        elif entries > len(spans.places):  # fresh memory is slow to touch, so the steps are large
            room = min(max(int(entries) + 1, 4 * len(spans.places)), _MOST_ENTRIES)
            self.known = _with_room(enlarged(spans, room), spill[: spilled.item()])
        _store(self.known, lesson)


@helper
def copy_ids(source: Array, start: int, length: int, out: Array, position: int) -> None:
    """Many at a time, so that the loop mostly turns once. Both arrays need `SPARE_IDS`."""
    stop = start + length
    while start < stop:
        copy_window(source, start, out, position)
        start, position = start + SPARE_IDS, position + SPARE_IDS


@helper
def copy_known(known: Known, place: int, out: Array, position: int) -> int:
    """Write a slot's ids, and return their count. Copying the whole value takes no branch."""
    value = 2 * (place + VALUE)
    count = known.values[index(value + _INLINE)]
    if count <= _INLINE:
        copy_sixteen(known.values, value, out, position)
    else:
        copy_ids(known.spill, known.values[index(value)], count, out, position)
    return count


@kernel
def _store(known: Known, lesson: Lesson) -> None:
    table, values, text, offsets = known.spans, known.values, lesson.text, lesson.offsets
    for number in range(len(offsets) - 1):
        prefetch_ahead(table.slots, text, offsets, number)
        start, stop = offsets[number], offsets[number + 1] - 1
        head, tail = key_of(text, start, stop)
        found = find(table, text, start, stop, head, tail)
        if found >= 0:  # another thread met it at the same time
            continue
        place = ~found
        first, value = lesson.id_offsets[number], 2 * (place + VALUE)
        count = lesson.id_offsets[number + 1] - first
        if count <= _INLINE:
            copy_sixteen(lesson.ids, first, values, value)
        else:
            values[value] = known.spilled[0]
            copy_ids(lesson.ids, first, count, known.spill, known.spilled[0])
            known.spilled[0] += count
        values[value + _INLINE] = count
        add(table, place, text, start, stop, head, tail)  # last: readers now trust the value
