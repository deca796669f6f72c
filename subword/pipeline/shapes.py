r"""Sorting words by their *shape*, so that a regex is run on one word of each.

A pattern cannot tell two characters apart if each of its parts matches both or neither. Such
characters are one *letter*, and a word's shape is its letters. To `\p{L}+|\d`, `cat12` and `dog34`
both have the shape `aaa00`, so their matches start and stop at the same places.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index, mix, wide
from subword.native.jit import helper, kernel
from subword.pipeline.words import Words

_EMPTY = -1


def letters_by_sets(sets: Iterable[Array]) -> Array:
    """By code point, the first character that is in just the same sets."""
    bits = sum(flags.astype(np.int64) << number for number, flags in enumerate(sets))
    _, firsts, inverse = np.unique(bits, return_index=True, return_inverse=True)
    return firsts[inverse].astype(np.int32)


def first_of_each_shape(words: Words, letters: Array) -> tuple[Array, Array]:
    """The first word of each shape, and each word's shape as a position in that list."""
    count = len(words.ranges)
    slots = np.full(1 << (2 * count).bit_length(), _EMPTY, np.int32)
    firsts, shapes = np.empty((2, count), np.int64)
    return firsts[: _find_shapes(*words, letters, slots, firsts, shapes)], shapes


@helper
def _letter_at(chars: Array, position: int, letters: Array) -> int:
    """A character past the end of `letters` is a letter of its own."""
    code = wide(chars[index(position)].code)
    return wide(letters[index(code)]) if code < len(letters) else code


@helper
def _are_alike(chars: Array, one: Any, other: Any, letters: Array) -> bool:
    """Whether two words have the same shape."""
    if one.stop - one.start != other.stop - other.start:
        return False
    for step in range(one.stop - one.start):
        letter = _letter_at(chars, one.start + step, letters)
        if letter != _letter_at(chars, other.start + step, letters):
            return False
    return True


@kernel
def _find_shapes(
    chars: Array, words: Array, letters: Array, slots: Array, firsts: Array, shapes: Array
) -> int:
    """Number the shapes in the order they come, with `slots` as a hash table. Return how many."""
    found, last = 0, len(slots) - 1
    for number in range(len(words)):
        word, digest = words[number], 0
        for position in range(word.start, word.stop):
            digest = mix(digest, _letter_at(chars, position, letters))
        slot = digest & last
        while slots[slot] != _EMPTY:
            if _are_alike(chars, word, words[firsts[slots[slot]]], letters):
                break
            slot = (slot + 1) & last
        if slots[slot] == _EMPTY:
            slots[slot], firsts[found] = found, number
            found += 1
        shapes[number] = slots[slot]
    return found
