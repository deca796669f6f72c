"""A fixed table from pairs of ids to their positions in a list, read without a branch.

A loop over such look-ups never guesses wrong, so the processor can wait for many of them at once.

A pair times an odd number is a hash that no other pair has. Its top bits are the pair's home, and
the next ones choose its group. Each group has a *shift*, which moves all its pairs from their homes
to slots of their own (a perfect hash). A slot holds the rest of the hash above the position. So a
slot XOR that rest is the position if the pair is there, and a larger number if it is not. An empty
slot holds `absent`, which is above any position.
"""

from itertools import count
from typing import Any, NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index, operation, unsigned_min, wide
from subword.native.jit import helper, kernel
from subword.native.random import random_key

_GROUP_BITS = 2  # a group for every four slots
_TRIES_AT_A_SIZE = 32
_STRIDE = 0x9E3779B1  # odd, so that its multiples reach every slot


class Pairs(NamedTuple):
    slots: Array
    shifts: Array  # by group
    bits: int  # of a slot's number
    absent: int  # what a look-up gives for a pair that is not listed
    factor: int


def build_pairs(firsts: Array, seconds: Array) -> Pairs:
    """Map each pair to its position, the last if it is listed twice."""
    keys = firsts.astype(np.int64) << 32 | seconds
    for attempt in count():
        bits = (len(keys) * 9 // 8 + 4).bit_length() + attempt // _TRIES_AT_A_SIZE
        absent = (1 << bits) - 1
        factor = random_key(attempt) | 1
        shifts, sizes, heads = np.zeros((3, 1 << bits - _GROUP_BITS), np.uint32)
        pairs = Pairs(np.full(1 << bits, absent, np.int64), shifts, bits, absent, factor)
        links = np.empty(len(keys), np.uint32)
        if _fill(pairs, keys, sizes, heads, links):
            break
    return pairs


@operation
def _top_bits(b: Any, value: Any, bits: Any) -> Any:
    return b.lshr(value, b.sub(bits.type(64), bits))


@helper
def _hashed(pairs: Pairs, key: int) -> tuple[int, int, int]:
    """A key's home, its group, and the rest of its hash, which includes the group."""
    digest = key * pairs.factor
    home, rest = _top_bits(digest, pairs.bits), digest << pairs.bits
    return home, index(_top_bits(rest, pairs.bits - _GROUP_BITS)), rest


@helper
def position_of(pairs: Pairs, first: int, second: int) -> int:
    """Where a pair is listed, or `pairs.absent`. No pair with a negative id is."""
    home, group, rest = _hashed(pairs, first << 32 | second)
    return unsigned_min(pairs.slots[index(home ^ wide(pairs.shifts[group]))] ^ rest, pairs.absent)


@helper
def _settle(pairs: Pairs, keys: Array, links: Array, head: int, size: int) -> bool:
    """Put a group's pairs in their slots, at the first shift that finds them all free."""
    for attempt in range(len(pairs.slots)):
        shift, position, free = attempt * _STRIDE & pairs.absent, head, 0
        while (
            free < size and pairs.slots[_hashed(pairs, keys[position])[0] ^ shift] == pairs.absent
        ):
            position, free = wide(links[position]), free + 1
        if free == size:
            for _ in range(size):
                home, group, rest = _hashed(pairs, keys[head])
                pairs.slots[home ^ shift], pairs.shifts[group] = rest | head, shift
                head = wide(links[head])
            return True
    return False


@kernel
def _fill(pairs: Pairs, keys: Array, sizes: Array, heads: Array, links: Array) -> bool:
    """Link each group's pairs, and settle the largest groups first. False if some cannot be."""
    largest = 0
    for position in range(len(keys) - 1, -1, -1):
        home, group, _ = _hashed(pairs, keys[position])
        other, left = wide(heads[group]), wide(sizes[group])
        while left and _hashed(pairs, keys[other])[0] != home:
            other, left = wide(links[other]), left - 1
        if not left:
            links[position], heads[group], sizes[group] = heads[group], position, sizes[group] + 1
            largest = max(largest, wide(sizes[group]))
        elif keys[other] != keys[position]:  # no shift can part two with the same home
            return False
    for size in range(largest, 0, -1):
        for group in range(len(sizes)):
            if sizes[group] == size and not _settle(pairs, keys, links, heads[group], size):
                return False
    return True
