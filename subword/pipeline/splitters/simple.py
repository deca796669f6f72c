"""The splitters that need only know each character's role."""

import functools
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from subword.native.arrays import Array, code_points
from subword.pipeline.seam import Seam
from subword.pipeline.splitters.roles import (
    ALONE,
    BEHAVIORS,
    DROPPED,
    RUN,
    limit_cuts_by_roles,
    roles_with,
    split_by_roles,
)
from subword.pipeline.step import Splitter
from subword.pipeline.unicode import (
    DIGIT,
    PUNCTUATION,
    WHITESPACE,
    WORDLIKE,
    by_code_point,
    unicode_table,
)
from subword.pipeline.words import Words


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
