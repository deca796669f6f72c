"""Splitting by a table that gives each character a role, and the splitters that need no more.

With `-` in each role, `a--b-c` becomes:

    JOINS  a--b-c      DROPPED  a b c          LEADS  a - -b -c
    RUN    a -- b - c  ALONE    a - - b - c    ENDS   a- - b- c
"""

import functools
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from subword.native.arrays import Array, code_points
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.pipeline.seam import Seam
from subword.pipeline.step import Splitter
from subword.pipeline.unicode import (
    CODE_POINTS,
    DIGIT,
    PUNCTUATION,
    WHITESPACE,
    WORDLIKE,
    by_code_point,
    unicode_table,
)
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


@functools.cache
def _by_flag(*roles: tuple[int, int]) -> Array:
    """A table from (flag, role) pairs. The first that fits a character holds."""
    flags = unicode_table().traits["flags"]
    by_kind = np.select([flags & flag != 0 for flag, _ in roles], [role for _, role in roles])
    return by_code_point(by_kind.astype(np.uint8))


class _ByRoles(Splitter):
    @abstractmethod
    def roles(self) -> Array: ...

    def apply(self, words: Words) -> Words:
        return split_by_roles(words, self.roles())

    def limit_cuts(self, seam: Seam) -> None:
        limit_cuts_by_roles(seam, self.roles())

    def stands_alone(self, text: str) -> Array:
        return self.roles()[code_points(text)] == ALONE


class BertPreTokenizer(_ByRoles):
    """Drops whitespace, and makes each punctuation mark a word."""

    def roles(self) -> Array:
        return _by_flag((WHITESPACE, DROPPED), (PUNCTUATION, ALONE))


class Whitespace(_ByRoles):
    r"""Keeps runs of `\w`, and runs of whatever else is not whitespace."""

    def roles(self) -> Array:
        return _by_flag((WHITESPACE, DROPPED), (WORDLIKE, RUN))


class WhitespaceSplit(_ByRoles):
    def roles(self) -> Array:
        return _by_flag((WHITESPACE, DROPPED))


@dataclass(frozen=True)
class Punctuation(_ByRoles):
    behavior: str = "Isolated"
    choices: ClassVar = {"behavior": list(BEHAVIORS)}

    def roles(self) -> Array:
        return _by_flag((PUNCTUATION, BEHAVIORS[self.behavior]))


@dataclass(frozen=True)
class Digits(_ByRoles):
    individual_digits: bool

    def roles(self) -> Array:
        return _by_flag((DIGIT, ALONE if self.individual_digits else RUN))


@dataclass(frozen=True)
class CharDelimiterSplit(_ByRoles):
    delimiter: str
    characters = ("delimiter",)

    def roles(self) -> Array:
        return roles_with(self.delimiter, DROPPED)
