r"""GPT-2's pre-tokenizer: split by its pattern, then spell each byte as a printable character.

's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
"""

from dataclasses import dataclass

import numpy as np

from subword.native.arrays import Array, code_points
from subword.native.jit import helper, kernel
from subword.pipeline.chars import append, transformed, utf8_byte, utf8_size
from subword.pipeline.normalizer import Normalizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.scanner import GPT2_STYLE, JOINS, LETTERS, MARK, SPACE
from subword.pipeline.spelling import BYTES, STAND_INS
from subword.pipeline.unicode import LETTER, NUMBER, WHITESPACE, Unicode, traits_of, unicode_table
from subword.pipeline.words import WORD, Words, add_word, pass_marker

_SPACE, _APOSTROPHE = ord(" "), ord("'")
_D, _E, _L, _M, _R, _S, _T, _V = b"delmrstv"
_STAND_IN_CODES = code_points(STAND_INS)
_NOTHING = -1  # the class of a marker


@dataclass(frozen=True)
class ByteLevelTokenizer(PreTokenizer):
    """Splits text as GPT-2 does, and loses nothing.

    >>> ByteLevelTokenizer().tokenize("It's café")
    ['It', "'s", 'ĠcafÃ©']

    `add_prefix_space` makes the first word look like the others, which pre-split words need.
    """

    add_prefix_space: bool = False
    _style = GPT2_STYLE
    spelling = BYTES

    @property
    def _normalizer(self) -> Normalizer:
        return Normalizer()

    def _words(self, chars: Array) -> Words:
        if self.add_prefix_space:
            chars = transformed(_add_prefix_spaces, chars, 2 * len(chars))
        ranges = np.empty(len(chars), WORD)
        ranges = ranges[: _split(chars, ranges, unicode_table())]
        return Words(transformed(_spell, chars, 4 * len(chars), ranges, _STAND_IN_CODES), ranges)

    def _classes(self, flags: Array) -> Array:
        if self.add_prefix_space:  # a span that began with anything else would gain a space
            return np.where(flags & WHITESPACE, SPACE, JOINS)
        is_letter = flags & (LETTER | NUMBER) != 0
        return np.select([flags & WHITESPACE != 0, is_letter], [SPACE, LETTERS], MARK)

    def _joining(self) -> str:
        return "'"


@kernel
def _add_prefix_spaces(chars: Array, out: Array) -> int:
    """Put a space at the start of each text, and after each added token, unless one is there."""
    size, at_start = 0, True
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        if at_start and code >= 0 and code != _SPACE:
            size = append(out, size, _SPACE, origin)
        size, at_start = append(out, size, code, origin), code < 0
    return size


@helper
def _class_at(chars: Array, position: int, table: Unicode) -> int:
    if chars[position].code < 0:
        return _NOTHING
    return traits_of(table, chars[position].code).flags & (WHITESPACE | LETTER | NUMBER)


@helper
def _contraction_length(chars: Array, position: int) -> int:
    if chars[position].code != _APOSTROPHE or chars[position + 1].code < 0:
        return 0
    first, second = chars[position + 1].code, chars[position + 2].code
    if (first == _S) | (first == _T) | (first == _M) | (first == _D):
        return 2
    is_re_or_ve = ((first == _R) | (first == _V)) & (second == _E)
    return 3 if is_re_or_ve | ((first == _L) & (second == _L)) else 0


@kernel
def _split(chars: Array, ranges: Array, table: Unicode) -> int:
    position = count = text = 0
    while position < len(chars):
        if chars[position].code < 0:
            position, count, text = pass_marker(chars, position, ranges, count, text)
            continue
        start = position
        position += _contraction_length(chars, position)
        if position == start:
            kind = _class_at(chars, start, table)
            if chars[start].code == _SPACE and chars[start + 1].code >= 0:
                kind = _class_at(chars, start + 1, table)
            position += 1
            while _class_at(chars, position, table) == kind:
                position += 1
            if kind == WHITESPACE and chars[position].code >= 0 and position - start > 1:
                position -= 1  # the last space is left for the word that follows
        count = add_word(ranges, count, start, position, text, -1)
    return count


@kernel
def _spell(chars: Array, out: Array, ranges: Array, stand_ins: Array) -> int:
    """Write the words as stand-ins for their bytes, and point `ranges` at those."""
    size = 0
    for number in range(len(ranges)):
        word, start = ranges[number], size
        for position in range(word.start, word.stop):
            code, origin = chars[position].code, chars[position].origin
            if code < 0:
                size = append(out, size, code, origin)
                continue
            for which in range(utf8_size(code)):
                size = append(out, size, stand_ins[utf8_byte(code, utf8_size(code), which)], origin)
        word.start, word.stop = start, size
    return size
