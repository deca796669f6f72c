"""The split patterns that have a name. They differ in little, so one kernel serves all but GPT-2's.

Any other pattern runs in the `regex` module.
"""

from typing import NamedTuple, Protocol

from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel, routine
from subword.pipeline.chars import SPACE
from subword.pipeline.seam import Seam
from subword.pipeline.splitters.gpt2 import GPT2, contraction_length, flags_at, limit_cuts_of_family
from subword.pipeline.unicode import (
    LETTER,
    LOWER,
    NUMBER,
    REGEX_MARK,
    UPPER,
    WHITESPACE,
    Unicode,
    unicode_table,
)
from subword.pipeline.words import Words, add_word, split_by

_CR, _LF, _SLASH = b"\r\n/"


class CompiledPattern(Protocol):
    """Splits as its `source` does, with every match isolated."""

    @property
    def source(self) -> str: ...
    def apply(self, words: Words) -> Words: ...
    def limit_cuts(self, seam: Seam) -> None: ...


class Rules(NamedTuple):
    digits: int = 3  # the most in a word
    by_case: bool = False  # o200k: words keep their marks and contractions, and end at a capital
    keeps_last_spaces: bool = False  # cl100k: whitespace at the end is one word, across lines
    marks: int = 0  # qwen35: REGEX_MARK, since marks count as letters and never as symbols


class ModernPattern(NamedTuple):
    source: str
    rules: Rules

    def apply(self, words: Words) -> Words:
        return split_by(_split, words, unicode_table(), self.rules)

    def limit_cuts(self, seam: Seam) -> None:
        in_words = REGEX_MARK if self.rules.by_case else 0
        limit_cuts_of_family(seam, in_words, punctuation_leads=True, as_letters=self.rules.marks)


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_NOT_LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_NOT_UPPER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LLAMA3 = rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}"
# Not tiktoken's spelling, which tokenizers misreads: `{1,3}+` and `$` mean other things there.
_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++\z|\s*[\r\n]|\s+(?!\S)|\s"
)
_O200K = (
    rf"{_LEAD}{_NOT_LOWER}*{_NOT_UPPER}+{_CONTRACTION}?|{_LEAD}{_NOT_LOWER}+{_NOT_UPPER}*"
    rf"{_CONTRACTION}?|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}"
)
_QWEN35 = (
    rf"{_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}]+|\p{{N}}"
    rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}"
)
MODERN = {
    "qwen35": ModernPattern(_QWEN35, Rules(digits=1, marks=REGEX_MARK)),
    "llama3": ModernPattern(_LLAMA3, Rules()),
    "qwen2": ModernPattern(_LLAMA3.replace("{1,3}", ""), Rules(digits=1)),
    "cl100k": ModernPattern(_CL100K, Rules(keeps_last_spaces=True)),
    "o200k": ModernPattern(_O200K, Rules(by_case=True)),
}
NAMED: dict[str, CompiledPattern] = {"gpt2": GPT2, **MODERN}


@helper
def _run_stop(chars: Array, position: int, stop: int, table: Unicode, flags: int, but: int) -> int:
    """The end of the characters from `position` that have one of `flags`, and none of `but`."""
    while position < stop:
        found = flags_at(chars, position, table)
        if not found & flags or found & but:
            break
        position += 1
    return position


@helper
def _is_line_end(chars: Array, position: int) -> bool:
    return (chars[index(position)].code == _CR) | (chars[index(position)].code == _LF)


@routine
def _cased_stop(chars: Array, start: int, stop: int, table: Unicode) -> tuple[int, int]:
    """Where o200k's first kind of word ends, or `start`; and where its capitals end.

    Letters without case, and marks, count both as capitals and as small letters.
    """
    capitals = _run_stop(chars, start, stop, table, LETTER | REGEX_MARK, LOWER)
    position = _run_stop(chars, capitals, stop, table, LETTER | REGEX_MARK, UPPER)
    while position > start and flags_at(chars, position - 1, table) & UPPER:
        position -= 1
    return position, capitals


@helper
def _word_stop(chars: Array, start: int, stop: int, table: Unicode, rules: Rules) -> int:
    """The end of the letters at `start`, which one other character may lead; or `start`."""
    flags = flags_at(chars, start, table)
    first = start + (not flags & (LETTER | NUMBER) and not _is_line_end(chars, start))
    if not rules.by_case:
        position = _run_stop(chars, first, stop, table, LETTER | rules.marks, 0)
        return position if position > first or flags & rules.marks else start
    position, capitals = _cased_stop(chars, first, stop, table)
    if position == first:  # a mark is then a word by itself, before capitals are one
        position = first if flags & REGEX_MARK else capitals if capitals > first else start
    return position + contraction_length(chars, position, stop, True) if position > start else start


@helper
def modern_match(chars: Array, start: int, stop: int, table: Unicode, rules: Rules) -> int:
    """The end of the match that starts at `start`, in a text that ends at `stop`."""
    position = start if rules.by_case else start + contraction_length(chars, start, stop, True)
    if position == start:
        position = _word_stop(chars, start, stop, table, rules)
    if position == start:
        position = _run_stop(chars, start, min(stop, start + rules.digits), table, NUMBER, 0)
    if position > start:
        return position

    position = first = start + (chars[index(start)].code == SPACE)
    not_symbols = WHITESPACE | LETTER | NUMBER | rules.marks
    while position < stop and not flags_at(chars, position, table) & not_symbols:
        position += 1
    if position > first:  # symbols take the line ends after them
        while position < stop and (
            _is_line_end(chars, position) or (rules.by_case and chars[position].code == _SLASH)
        ):
            position += 1
        return position

    position = line_stop = _run_stop(chars, start, stop, table, WHITESPACE, 0)
    if position == stop and rules.keeps_last_spaces:
        return position
    while line_stop > start and not _is_line_end(chars, line_stop - 1):
        line_stop -= 1
    # Up to the last line end; or else the last of several spaces is left for the next word.
    return line_stop if line_stop > start else position - (position < stop and position > start + 1)


@kernel
def _split(chars: Array, words: Array, out: Array, table: Unicode, rules: Rules) -> int:
    """Write the matches in each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word, start = words[number], wide(words[number].start)
        while start < word.stop:
            stop = wide(word.stop)
            if word.added < 0:
                stop = modern_match(chars, start, stop, table, rules)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count
