"""BERT's pre-tokenizer."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from subword.native.arrays import Array
from subword.native.jit import kernel
from subword.pipeline.normalizer import Normalizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.scanner import JOINS, MARK, SPACE
from subword.pipeline.unicode import (
    CJK,
    DELETED,
    PUNCTUATION,
    WHITESPACE,
    Unicode,
    traits_of,
    unicode_table,
)
from subword.pipeline.words import WORD, Words, add_word, pass_marker


@dataclass(frozen=True)
class BasicTokenizer(PreTokenizer):
    """Cleans text, and splits it at whitespace, punctuation and CJK characters.

    >>> BasicTokenizer(never_split=["C++"]).tokenize("Hello, 世界 (C++)")
    ['hello', ',', '世', '界', '(', 'C++', ')']

    `strip_accents=None` follows `do_lower_case`. `nfc` composes the text when accents are kept.
    `clean_text` deletes control and zero-width characters.
    """

    do_lower_case: bool = True
    never_split: Iterable[str] = ()
    tokenize_chinese_chars: bool = True
    strip_accents: bool | None = None
    nfc: bool = True
    clean_text: bool = field(default=True, kw_only=True)

    @functools.cached_property
    def _normalizer(self) -> Normalizer:
        strip = self.do_lower_case if self.strip_accents is None else self.strip_accents
        return Normalizer(
            nfc=bool(self.nfc and not strip),
            clean=bool(self.clean_text),
            space_cjk=bool(self.tokenize_chinese_chars),
            strip_accents=bool(strip),
            lower_case=bool(self.do_lower_case),
        )

    def _words(self, chars: Array) -> Words:
        ranges = np.empty(len(chars), WORD)
        return Words(chars, ranges[: _split(chars, ranges, unicode_table())])

    def _stands_alone(self, flags: Array) -> Array:
        return flags & (PUNCTUATION | (CJK if self.tokenize_chinese_chars else 0)) != 0

    def _classes(self, flags: Array) -> Array:
        is_space = flags & (WHITESPACE | DELETED) == WHITESPACE
        return np.select([is_space, self._stands_alone(flags)], [SPACE, MARK], JOINS)

    def _joining(self) -> str:
        return "<=>" if self._normalizer.nfc else ""  # NFC joins them to U+0338, as in ≠


@kernel
def _split(chars: Array, ranges: Array, table: Unicode) -> int:
    position = count = text = 0
    while position < len(chars):
        if chars[position].code < 0:
            position, count, text = pass_marker(chars, position, ranges, count, text)
            continue
        start, flags = position, traits_of(table, chars[position].code).flags
        position += 1
        if flags & WHITESPACE:
            continue
        while not flags & PUNCTUATION and chars[position].code >= 0:
            if traits_of(table, chars[position].code).flags & (WHITESPACE | PUNCTUATION):
                break
            position += 1
        count = add_word(ranges, count, start, position, text, -1)
    return count
