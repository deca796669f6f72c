"""A hash table from pairs of small integers to int32 values, with linear probing.

Its length is a power of two, and it is never full. A key of 0 marks an empty slot.
"""

import numpy as np

from subword.native.arrays import Array, record
from subword.native.intrinsics import index, mix
from subword.native.jit import helper, kernel

_ENTRY = record(key=np.int64, value=np.int32)


def build_map(firsts: Array, seconds: Array, room: int = 0) -> Array:
    """Map each pair to its position, the last if it is listed twice, and leave room for more."""
    table = np.zeros(1 << (2 * (len(firsts) + room) + 1).bit_length(), _ENTRY)
    if len(firsts):
        _fill(table, firsts.astype(np.int64), seconds.astype(np.int64))
    return table


@helper
def pair_key(first: int, second: int) -> int:
    """One positive number for two that are not negative. Keys sort as their pairs do."""
    return (first + 1) << 32 | second


@helper
def find(table: Array, key: int) -> int:
    """The slot that holds the key, or else the empty one where it belongs."""
    last = len(table) - 1
    slot = index(mix(key, 0) & last)
    while table[slot].key != key and table[slot].key != 0:
        slot = index((slot + 1) & last)
    return slot


@helper
def look_up(table: Array, first: int, second: int) -> int:
    """The value of a pair, or -1."""
    entry = table[find(table, pair_key(first, second))]
    return entry.value if entry.key else -1


@kernel
def _fill(table: Array, firsts: Array, seconds: Array) -> None:
    """Enter each pair, with its position as its value."""
    for position in range(len(firsts)):
        key = pair_key(firsts[position], seconds[position])
        entry = table[find(table, key)]
        entry.key = key
        entry.value = position
