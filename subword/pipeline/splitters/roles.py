"""Splitting by a table that gives each character a role.

With `-` in each role, `a--b-c` becomes:

    JOINS  a--b-c      DROPPED  a b c          LEADS  a - -b -c
    RUN    a -- b - c  ALONE    a - - b - c    ENDS   a- - b- c
"""

import functools

import numpy as np

from subword.native.arrays import Array, code_points
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.pipeline.seam import Seam
from subword.pipeline.unicode import CODE_POINTS
from subword.pipeline.words import Words, add_word, split_by

JOINS, RUN, DROPPED, ALONE, LEADS, ENDS = range(6)
# What tokenizer.json calls them.
BEHAVIORS = {
    "Contiguous": RUN,
    "Removed": DROPPED,
    "Isolated": ALONE,
    "MergedWithNext": LEADS,
    "MergedWithPrevious": ENDS,
}


@functools.lru_cache(maxsize=8)
def roles_with(character: str, role: int) -> Array:
    """A table in which all other characters join."""
    roles = np.zeros(CODE_POINTS, np.uint8)
    roles[ord(character)] = role
    return roles


def split_by_roles(words: Words, roles: Array) -> Words:
    return split_by(_split, words, roles)


def limit_cuts_by_roles(seam: Seam, roles: Array) -> None:
    """A role looks no further than the next character, so no cut is unsafe."""
    if np.isin(roles[code_points(seam.spaces)], (DROPPED, ALONE, LEADS)).all():
        seam.part()


@kernel
def _split(chars: Array, words: Array, out: Array, roles: Array) -> int:
    """Write the parts of each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word = words[number]
        position, stop = wide(word.start), wide(word.stop)
        if word.added >= 0:
            count = add_word(out, count, position, stop, word.text, word.added)
            continue
        while position < stop:
            start, role = position, roles[index(chars[index(position)].code)]
            position += 1
            if role == DROPPED:
                continue
            if role != ALONE and role != ENDS:
                same = RUN if role == RUN else JOINS
                while position < stop:
                    role = roles[index(chars[index(position)].code)]
                    if role != same:
                        position += (role == ENDS) & (same == JOINS)
                        break
                    position += 1
            count = add_word(out, count, start, position, word.text, -1)
    return count
