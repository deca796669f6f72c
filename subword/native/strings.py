"""A hash table keyed by UTF-8 strings, with 16 bytes of value beside each key.

A slot is four int64 values, half a cache line: the key's head and tail, then the value.

- A string of up to 16 bytes is its own key: its bytes inverted, then zeros. UTF-8 never holds the
  byte 0xFF, so the padding is unambiguous and the head's lowest byte is not zero.
- A longer string's head is a hash whose lowest byte is zero, and its tail is its start in `text`
  plus one. It is looked up with a tail of 0, so a plain comparison of keys never finds it.
- A head of 0 marks an empty slot.

`text` holds the strings in the order they came, each followed by `END_BYTE`. Entry e is
`text[starts[e] : starts[e + 1] - 1]`, and lives at `slots[places[e]]`.

Any number of threads may `find` while one thread adds, if it writes each value before its `add`.
"""

from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, aligned_zeros
from subword.native.intrinsics import (
    PADDING,
    bits_below,
    copy_sixteen,
    index,
    load_eight,
    mix,
    prefetch,
    publish,
    published,
    unequal_bytes,
)
from subword.native.jit import helper, kernel, routine
from subword.native.threads import interruptibly

END_BYTE = 0xFF
SLOT = 4
HEAD, TAIL, VALUE = 0, 1, 2
_SHORT = 16
_KEY_MASKS = (0xFF * np.tri(_SHORT + 1, _SHORT, -1, np.uint8)).view(np.int64)  # row n keeps n bytes
_LOOK_AHEAD = 16
_LARGE = 3 << 17


class Strings(NamedTuple):
    slots: Array
    text: Array
    starts: Array
    places: Array  # its length is the most entries that the slots may take
    size: Array  # one number: the entries in use


