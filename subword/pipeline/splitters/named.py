"""The split patterns that have a name, compiled. Any other pattern runs in the `regex` module.

GPT-2's has a kernel of its own, so that loading GPT-2 compiles no more than it needs. The modern
ones differ in little, so one kernel serves them all.

Superwords take a *phrase* where one starts, and split the rest by a named pattern.
A phrase is words with one space or apostrophe between each two, and up to four punctuation marks
before them. So punctuation goes with what follows it, and numbers and runs of whitespace are split
as they were:

    "Don't go," she said in 1891.    "Don't go | ," she said in | 1891 | .
"""

from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel, routine
from subword.pipeline import scanner
from subword.pipeline.chars import SPACE
from subword.pipeline.seam import Seam
from subword.pipeline.unicode import (
    LETTER,
    LOWER,
    NUMBER,
    REGEX_MARK,
    UPPER,
    WHITESPACE,
    Unicode,
    by_code_point,
    having,
    traits_of,
    unicode_table,
)
from subword.pipeline.words import Words, add_word, split_by

_CR, _LF, _SLASH = b"\r\n/"
_APOSTROPHE = ord("'")
_D, _E, _L, _M, _R, _S, _T, _V = b"delmrstv"
_LONG_S = 0x17F  # it is an s to a pattern that ignores case


class Rules(NamedTuple):
    digits: int = 3  # the most in a word
    by_case: bool = False  # o200k: words keep their marks and contractions, and end at a capital
    keeps_last_spaces: bool = False  # cl100k: whitespace at the end is one word, across lines
    marks: int = 0  # qwen35: REGEX_MARK, since marks count as letters and never as symbols


class CompiledPattern(NamedTuple):
    """Splits as its `source` does, with every match isolated."""

    source: str
    rules: Rules = Rules()
    is_modern: bool = True  # otherwise it is GPT-2's, which has no use for `rules`
    takes_phrases: bool = False

    def apply(self, words: Words) -> Words:
        if self.takes_phrases:
            return split_by(_split_phrases, words, unicode_table(), self.is_modern, self.rules)
        if self.is_modern:
            return split_by(_split_modern, words, unicode_table(), self.rules)
        return split_by(_split_gpt2, words, unicode_table())

    def limit_cuts(self, seam: Seam) -> None:
        """A word ends before a space after no whitespace, and where letters meet punctuation."""
        in_either = REGEX_MARK if self.rules.by_case else 0  # may go with letters or punctuation
        as_letters = LETTER | NUMBER | self.rules.marks
        if self.takes_phrases:
            seam.forbid_after(~having(NUMBER))  # only after a number is a space sure to end a word
            in_either = REGEX_MARK
        if set(seam.spaces) != {" "}:
            seam.forbid_all()
        seam.forbid_after(having(WHITESPACE))
        seam.part()
        flags = unicode_table().traits["flags"]
        kinds = [flags & (WHITESPACE | in_either) != 0, flags & as_letters != 0]
        by_kind = np.select(kinds, [0, scanner.LETTERS], scanner.MARKS)
        classes = by_code_point(by_kind.astype(np.uint8))
        classes[_APOSTROPHE] = 0
        seam.allow_fine_cuts(classes, punctuation_leads=self.is_modern or self.takes_phrases)


_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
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
NAMED = {
    "gpt2": CompiledPattern(_GPT2, is_modern=False),
    "qwen35": CompiledPattern(_QWEN35, Rules(digits=1, marks=REGEX_MARK)),
    "llama3": CompiledPattern(_LLAMA3),
    "qwen2": CompiledPattern(_LLAMA3.replace("{1,3}", ""), Rules(digits=1)),
    "cl100k": CompiledPattern(_CL100K, Rules(keeps_last_spaces=True)),
    "o200k": CompiledPattern(_O200K, Rules(by_case=True)),
}

_MOST_LEADERS = 4  # without a limit, a regex would search a long run of dots again from each one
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


PHRASE_PATTERNS = [
    named._replace(source=with_phrases(name), takes_phrases=True) for name, named in NAMED.items()
]


@helper
def _flags_at(chars: Array, position: int, table: Unicode) -> int:
    return wide(traits_of(table, chars[index(position)].code).flags)


@helper
def _letter_at(chars: Array, position: int, stop: int, any_case: bool) -> int:
    code = wide(chars[index(position)].code) if position < stop else 0
    return (_S if code == _LONG_S else code | 0x20) if any_case else code


