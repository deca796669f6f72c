"""A fixed table from pairs of ids to their positions in a list, read without a branch.

A loop over such look-ups never guesses wrong, so the processor can wait for many of them at once.

Each pair is in one of two slots, one in each half of the table (cuckoo hashing). For each half, the
pair times an odd number is a hash that no other pair has. Its top bits choose the slot, which holds
the remaining bits above the position. So a slot XOR those bits is the position if the pair is
there, and a larger number if it is not. An empty slot holds `absent`, which is above any position.
"""

from itertools import count
from typing import Any, NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.branchless import unsigned_min
from subword.native.intrinsics import index, operation, wide
from subword.native.jit import helper, kernel
from subword.native.random import random_key

_MOST_EVICTIONS = 200
_TRIES_AT_A_SIZE = 4


class Pairs(NamedTuple):
    slots: Array
    bits: int  # of a slot's number within its half
    absent: int  # what a look-up gives for a pair that is not listed
    factors: tuple[int, int]


def build_pairs(firsts: Array, seconds: Array) -> Pairs:
    """Map each pair to its position, the last if it is listed twice."""
    keys = firsts.astype(np.int64) << 32 | seconds
    for attempt in count():
        bits = (len(keys) * 9 // 8 + 1).bit_length() + attempt // _TRIES_AT_A_SIZE
        absent = (1 << bits) - 1
        factors = random_key(attempt, 0) | 1, random_key(attempt, 1) | 1
        pairs = Pairs(np.full(2 << bits, absent, np.int64), bits, absent, factors)
        if _fill(pairs, keys):
            break
    return pairs


@operation
def _top_bits(b: Any, value: Any, bits: Any) -> Any:
    return b.lshr(value, b.sub(bits.type(64), bits))


@helper
def _place(pairs: Pairs, key: int, half: int) -> tuple[int, int]:
    """A key's slot in one half, and the rest of its hash."""
    digest = key * pairs.factors[half]
    return half << pairs.bits | _top_bits(digest, pairs.bits), digest << pairs.bits


@helper
def position_of(pairs: Pairs, first: int, second: int) -> int:
    """Where a pair is listed, or `pairs.absent`. No pair with a negative id is."""
    key = first << 32 | second
    (one, one_rest), (other, other_rest) = _place(pairs, key, wide(0)), _place(pairs, key, wide(1))
    found = unsigned_min(pairs.slots[index(one)] ^ one_rest, pairs.slots[index(other)] ^ other_rest)
    return unsigned_min(found, pairs.absent)


@kernel
def _fill(pairs: Pairs, keys: Array) -> bool:
    """Put each pair in a slot, moving the one there to its other slot. False if that never ends."""
    for last in range(len(keys) - 1, -1, -1):
        if position_of(pairs, keys[last] >> 32, keys[last] & 0xFFFFFFFF) != pairs.absent:
            continue
        homeless, moves = last, 0
        while homeless != pairs.absent:
            if moves == _MOST_EVICTIONS:
                return False
            slot, rest = _place(pairs, keys[homeless], moves & 1)
            homeless, pairs.slots[slot] = pairs.slots[slot] & pairs.absent, rest | homeless
            moves += 1
    return True