def empty_strings(entries: int) -> Strings:
    """With room for `entries` or more.

    Up to three quarters of the slots get used: the common strings come first, and keep their homes.
    """
    slots = 1 << ((4 * entries - 1) // 3).bit_length()
    entries = 3 * slots // 4
    return Strings(
        aligned_zeros(slots * SLOT),
        np.zeros(PADDING, np.uint8),
        np.zeros(entries + 1, np.int64),
        np.zeros(entries, np.int64),
        np.zeros(1, np.int64),
    )


def text_size(table: Strings) -> int:
    """How many bytes of `text` are in use."""
    return table.starts.item(table.size.item())


def reserved(table: Strings, entries: int, text_bytes: int) -> Strings:
    """The table, or a larger copy, with room for so many more entries and bytes."""
    size = table.size.item()
    used = table.starts.item(size)
    if used + text_bytes + PADDING > len(table.text):
        text = np.empty(2 * (used + text_bytes) + PADDING, np.uint8)  # unwritten, it costs nothing
        text[:used] = table.text[:used]
        table = table._replace(text=text)
    if size + entries <= len(table.places):
        return table
    # Fresh memory is slow to touch, so a small table grows in larger steps.
    room = max(size + entries, min(4 * len(table.places), _LARGE))
    return interruptibly(lambda: enlarged(table, room), room)


def enlarged(table: Strings, entries: int) -> Strings:
    """A copy with more slots, and the same `text` array."""
    larger = empty_strings(entries)
    size = table.size.item()
    larger.starts[: size + 1] = table.starts[: size + 1]
    _rehash(table.slots, table.places[:size], larger.slots, larger.places)
    return larger._replace(text=table.text, size=table.size.copy())


@routine
def _long_head(data: Array, start: int, stop: int) -> int:
    """The head of a string of over 16 bytes: a hash that is not zero, but whose lowest byte is."""
    head = mix(load_eight(data, stop - 16), load_eight(data, stop - 8)) + stop - start
    while start < stop - 16:
        head, start = mix(head ^ load_eight(data, start), load_eight(data, start + 8)), start + 16
    return (head << 8) | 1 << 62


@helper
def key_of(data: Array, start: int, stop: int) -> tuple[int, int]:
    """The head and tail with which `data[start:stop]` is looked up."""
    length = stop - start
    if length > _SHORT:
        return _long_head(data, start, stop), 0
    head = ~load_eight(data, start) & _KEY_MASKS[index(length), HEAD]
    tail = ~load_eight(data, start + 8) & _KEY_MASKS[index(length), TAIL]
    return head, tail


@helper
def home_of(slots: Array, head: int, tail: int) -> int:
    """Where the search for a key starts."""
    return index(mix(head, tail) & (len(slots) - SLOT))


@helper
def holds(text: Array, at: int, data: Array, start: int, stop: int) -> bool:
    """Whether the string at `text[at]` is `data[start:stop]`."""
    while start < stop:
        if unequal_bytes(data, start, text, at) & bits_below(stop - start):
            return False
        start, at = start + 64, at + 64
    return text[index(at + stop - start)] == END_BYTE


@helper
def is_at(slots: Array, place: int, head: int, tail: int) -> bool:
    """A quick test, which finds only short strings."""
    return published(slots, place + HEAD) == head and slots[index(place + TAIL)] == tail


@helper
def find(table: Strings, data: Array, start: int, stop: int, head: int, tail: int) -> int:
    """The place of `data[start:stop]`, whose key is given, or else `~place` of a slot for it."""
    slots, is_short = table.slots, stop - start <= _SHORT
    place = home_of(slots, head, tail)
    while published(slots, place + HEAD):
        if slots[place + HEAD] == head:
            other = slots[place + TAIL]
            if other == tail if is_short else holds(table.text, other - 1, data, start, stop):
                return place
        place = index((place + SLOT) & (len(slots) - 1))
    return ~place


@helper
def write(text: Array, at: int, data: Array, start: int, stop: int) -> int:
    """Put `data[start:stop]` and `END_BYTE` at `text[at]`, and return where they end."""
    for position in range(start, stop, 16):
        copy_sixteen(data, position, text, at + position - start)
    text[index(at + stop - start)] = END_BYTE
    return at + stop - start + 1


@helper
def add(
    table: Strings, place: int, data: Array, start: int, stop: int, head: int, tail: int
) -> None:
    """Put a string in the slot that `find` gave. Until the last step, the slot looks empty."""
    entry = table.size[0]
    table.starts[entry + 1] = write(table.text, table.starts[entry], data, start, stop)
    table.places[entry] = place
    table.size[0] = entry + 1
    table.slots[place + TAIL] = tail if stop - start <= _SHORT else table.starts[entry] + 1
    publish(table.slots, place + HEAD, head)


@helper
def find_or_add(table: Strings, data: Array, start: int, stop: int, head: int, tail: int) -> int:
    """The place of `data[start:stop]`, whose key is given. A new string's value is zero."""
    place = find(table, data, start, stop, head, tail)
    if place < 0:
        place = ~place
        add(table, place, data, start, stop, head, tail)
    return index(place)


@helper
def prefetch_ahead(slots: Array, data: Array, offsets: Array, number: int) -> None:
    """For a loop over strings that are laid out as in a table."""
    ahead = min(number + _LOOK_AHEAD, len(offsets) - 2)
    head, tail = key_of(data, offsets[ahead], offsets[ahead + 1] - 1)
    prefetch(slots, home_of(slots, head, tail))


@kernel
def _rehash(old: Array, old_places: Array, slots: Array, places: Array) -> None:
    """Entries move oldest first, so the common words, which came early, stay in their homes."""
    for entry in range(len(old_places)):
        prefetch(old, old_places[min(entry + _LOOK_AHEAD, len(old_places) - 1)])
        source = old_places[entry]
        head = old[source + HEAD]
        place = home_of(slots, head, old[source + TAIL] if head & 0xFF else 0)
        while slots[place + HEAD]:
            place = (place + SLOT) & (len(slots) - 1)
        for field in range(SLOT):
            slots[place + field] = old[source + field]
        places[entry] = place
