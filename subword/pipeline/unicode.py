"""What each code point is, frozen as tokenizers 0.23 sees it.

`tools/make_unicode_tables.py` writes the tables. Code points with the same traits share a record.
"""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subword.native.arrays import Array, code_points, record
from subword.native.intrinsics import index
from subword.native.jit import helper

CODE_POINTS = 0x110000

DELETED = 1  # removed by BERT's cleaning: controls, zero-width and private-use characters
WHITESPACE = 2
CJK = 4
PUNCTUATION = 8
ACCENT = 16  # a non-spacing mark, removed by accent stripping
WORDLIKE = 32  # may not touch a token that must be a whole word
LETTER = 64
NUMBER = 128
COMPOSES = 256  # NFC may join it to the character before it
MARK = 1 << 9  # any mark of Unicode 9, removed by StripAccents
DIGIT = 1 << 10  # what the Digits step splits at: a number of Unicode 17
# As tokenizers' regex engine has them, like LETTER and NUMBER: by Unicode 16.
UPPER = 1 << 11  # upper or title case
LOWER = 1 << 12
REGEX_MARK = 1 << 13
UNASSIGNED = 1 << 14

# A character's part in a grapheme cluster. Hangul and flags are left out: see `Precompiled`.
OTHER, CONTROL, PREPENDS, PICTURE, CONSONANT = range(5)
EXTENDS, SPACING, JOINER, LINKER = range(5, 9)  # these attach to the character before them

TRAITS = record(
    flags=np.int16,
    combining=np.uint8,  # the canonical combining class
    cluster=np.uint8,
    part_count=np.uint8,  # the canonical decomposition: parts[first_part:][:part_count]
    compatible_count=np.uint8,  # the compatibility decomposition, which follows it in `parts`
    lower_extra=np.uint16,  # a second code point of the lower case, or 0
    first_part=np.int32,
    to_lower=np.int32,  # added to the code point, it gives the lower case
)


class Unicode(NamedTuple):
    kinds: Array  # code point -> position in `traits`
    traits: Array
    parts: Array


@functools.cache
def _arrays() -> dict[str, Array]:
    with np.load(Path(__file__).with_name("unicode.npz")) as arrays:
        return dict(arrays)


@functools.cache
def unicode_table() -> Unicode:
    arrays = _arrays()
    return Unicode(arrays["index"], arrays["traits"].astype(TRAITS), arrays["parts"])


def compositions() -> Array:
    """Rows of (first, second, the character that NFC makes of them)."""
    return _arrays()["compositions"]


@functools.cache
def _runs() -> tuple[Array, Array]:
    kinds = unicode_table().kinds
    starts = np.append(0, np.flatnonzero(kinds[1:] != kinds[:-1]) + 1)
    return kinds[starts], np.diff(starts, append=CODE_POINTS)


def by_code_point(values: Array) -> Array:
    """Spread a byte for each record of `traits` over the code points, a run at a time."""
    kinds, lengths = _runs()
    return np.repeat(values[kinds], lengths)


def having(flags: int) -> Array:
    """By code point: whether it has any of these flags."""
    return by_code_point(unicode_table().traits["flags"] & flags != 0)


def flags_of(text: str) -> Array:
    table = unicode_table()
    return table.traits["flags"][table.kinds[code_points(text)]]


@helper
def traits_of(table: Unicode, code: int) -> Any:
    return table.traits[table.kinds[index(code)]]
