"""Unicode's four normal forms, with the tables of Unicode 9, as tokenizers has them."""

import functools
from typing import ClassVar

import numpy as np

from subword.native.arrays import Array
from subword.native.intmap import build_map, look_up
from subword.native.jit import helper, kernel, routine
from subword.pipeline.chars import append, room_for, transformed
from subword.pipeline.seam import FOLLOWED, Seam
from subword.pipeline.step import Normalizer
from subword.pipeline.unicode import (
    COMPOSES,
    MARK,
    Unicode,
    by_code_point,
    compositions,
    traits_of,
    unicode_table,
)

_FIRST_DECOMPOSABLE = 0xA0
_FIRST_COMBINING = 0x300


class _Form(Normalizer):
    composes: ClassVar[bool] = False
    is_compatible: ClassVar[bool] = False  # it also spells out ligatures, wide letters and the like

    @property
    def growth(self) -> int:
        return 18 if self.is_compatible else 4  # U+FDFA, and U+1F82

    def apply(self, chars: Array) -> Array:
        only_composes = self.composes and not self.is_compatible
        highest = chars["code"].max(initial=0)
        if highest < (_FIRST_COMBINING if only_composes else _FIRST_DECOMPOSABLE):
            return chars
        table = unicode_table()
        out = room_for(self.growth * len(chars))
        size, in_order, has_marks = _decompose(
            chars, out, table, self.is_compatible, _remade(self.composes, self.is_compatible)
        )
        chars = out[:size] if in_order else _with_marks_in_order(out[:size])
        if self.composes and has_marks:
            return transformed(_compose, chars, len(chars), table, *_composition_tables())
        return chars

    def limit_cuts(self, seam: Seam) -> None:
        """Nothing joins a space. But a mark may move, or join the letter before it."""
        traits = unicode_table().traits
        attaches = by_code_point((traits["combining"] > 0) | (traits["flags"] & COMPOSES != 0))
        seam.follow(self.apply)
        seam.blur_after(attaches, np.append(np.flatnonzero(attaches), compositions()[:, 2]))
        # A symbol may join the mark after it, as in ≠, and so be part of an added token.
        firsts, seconds, _ = compositions().T
        seam.untouched[firsts[(seconds == 0x338) & (firsts < FOLLOWED)]] = False


class NFD(_Form):
    pass


class NFKD(_Form):
    is_compatible = True


class NFC(_Form):
    composes = True


class NFKC(_Form):
    composes = is_compatible = True


@functools.cache
def _composition_tables() -> tuple[Array, Array]:
    firsts, seconds, results = compositions().T
    return build_map(firsts, seconds), results.copy()


@functools.cache
def _remade(composes: bool, is_compatible: bool) -> Array:
    """By kind of character: whether taking it apart would only lead to putting it together."""
    table = unicode_table()
    remade = np.zeros(len(table.traits), bool)
    remade[table.kinds[compositions()[:, 2]]] = composes
    return remade & ~(is_compatible & (table.traits["compatible_count"] > 0))


def _with_marks_in_order(chars: Array) -> Array:
    """Marks out of order are rare, so NumPy sorts them, in n log n even for a flood."""
    table = unicode_table()
    codes = chars["code"]
    origins = chars["origin"]
    combining = table.traits["combining"][table.kinds[np.maximum(codes, 0)]]
    # Only the marks move, each within its run.
    marks = np.flatnonzero(combining)
    order = np.arange(len(chars))
    order[marks] = marks[np.lexsort((combining[marks], marks - np.arange(len(marks))))]
    # As in Hugging Face, the origins keep their order, and each first part takes the next one.
    is_first = np.ones(len(chars), bool)
    is_first[1:] = (origins[1:] != origins[:-1]) | (codes[1:] < 0) | (codes[:-1] < 0)
    origins[:] = origins[is_first][np.cumsum(is_first[order]) - 1]
    codes[:] = codes[order]
    return chars


@helper
def _may_attach(table: Unicode, code: int) -> bool:
    """Whether a character, or its first part, may join or move past the one before it."""
    traits = traits_of(table, max(code, 0))
    is_mark = (traits.combining > 0) | (traits.flags & COMPOSES != 0)
    return is_mark | (traits.compatible_count > 0) | (traits.flags & MARK != 0)


@kernel
def _decompose(
    chars: Array, out: Array, table: Unicode, is_compatible: bool, remade: Array
) -> tuple[int, bool, bool]:
    """Write each character's parts: how many, if marks are in order, and if any may compose."""
    size, last_class, in_order, has_marks = 0, 0, True, False
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        if code < _FIRST_DECOMPOSABLE or (
            remade[table.kinds[code]] and not _may_attach(table, chars[position + 1].code)
        ):
            size, last_class = append(out, size, code, origin), 0
            continue
        traits = traits_of(table, code)
        first, count = traits.first_part + 0, traits.part_count + 0
        if is_compatible and traits.compatible_count:
            first, count = first + count, traits.compatible_count + 0
        for part in range(max(count, 1)):
            if count:
                code = table.parts[first + part]
            combining = traits_of(table, code).combining
            in_order &= combining == 0 or combining >= last_class
            has_marks |= traits_of(table, code).flags & COMPOSES != 0
            size, last_class = append(out, size, code, origin), combining
    return size, in_order, has_marks


@helper
def _starts_a_character(chars: Array, position: int) -> bool:
    return chars[position].origin != chars[position - 1].origin


@routine
def _shift_origins(chars: Array, start: int, stop: int) -> None:
    for position in range(start, stop):
        chars[position].origin += 1


@kernel
def _compose(chars: Array, out: Array, table: Unicode, pairs: Array, results: Array) -> int:
    """The second half of NFC: join each mark to its starter, unless a mark between blocks it."""
    size, starter, last_class = 0, -1, 0
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        if code < 0:
            size, starter = append(out, size, code, origin), -1
            continue
        traits = traits_of(table, code)
        in_reach = starter == size - 1 or last_class < traits.combining
        if traits.flags & COMPOSES and starter >= 0 and in_reach:
            found = look_up(pairs, out[starter].code, code)
            if found >= 0:
                out[starter].code = results[found]
                if _starts_a_character(chars, position):
                    _shift_origins(out, starter + 1, size)
                continue
        last_class = traits.combining
        if last_class == 0:
            starter = size
        size = append(out, size, code, origin)
    return size
