"""The split patterns that have a name, compiled. Any other pattern runs in the `regex` module.

GPT-2's has a kernel of its own, so that loading GPT-2 compiles no more than it needs. The modern
ones differ in little, so one kernel serves them all. With other groups of digits than its own, a
pattern takes each number whole, and a second pass parts it.

Superwords take a *phrase* where one starts, and split the rest by a named pattern. A phrase is
words with one space between each two. Only the last may hold an apostrophe, so that no token of
several words starts with one:

    Go, she said, I don't know    Go | , | ␣she said | , | ␣I don't | ␣know

Stored tokenizers may have *loose* phrases, which up to four punctuation marks can lead, and which
go on after an apostrophe.
"""

import re
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel, routine
from subword.pipeline import scanner
from subword.pipeline.chars import SPACE
from subword.pipeline.seam import Seam
from subword.pipeline.splitters.digits import DIGIT_GROUPS, DigitGroups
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
_LONGEST_RUN = 16  # of symbols or whitespace, in `clean`
_WHOLE_NUMBER = 2**31  # more digits than a text can have


class Rules(NamedTuple):
    digits: int = 3  # the most in a word
    by_case: bool = False  # o200k: words keep their marks and contractions, and end at a capital
    keeps_last_spaces: bool = False  # cl100k: whitespace at the end is one word, across lines
    marks: int = 0  # qwen35: REGEX_MARK, since marks count as letters and never as symbols
    is_clean: bool = False  # only a space leads a word, symbols take no line end, runs are short


