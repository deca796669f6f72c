"""GPT-2's split pattern, compiled, and what the patterns that descend from it share with it."""

from dataclasses import dataclass

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.pipeline import scanner
from subword.pipeline.chars import SPACE
from subword.pipeline.seam import Seam
from subword.pipeline.unicode import (
    LETTER,
    NUMBER,
    WHITESPACE,
    Unicode,
    by_code_point,
    having,
    traits_of,
    unicode_table,
)
from subword.pipeline.words import Words, add_word, split_by

_APOSTROPHE = ord("'")
_D, _E, _L, _M, _R, _S, _T, _V = b"delmrstv"
_LONG_S = 0x17F  # it is an s to a pattern that ignores case


@dataclass(frozen=True)
class Gpt2Pattern:
    source = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

    def apply(self, words: Words) -> Words:
        return split_by(_split, words, unicode_table())

    def limit_cuts(self, seam: Seam) -> None:
        limit_cuts_of_family(seam, 0, punctuation_leads=False)


GPT2 = Gpt2Pattern()


def limit_cuts_of_family(
    seam: Seam, in_words: int, punctuation_leads: bool, as_letters: int = 0
) -> None:
    """A word ends before a space that follows no whitespace, and where letters meet punctuation.

    `in_words` flags the characters that can be part of either, and `as_letters` those that are
    letters to this pattern.
    """
    if set(seam.spaces) != {" "}:
        seam.forbid_all()
    seam.forbid_after(having(WHITESPACE))
    seam.part()
    flags = unicode_table().traits["flags"]
    kinds = [flags & (WHITESPACE | in_words) != 0, flags & (LETTER | NUMBER | as_letters) != 0]
    classes = by_code_point(np.select(kinds, [0, scanner.LETTERS], scanner.MARKS).astype(np.uint8))
    classes[_APOSTROPHE] = 0
    seam.allow_fine_cuts(classes, punctuation_leads)


@helper
def flags_at(chars: Array, position: int, table: Unicode) -> int:
    return wide(traits_of(table, chars[index(position)].code).flags)


@helper
def _letter_at(chars: Array, position: int, stop: int, any_case: bool) -> int:
    code = wide(chars[index(position)].code) if position < stop else 0
    return (_S if code == _LONG_S else code | 0x20) if any_case else code


@helper
def contraction_length(chars: Array, position: int, stop: int, any_case: bool) -> int:
    """The length of the `'s`, `'t`, `'re`, `'ve`, `'m`, `'ll` or `'d` at `position`, or 0."""
    if position >= stop or chars[index(position)].code != _APOSTROPHE:
        return 0
    first = _letter_at(chars, position + 1, stop, any_case)
    if (first == _S) | (first == _T) | (first == _M) | (first == _D):
        return 2
    second = _letter_at(chars, position + 2, stop, any_case)
    is_re_or_ve = ((first == _R) | (first == _V)) & (second == _E)
    return 3 if is_re_or_ve | ((first == _L) & (second == _L)) else 0


@helper
def gpt2_match(chars: Array, start: int, stop: int, table: Unicode) -> int:
    """The end of the match that starts at `start`, in a text that ends at `stop`."""
    position = start + contraction_length(chars, start, stop, False)
    if position > start:
        return position
    classes = WHITESPACE | LETTER | NUMBER
    is_led = chars[index(start)].code == SPACE and start + 1 < stop
    kind, position = flags_at(chars, start + is_led, table) & classes, start + 1
    while position < stop and flags_at(chars, position, table) & classes == kind:
        position += 1
    # The last of several spaces is left for the word that follows.
    return position - (kind == WHITESPACE and position < stop and position - start > 1)


@kernel
def _split(chars: Array, words: Array, out: Array, table: Unicode) -> int:
    """Write the matches in each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word, start = words[number], wide(words[number].start)
        while start < word.stop:
            stop = wide(word.stop)
            if word.added < 0:
                stop = gpt2_match(chars, start, stop, table)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count
