"""BERT's normalisation, in Hugging Face's order: NFC, cleaning, CJK spacing, accents, case."""

import functools
from dataclasses import dataclass

import numpy as np

from subword.native.arrays import Array
from subword.native.intmap import build_map, look_up
from subword.native.jit import helper, kernel, routine
from subword.pipeline.chars import append, chars_of, text_of, transformed
from subword.pipeline.unicode import (
    ACCENT,
    CJK,
    COMPOSES,
    DELETED,
    WHITESPACE,
    Unicode,
    compositions,
    traits_of,
    unicode_table,
)

_SPACE = 0x20
_FIRST_DECOMPOSABLE = 0xC0
_FIRST_COMBINING = 0x300
_MOST_PARTS = 4


@dataclass(frozen=True)
class Normalizer:
    nfc: bool = False
    clean: bool = False
    space_cjk: bool = False
    strip_accents: bool = False
    lower_case: bool = False

    def __call__(self, chars: Array) -> Array:
        table = unicode_table()
        if self.nfc and _highest(chars) >= _FIRST_COMBINING:
            chars = _decomposed(chars)
            chars = transformed(_compose, chars, len(chars), table, *_composition_tables())
        if self.clean or self.space_cjk:
            chars = transformed(_clean, chars, 3 * len(chars), table, self.clean, self.space_cjk)
        if self.strip_accents and _highest(chars) >= _FIRST_DECOMPOSABLE:
            chars = _decomposed(chars)
        if self.strip_accents or self.lower_case:
            dropped = ACCENT if self.strip_accents else 0
            chars = transformed(_fold, chars, 2 * len(chars), table, dropped, self.lower_case)
        return chars

    def normalize(self, text: str) -> str:
        return text_of(self(chars_of([text]))[:-1])


@functools.cache
def _composition_tables() -> tuple[Array, Array]:
    firsts, seconds, results = compositions().T
    return build_map(firsts, seconds), results.copy()


def _highest(chars: Array) -> int:
    return int(chars["code"].max(initial=0))


def _decomposed(chars: Array) -> Array:
    """NFD. Marks out of order are rare, so NumPy sorts them, in n log n even for a flood."""
    table = unicode_table()
    out = np.empty(_MOST_PARTS * len(chars), chars.dtype)
    size, in_order = _decompose(chars, out, table)
    out = out[:size]
    if not in_order:
        codes, origins = out["code"], out["origin"]
        combining = table.traits["combining"][table.kinds[np.maximum(codes, 0)]]
        order = np.lexsort((combining, np.cumsum(combining == 0)))
        # As in Hugging Face, the origins keep their order, and each first part takes the next one.
        is_first = np.ones(size, bool)
        is_first[1:] = (origins[1:] != origins[:-1]) | (codes[1:] < 0) | (codes[:-1] < 0)
        origins[:] = origins[is_first][np.cumsum(is_first[order]) - 1]
        codes[:] = codes[order]
    return out


@kernel
def _decompose(chars: Array, out: Array, table: Unicode) -> tuple[int, bool]:
    size, last_class, in_order = 0, 0, True
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        if code < _FIRST_DECOMPOSABLE:
            size, last_class = append(out, size, code, origin), 0
            continue
        traits = traits_of(table, code)
        for part in range(max(traits.part_count, 1)):
            if traits.part_count:
                code = table.parts[traits.first_part + part]
            combining = traits_of(table, code).combining
            in_order &= combining == 0 or combining >= last_class
            size, last_class = append(out, size, code, origin), combining
    return size, in_order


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


@kernel
def _clean(chars: Array, out: Array, table: Unicode, clean: bool, space_cjk: bool) -> int:
    wanted = (DELETED | WHITESPACE if clean else 0) | (CJK if space_cjk else 0)
    size = 0
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        flags = traits_of(table, code).flags & wanted if code >= 0 else 0
        if flags & DELETED:
            continue
        if flags & CJK:
            size = append(out, size, _SPACE, origin)
            size = append(out, size, code, origin)
        size = append(out, size, _SPACE if flags else code, origin)
    return size


@kernel
def _fold(chars: Array, out: Array, table: Unicode, dropped: int, lower_case: bool) -> int:
    size = 0
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        if code < 0:
            size = append(out, size, code, origin)
            continue
        traits = traits_of(table, code)
        if not traits.flags & dropped:
            size = append(out, size, code + traits.to_lower * lower_case, origin)
            if traits.lower_extra and lower_case:
                size = append(out, size, traits.lower_extra, origin)
    return size