class CompiledPattern(NamedTuple):
    """Splits as its `source` does, with every match isolated."""

    source: str
    rules: Rules = Rules()
    is_modern: bool = True  # otherwise it is GPT-2's, which has no use for `rules`
    groups: DigitGroups | None = None  # in place of the pattern's own
    takes_phrases: bool = False
    is_loose: bool = False  # whether those are loose phrases

    def with_digits(self, digits: int | str | None) -> "CompiledPattern":
        if digits is None:
            return self
        groups = DIGIT_GROUPS[digits]
        source = _FOR_DIGITS.sub(lambda _: groups.source, self.source)
        rules = self.rules._replace(digits=_WHOLE_NUMBER)
        return self._replace(source=source, rules=rules, groups=groups)

    def apply(self, words: Words) -> Words:
        table = unicode_table()
        if self.takes_phrases:
            words = split_by(
                _split_phrases, words, table, self.is_modern, self.rules, self.is_loose
            )
        elif self.is_modern:
            words = split_by(_split_modern, words, table, self.rules)
        else:
            words = split_by(_split_gpt2, words, table)
        return self.groups.apply(words) if self.groups else words

    def limit_cuts(self, seam: Seam) -> None:
        """A word ends before a space after no whitespace, and where letters meet punctuation."""
        in_either = REGEX_MARK if self.rules.by_case else 0  # may go with letters or punctuation
        as_letters = LETTER | NUMBER | self.rules.marks
        if self.takes_phrases:
            seam.forbid_after(~having(NUMBER) if self.is_loose else having(_IN_WORD))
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
        leads = self.is_loose or (self.is_modern and not self.rules.is_clean)
        seam.allow_fine_cuts(classes, punctuation_leads=leads)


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
_CLEAN = (
    r" ?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]{1,16}"
    r"|\s{0,16}[\r\n]{1,16}|\s{1,16}(?!\S)|\s{1,16}"
)
_FOR_DIGITS = re.compile(r"(?<=\|)(?: \?)?\\p\{N\}[^|]*")  # a pattern's alternative for numbers
NAMED = {
    "gpt2": CompiledPattern(_GPT2, is_modern=False),
    "qwen35": CompiledPattern(_QWEN35, Rules(digits=1, marks=REGEX_MARK)),
    "clean": CompiledPattern(_CLEAN, Rules(digits=1, marks=REGEX_MARK, is_clean=True)),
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
PHRASE = rf" ?{_WORD}(?: {_WORD})*(?:['’]{_WORD})*"
LOOSE_PHRASE = rf"(?: ?{_PUNCTUATION}){{0,{_MOST_LEADERS}}} ?{_WORD}(?:[ '’]{_WORD})*"


def _every_pattern() -> dict[str, CompiledPattern]:
    """By source. Of those that have the same, the first needs no second pass."""
    found: dict[str, CompiledPattern] = {}
    for digits in (None, *DIGIT_GROUPS):
        for named in NAMED.values():
            plain = named.with_digits(digits)
            found.setdefault(plain.source, plain)
            for phrase, is_loose in ((PHRASE, False), (LOOSE_PHRASE, True)):
                source = f"{phrase}|{plain.source}"
                wider = plain._replace(source=source, takes_phrases=True, is_loose=is_loose)
                found.setdefault(source, wider)
    return found


EVERY_PATTERN = _every_pattern()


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


@routine
def _clean_match(chars: Array, start: int, stop: int, table: Unicode, digits: int) -> int:
    """The end of the match that starts at `start`, in a text that ends at `stop`."""
    first = start + (chars[index(start)].code == SPACE)
    position = _run_stop(chars, first, stop, table, _IN_WORD, 0)
    limit = min(stop, first + _LONGEST_RUN)
    if position == first:
        not_symbols = WHITESPACE | NUMBER | _IN_WORD
        while position < limit and not _flags_at(chars, position, table) & not_symbols:
            position += 1
    if position > first:
        return position
    position = _run_stop(chars, start, min(stop, start + digits), table, NUMBER, 0)
    if position > start:
        return position

    # One more than a run, since a line end may follow a whole one.
    limit = min(stop, start + _LONGEST_RUN + 1)
    position = line_stop = _run_stop(chars, start, limit, table, WHITESPACE, 0)
    while line_stop > start and not _is_line_end(chars, line_stop - 1):
        line_stop -= 1
    if line_stop == start:  # the last of several spaces is left for the next word
        return min(position - (start + 1 < position < stop), start + _LONGEST_RUN)
    limit = min(stop, line_stop - 1 + _LONGEST_RUN)
    while line_stop < limit and _is_line_end(chars, line_stop):
        line_stop += 1
    return line_stop


@helper
def _modern_match(chars: Array, start: int, stop: int, table: Unicode, rules: Rules) -> int:
    """The end of the match that starts at `start`, in a text that ends at `stop`."""
    if rules.is_clean:
        return _clean_match(chars, start, stop, table, rules.digits)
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
def _phrase_match(chars: Array, start: int, stop: int, table: Unicode, is_loose: bool) -> int:
    """The end of the phrase that starts at `start`, or `start` if none does."""
    position = start
    for _ in range(_MOST_LEADERS + 1 if is_loose else 1):
        position += position < stop and chars[index(position)].code == SPACE
        flags = _flags_at(chars, position, table) if position < stop else WHITESPACE
        if flags & (_IN_WORD | NUMBER | WHITESPACE):
            break
        position += 1
    end = start
    takes_spaces = True
    if flags & _IN_WORD:
        while position < stop:
            code = chars[index(position)].code
            is_in_word = _flags_at(chars, position, table) & _IN_WORD != 0
            is_apostrophe = (code == _APOSTROPHE) | (code == _CURLY_APOSTROPHE)
            joins = is_apostrophe | ((code == SPACE) & takes_spaces)
            if not (is_in_word | (joins & (position == end))):
                break
            takes_spaces &= is_loose | (not is_apostrophe)
            position += 1
            end = position if is_in_word else end
    return end


@kernel
def _split_phrases(
    chars: Array,
    words: Array,
    out: Array,
    table: Unicode,
    is_modern: bool,
    rules: Rules,
    is_loose: bool,
) -> int:
    """Write the matches in each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word, start = words[number], wide(words[number].start)
        while start < word.stop:
            limit = wide(word.stop)
            stop = limit if word.added >= 0 else _phrase_match(chars, start, limit, table, is_loose)
            if stop == start and is_modern:
                stop = _modern_match(chars, start, limit, table, rules)
            elif stop == start:
                stop = _gpt2_match(chars, start, limit, table)
            count, start = add_word(out, count, start, stop, word.text, word.added), stop
    return count
