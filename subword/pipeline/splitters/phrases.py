"""The split patterns of superwords: a phrase where one starts, and otherwise a named pattern.

A phrase is words with one space or apostrophe between each two, and up to four punctuation marks
before them. So punctuation goes with what follows it, and numbers and runs of whitespace are split
as they were:

    "Don't go," she said in 1891.    "Don't go | ," she said in | 1891 | .
"""

from typing import NamedTuple

from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.pipeline.chars import SPACE
from subword.pipeline.seam import Seam
from subword.pipeline.splitters.gpt2 import flags_at, gpt2_match, limit_cuts_of_family
from subword.pipeline.splitters.named import MODERN, NAMED, Rules, modern_match
from subword.pipeline.unicode import (
    LETTER,
    NUMBER,
    REGEX_MARK,
    WHITESPACE,
    Unicode,
    having,
    unicode_table,
)
from subword.pipeline.words import Words, add_word, split_by

_MOST_LEADERS = 4  # without a limit, a regex would search a long run of dots again from each one
_APOSTROPHE = ord("'")
_CURLY_APOSTROPHE = ord("’")
_IN_WORD = LETTER | REGEX_MARK
_WORD = r"[\p{L}\p{M}]+"
_PUNCTUATION = r"[^\s\p{L}\p{M}\p{N}]"
PHRASE = rf"(?: ?{_PUNCTUATION}){{0,{_MOST_LEADERS}}} ?{_WORD}(?:[ '’]{_WORD})*"


def with_phrases(pattern: str) -> str:
    """The regex that takes phrases whole, and splits the rest by a named pattern or a regex."""
    if pattern.startswith(PHRASE):
        return pattern
    return f"{PHRASE}|{NAMED[pattern].source if pattern in NAMED else f'(?:{pattern})'}"


class PhrasePattern(NamedTuple):
    name: str  # of the pattern for the rest

    @property
    def source(self) -> str:
        return with_phrases(self.name)

    def apply(self, words: Words) -> Words:
        is_modern = self.name in MODERN
        rules = MODERN[self.name].rules if is_modern else Rules()
        return split_by(_split, words, unicode_table(), is_modern, rules)

    def limit_cuts(self, seam: Seam) -> None:
        """Only after a number is a space sure to end a word."""
        seam.forbid_after(~having(NUMBER))
        limit_cuts_of_family(seam, REGEX_MARK, punctuation_leads=True)


PHRASE_PATTERNS = [PhrasePattern(name) for name in NAMED]


@helper
def _phrase_match(chars: Array, start: int, stop: int, table: Unicode) -> int:
    """The end of the phrase that starts at `start`, or `start` if none does."""
    position = start
    for _ in range(_MOST_LEADERS + 1):
        position += position < stop and chars[index(position)].code == SPACE
        flags = flags_at(chars, position, table) if position < stop else WHITESPACE
        if flags & (_IN_WORD | NUMBER | WHITESPACE):
            break
        position += 1
    end = start
    if flags & _IN_WORD:
        while position < stop:
            code = chars[index(position)].code
            is_in_word = flags_at(chars, position, table) & _IN_WORD != 0
            joins = (code == SPACE) | (code == _APOSTROPHE) | (code == _CURLY_APOSTROPHE)
            if not (is_in_word | (joins & (position == end))):
                break
            position += 1
            end = position if is_in_word else end
    return end


@kernel
def _split(
    chars: Array, words: Array, out: Array, table: Unicode, is_modern: bool, rules: Rules
) -> int:
    """Write the matches in each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word, start = words[number], wide(words[number].start)
        while start < word.stop:
            limit = wide(word.stop)
            stop = limit if word.added >= 0 else _phrase_match(chars, start, limit, table)
            if stop == start and is_modern:
                stop = modern_match(chars, start, limit, table, rules)
            elif stop == start:
                stop = gpt2_match(chars, start, limit, table)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count