@helper
def _contraction_size(chars: Array, position: int, stop: int, any_case: bool) -> int:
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
def _gpt2_match(chars: Array, start: int, stop: int, table: Unicode) -> int:
    """The end of the match that starts at `start`, in a text that ends at `stop`."""
    position = start + _contraction_size(chars, start, stop, False)
    if position > start:
        return position
    classes = WHITESPACE | LETTER | NUMBER
    is_led = chars[index(start)].code == SPACE and start + 1 < stop
    kind, position = _flags_at(chars, start + is_led, table) & classes, start + 1
    while position < stop and _flags_at(chars, position, table) & classes == kind:
        position += 1
    # The last of several spaces is left for the word that follows.
    return position - (kind == WHITESPACE and position < stop and position - start > 1)


@kernel
def _split_gpt2(chars: Array, words: Array, out: Array, table: Unicode) -> int:
    """Write the matches in each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word, start = words[number], wide(words[number].start)
        while start < word.stop:
            stop = wide(word.stop)
            if word.added < 0:
                stop = _gpt2_match(chars, start, stop, table)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count


@helper
def _run_stop(chars: Array, position: int, stop: int, table: Unicode, flags: int, but: int) -> int:
    """The end of the characters from `position` that have one of `flags`, and none of `but`."""
    while position < stop:
        found = _flags_at(chars, position, table)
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
    while position > start and _flags_at(chars, position - 1, table) & UPPER:
        position -= 1
    return position, capitals


@helper
def _word_stop(chars: Array, start: int, stop: int, table: Unicode, rules: Rules) -> int:
    """The end of the letters at `start`, which one other character may lead; or `start`."""
    flags = _flags_at(chars, start, table)
    first = start + (not flags & (LETTER | NUMBER) and not _is_line_end(chars, start))
    if not rules.by_case:
        position = _run_stop(chars, first, stop, table, LETTER | rules.marks, 0)
        return position if position > first or flags & rules.marks else start
    position, capitals = _cased_stop(chars, first, stop, table)
    if position == first:  # a mark is then a word by itself, before capitals are one
        position = first if flags & REGEX_MARK else capitals if capitals > first else start
    return position + _contraction_size(chars, position, stop, True) if position > start else start


@helper
def _modern_match(chars: Array, start: int, stop: int, table: Unicode, rules: Rules) -> int:
    """The end of the match that starts at `start`, in a text that ends at `stop`."""
    position = start if rules.by_case else start + _contraction_size(chars, start, stop, True)
    if position == start:
        position = _word_stop(chars, start, stop, table, rules)
    if position == start:
        position = _run_stop(chars, start, min(stop, start + rules.digits), table, NUMBER, 0)
    if position > start:
        return position

    position = first = start + (chars[index(start)].code == SPACE)
    not_symbols = WHITESPACE | LETTER | NUMBER | rules.marks
    while position < stop and not _flags_at(chars, position, table) & not_symbols:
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
def _split_modern(chars: Array, words: Array, out: Array, table: Unicode, rules: Rules) -> int:
    """Write the matches in each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word, start = words[number], wide(words[number].start)
        while start < word.stop:
            stop = wide(word.stop)
            if word.added < 0:
                stop = _modern_match(chars, start, stop, table, rules)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count


@helper
def _phrase_match(chars: Array, start: int, stop: int, table: Unicode) -> int:
    """The end of the phrase that starts at `start`, or `start` if none does."""
    position = start
    for _ in range(_MOST_LEADERS + 1):
        position += position < stop and chars[index(position)].code == SPACE
        flags = _flags_at(chars, position, table) if position < stop else WHITESPACE
        if flags & (_IN_WORD | NUMBER | WHITESPACE):
            break
        position += 1
    end = start
    if flags & _IN_WORD:
        while position < stop:
            code = chars[index(position)].code
            is_in_word = _flags_at(chars, position, table) & _IN_WORD != 0
            joins = (code == SPACE) | (code == _APOSTROPHE) | (code == _CURLY_APOSTROPHE)
            if not (is_in_word | (joins & (position == end))):
                break
            position += 1
            end = position if is_in_word else end
    return end


@kernel
def _split_phrases(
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
                stop = _modern_match(chars, start, limit, table, rules)
            elif stop == start:
                stop = _gpt2_match(chars, start, limit, table)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count
