"""Counter-based random numbers: a draw is a function of a key and a counter, with no state.

So any example's mask, or any position of a shuffle, can be computed without those before it.
"""

import hashlib

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import bits_below, random_bits
from subword.native.jit import helper, kernel

_ROUNDS = 6


def random_key(*parts: int | str) -> int:
    """The int64 key of the stream that `parts` name."""
    digest = hashlib.blake2b(" ".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


@helper
def uniform(key: int, counter: int) -> float:
    """A number in [0, 1)."""
    return (random_bits(key, counter) & bits_below(53)) / 2.0**53


@helper
def below(key: int, counter: int, limit: int) -> int:
    """A whole number in [0, limit)."""
    return int(uniform(key, counter) * limit)


def shuffled(positions: Array, size: int, key: int) -> Array:
    """What stands at `positions` in a shuffle of range(size), without making the shuffle."""
    values = positions.astype(np.int64)
    _permute(values, size, max(2, ((size - 1).bit_length() + 1) // 2), key)
    return values


@kernel
def _permute(values: Array, size: int, half_bits: int, key: int) -> None:
    """A Feistel network permutes the numbers of 2 * half_bits bits; repeat it until one fits."""
    half = bits_below(half_bits)
    for position in range(len(values)):
        value = values[position]
        while True:
            high, low = value >> half_bits, value & half
            for round_ in range(_ROUNDS):
                high, low = low, (high + (random_bits(key, low * _ROUNDS + round_) & half)) & half
            value = high << half_bits | low
            if value < size:
                break
        values[position] = value
