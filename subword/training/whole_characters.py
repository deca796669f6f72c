"""Keeping byte-level entries from mixing whole characters with parts of others.

猫 is the bytes E7 8C AB. An entry may hold whole characters, or the start of one:

    E7 8C       yes             20 E7         no: a space, and the start of 猫
    E7 8C AB    yes             AB E7 8C AB   no: the end of one 猫, and another

So two tokens are merged if both are whole, or if the right one goes on with the character that the
left one has begun. The engine needs only each symbol's *shape*, and a table of what two give.
"""

import functools
import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, code_points
from subword.native.strings import END_BYTE
from subword.pipeline.chars import END, decode
from subword.pipeline.spelling import STAND_INS, token_bytes
from subword.training.tally import Counted

BARRED = -1
_FOLLOWERS = bytes(range(0x80, 0xC0))  # the bytes that continue a character
_FIRST_BYTES = b"a", b"\xc2", b"\xe0", b"\xf0"  # by the number of bytes that follow
_STRAY_BYTE = re.compile("[\udc80-\udcfe]")  # as "surrogateescape" writes one


class _Shape(NamedTuple):
    strays: int  # bytes at its start that continue an earlier character
    starts: int  # characters that begin in it, counted up to 2
    owed: int  # bytes that its last character lacks

    @classmethod
    def of(cls, data: bytes) -> "_Shape":
        strays = min(len(data) - len(data.lstrip(_FOLLOWERS)), 3)
        firsts = data.translate(None, _FOLLOWERS)
        if not firsts:
            return cls(strays, 0, 0)
        needed = sum(firsts[-1] >= least for least in (0xC0, 0xE0, 0xF0))
        given = len(data) - len(data.rstrip(_FOLLOWERS))
        return cls(strays, min(len(firsts), 2), max(needed - given, 0))

    @property
    def example(self) -> bytes:
        last = _FIRST_BYTES[self.owed] if self.starts else b""
        return b"\x80" * self.strays + b"a" * (self.starts - 1) + last

    @property
    def is_mixed(self) -> bool:
        return bool(self.strays and self.starts) or bool(self.owed and self.starts > 1)


_SHAPES = [_Shape(*numbers) for numbers in product(range(4), range(3), range(4))]
_NUMBERS = {shape: number for number, shape in enumerate(_SHAPES)}


class MergeRule(NamedTuple):
    shapes: Array  # by symbol
    joins: Array  # by the left shape and the right: the shape that they give, or BARRED


def merge_rule(tokens: Sequence[str]) -> MergeRule:
    """For merges that start from these byte-level tokens.

    An old vocabulary may have mixed ones, such as `20 E7`. Then the bytes `8C AB` may be joined
    too, since no other step leads on to the whole of ` 猫`.
    """
    shapes = [_NUMBERS[_Shape.of(token_bytes(token))] for token in tokens]
    joins_strays = any(_SHAPES[number].is_mixed for number in set(shapes))
    return MergeRule(np.array(shapes, np.int8), _joins(joins_strays))


@functools.cache
def _joins(joins_strays: bool) -> Array:
    joins = np.full((len(_SHAPES), len(_SHAPES)), BARRED, np.int8)
    examples = [shape.example for shape in _SHAPES]
    rows = [row for row, shape in enumerate(_SHAPES) if joins_strays or not shape.strays]
    for row, column in product(rows, range(len(_SHAPES))):
        shape = _Shape.of(examples[row] + examples[column])
        if not shape.is_mixed and (joins_strays or not shape.strays):
            joins[row, column] = _NUMBERS[shape]
    return joins


def as_text(words: Counted) -> Counted:
    """The text that byte-level words stand for. A byte of no whole character becomes U+FFFD."""
    stand_ins = code_points(STAND_INS)
    byte_of = np.zeros(stand_ins.max() + 1, np.uint8)
    byte_of[stand_ins] = np.arange(256)
    parts = []
    for batch in words.batches():
        codes = decode(batch.text)["code"]
        data = np.where(codes == END, np.uint8(END_BYTE), byte_of.take(codes, mode="clip"))
        text = _STRAY_BYTE.sub("\ufffd", data.tobytes().decode(errors="surrogateescape"))
        parts.append(text.encode(errors="surrogateescape"))
    return Counted.of_text(np.frombuffer(bytearray().join(parts), np.uint8), words.counts)


def as_stand_ins(text: str) -> str:
    """Text as a byte-level token spells it."""
    return text.encode().decode("latin-1").translate(STAND_INS)
