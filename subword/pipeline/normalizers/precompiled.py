"""SentencePiece's table of replacements, the *charsmap*, applied as tokenizers applies it.

The table is a uint32 that gives the size of a trie in bytes, the trie, and then the replacements,
each ended by NUL. The trie is a double array over UTF-8. In a unit, bits 0-7 and 31 are its label,
bit 8 says that a key ends there, and bits 10-31 are the offset of its children (times 256 if bit 9
is set). A child's position is its parent's, XOR that offset, XOR its byte. The child for byte 0
holds where the key's replacement starts.

SentencePiece replaces the longest key at each position. tokenizers takes a grapheme cluster at a
time: one of under 6 bytes is replaced whole by its shortest prefix that is a key, and otherwise
each character is looked up alone. So clusters of Hangul letters and of flags need not be found:
they always have 6 bytes or more.
"""

import base64
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array, code_points
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.pipeline import unicode
from subword.pipeline.chars import append, transformed, utf8_byte, utf8_size
from subword.pipeline.seam import Seam
from subword.pipeline.step import Normalizer
from subword.pipeline.unicode import (
    CONSONANT,
    CONTROL,
    EXTENDS,
    JOINER,
    LINKER,
    OTHER,
    PICTURE,
    PREPENDS,
    SPACING,
    Unicode,
    traits_of,
)

_LONGEST_CLUSTER = 5  # in bytes, to be looked up whole
_LEAF = 1 << 31
_NO_KEY = -1


class _Charsmap(NamedTuple):
    units: Array
    replacements: Array  # code points, each replacement followed by 0
    starts: Array  # for each byte of the stored replacements, its place in `replacements`


@dataclass(frozen=True)
class Precompiled(Normalizer):
    precompiled_charsmap: str = field(repr=False)  # in base64

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        return cls(entry["precompiled_charsmap"] or "")

    @functools.cached_property
    def _charsmap(self) -> _Charsmap:
        try:
            data = base64.b64decode(self.precompiled_charsmap, validate=True) or bytes(4)
            size = int.from_bytes(data[:4], "little")
            units = np.frombuffer(data, "<u4", size // 4, 4)
            stored = data[4 + 4 * len(units) :] + b"\0"
            replacements = code_points(stored.decode())
            if (units[units >= _LEAF] - _LEAF >= len(stored)).any():
                raise ValueError("a key has no replacement")
        except ValueError as error:
            raise InputError(f"the Precompiled normalizer's table is damaged ({error})") from error
        starts = np.cumsum(np.frombuffer(stored, np.uint8) & 0xC0 != 0x80, dtype=np.int32) - 1
        return _Charsmap(np.append(units, np.uint32(0)), replacements, starts)

    @functools.cached_property
    def growth(self) -> int:
        ends = np.flatnonzero(self._charsmap.replacements == 0)
        return max(int(np.diff(ends, prepend=-1).max()) - 1, 1)

    def apply(self, chars: Array) -> Array:
        room = self.growth * len(chars)
        return transformed(_replace, chars, room, unicode.unicode_table(), self._charsmap)

    def limit_cuts(self, seam: Seam) -> None:
        """A key swallows the rest of its cluster, so what a mark leaves behind is not known."""
        clusters = unicode.by_code_point(unicode.unicode_table().traits["cluster"])
        joins_a_space = [*code_points(seam.spaces), *np.flatnonzero(clusters == PREPENDS)]
        if any(self._starts_a_key(chr(code)) for code in joins_a_space):
            seam.forbid_all()
        seam.follow(self.apply)
        seam.forget(after=clusters >= EXTENDS)
        seam.forget(after="\n")  # it is in one cluster with a CR before it
        seam.forbid_fine_cuts()

    def _starts_a_key(self, character: str) -> bool:
        units = self._charsmap.units
        position = 0
        for byte in character.encode():
            position ^= _offset.py_func(int(units[position])) ^ byte  # type: ignore[attr-defined]
            if position >= len(units) or units[position] & (_LEAF | 0xFF) != byte:
                return False
        return True


@helper
def _offset(unit: int) -> int:
    return unit >> 10 << (unit >> 6 & 8)


@helper
def _shortest_key(charsmap: _Charsmap, chars: Array, start: int, stop: int) -> int:
    """Where the replacement starts for the shortest key that begins `chars[start:stop]`."""
    units = charsmap.units
    position = _offset(units[0])
    for place in range(start, stop):
        code = wide(chars[index(place)].code)
        for which in range(utf8_size(code)):
            byte = utf8_byte(code, utf8_size(code), which)
            position ^= byte
            if (
                byte == 0
                or position >= len(units)
                or units[index(position)] & (_LEAF | 0xFF) != byte
            ):
                return _NO_KEY
            unit = wide(units[index(position)])
            position ^= _offset(unit)
            if unit & 0x100:
                is_leaf = position < len(units) and units[index(position)] >= _LEAF
                return charsmap.starts[units[index(position)] - _LEAF] if is_leaf else _NO_KEY
    return _NO_KEY


@helper
def _cluster_stop(chars: Array, start: int, table: Unicode) -> tuple[int, int]:
    """The end of the grapheme cluster that starts at `start`, and its size in bytes."""
    code, position = wide(chars[index(start)].code), start + 1
    size, last = utf8_size(code), wide(traits_of(table, code).cluster)
    if last == CONTROL:
        is_crlf = code == 0x0D and chars[index(position)].code == 0x0A
        return position + is_crlf, size + is_crlf
    base, is_linked = last, False  # a joiner links pictures, and a virama links consonants
    while chars[index(position)].code >= 0:
        code = wide(chars[index(position)].code)
        kind = wide(traits_of(table, code).cluster)
        if kind >= EXTENDS:
            is_linked = (base == CONSONANT and (is_linked or kind == LINKER)) or (
                base == PICTURE and kind == JOINER
            )
            if kind == SPACING:
                base, is_linked = OTHER, False
        elif kind != CONTROL and (last == PREPENDS or (is_linked and kind == base)):
            base, is_linked = kind, False
        else:
            break
        position, size, last = position + 1, size + utf8_size(code), kind
    return position, size


@kernel
def _replace(chars: Array, out: Array, table: Unicode, charsmap: _Charsmap) -> int:
    """Write each cluster's replacement, or else each of its characters'.

    As in tokenizers, characters that are deleted at the very start of a stretch shift all its
    origins to the left, by `lag`.
    """
    position = size = lag = cluster_stop = first_out = 0
    while position < len(chars):
        if chars[index(position)].code < 0:
            char = chars[index(position)]
            first_out = size = append(out, size, char.code, char.origin)
            position, lag = position + 1, 0
            continue
        stop = position + 1
        if position >= cluster_stop:
            cluster_stop, cluster_bytes = _cluster_stop(chars, position, table)
            stop = cluster_stop if cluster_bytes <= _LONGEST_CLUSTER else stop
        found = _shortest_key(charsmap, chars, position, stop)
        if found == _NO_KEY:
            size = append(
                out, size, chars[index(position)].code, chars[index(position - lag)].origin
            )
            position += 1
            continue
        source = position - lag
        while charsmap.replacements[index(found)]:
            size = append(
                out, size, charsmap.replacements[index(found)], chars[index(source)].origin
            )
            found, source = found + 1, min(source + 1, stop - 1 - lag)
        lag += (stop - position) * (size == first_out)
        position = stop
    return size
