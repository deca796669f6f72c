"""Noticing when a pre-tokenizer harms a corpus's accents and other combining marks.

Stripped accents can be seen only while counting, so `LostAccents` travels with the counts.
"""

import functools
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from subword.errors import warn
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.pipeline.chars import END
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.unicode import ACCENT, CJK, LETTER, PUNCTUATION, WHITESPACE, unicode_table
from subword.pipeline.words import WORD, Words, add_word
from subword.training.tally import Counted

_CYRILLIC = 0x400  # the first script after Latin and Greek
_KEPT, _CHANGED, _BETWEEN_WORDS = 0, 1, 2
_LONGEST_EXAMPLE = 12
_EXAMPLES_KEPT = 8
# Latin accents, against the bytes of all words: English has 0.01%, Italian 1% and Turkish 9%.
_WORRYING_SHARE_OF_LETTERS = 0.005
# Other scripts need their marks more, so a little of one is enough. Russian has 6%, Hindi 100%.
_WORRYING_SHARE_OF_WORDS = 0.005
_INHERITED = "That is the original tokenizer's rule, so only one that is trained afresh avoids it."


class LostAccents(NamedTuple):
    """How many characters accent stripping changed, and the commonest words that had them."""

    beyond_latin: int = 0
    latin: int = 0  # with Greek
    examples: tuple[tuple[str, int], ...] = ()

    @classmethod
    def sum(cls, parts: Iterable["LostAccents"]) -> "LostAccents":
        beyond_latin = latin = 0
        examples = Counter[str]()
        for part in parts:
            beyond_latin += part.beyond_latin
            latin += part.latin
            examples.update(dict(part.examples))
        ranked = sorted(examples.items(), key=lambda example: (-example[1], example[0]))
        return cls(beyond_latin, latin, tuple(ranked[:_EXAMPLES_KEPT]))

    def times(self, weight: float) -> "LostAccents":
        examples = tuple((word, round(count * weight)) for word, count in self.examples)
        return LostAccents(round(self.beyond_latin * weight), round(self.latin * weight), examples)

    def with_examples(self, accented: Counted) -> "LostAccents":
        """With the commonest of these words."""
        common = accented.commonest(_EXAMPLES_KEPT)
        examples = tuple(zip(common.strings(), common.counts.tolist(), strict=True))
        return self._replace(examples=examples)


def find_accents(chars: Array, counts: Array) -> tuple[LostAccents, Counted]:
    """What stripping would change in texts that occur `counts` times, and in which words."""
    ranges = np.empty(len(chars) // 2 + 1, WORD)
    lost = np.zeros(2, np.int64)
    found = _find_accents(chars, counts, unicode_table().kinds, _fates(), ranges, lost)
    ranges = ranges[:found]
    accented = Counted(*Words(chars, ranges).utf8(), counts[ranges["text"]])
    return LostAccents(int(lost[0]), int(lost[1])), accented


@functools.cache
def _fates() -> Array:
    """By kind of character. Marks, letters that end in one and Hangul's syllables are changed."""
    table = unicode_table()
    traits = table.traits
    flags = traits["flags"]
    last_part = table.parts[np.maximum(traits["first_part"] + traits["part_count"] - 1, 0)]
    ends_in_mark = (traits["part_count"] > 1) & (flags[table.kinds[last_part]] & ACCENT != 0)
    is_changed = (flags & ACCENT != 0) | (ends_in_mark & (flags & LETTER != 0))
    is_changed[table.kinds[ord("가") : ord("힣") + 1]] = True
    is_between = flags & (WHITESPACE | PUNCTUATION | CJK) != 0
    return np.select([is_changed, is_between], [_CHANGED, _BETWEEN_WORDS], _KEPT).astype(np.uint8)


@kernel
def _find_accents(
    chars: Array, counts: Array, kinds: Array, fates: Array, ranges: Array, lost: Array
) -> int:
    """Add the changed characters to `lost`, beyond Latin and in it, and list the words with any.

    Of a long word, only the stretch around its last change is listed.
    """
    found = text = start = 0
    change = -1
    for position in range(len(chars)):
        code = chars[position].code
        fate = _BETWEEN_WORDS if code == END else fates[kinds[index(code)]]
        if fate == _CHANGED:
            lost[0 if code >= _CYRILLIC else 1] += counts[text]
            change = position
        elif fate == _BETWEEN_WORDS:
            if change >= start:
                start = max(start, change + 1 - _LONGEST_EXAMPLE)
                stop = min(position, start + _LONGEST_EXAMPLE)
                found = add_word(ranges, found, start, stop, text, -1)
            start = position + 1
            text += code == END
    return found


def warn_of_lost_accents(
    lost: LostAccents, words: Counted, pre_tokenizer: PreTokenizer, is_inherited: bool
) -> None:
    """Warn if stripping has changed a real share of the corpus whose `words` these are."""
    if pre_tokenizer.settings.get("strip_accents"):  # it was asked for in so many words
        return
    changed = lost.beyond_latin + lost.latin
    if not changed:
        return
    size = words.counts @ (np.diff(words.offsets) - 1)
    harms_other_scripts = lost.beyond_latin > _WORRYING_SHARE_OF_WORDS * words.counts.sum()
    if changed <= _WORRYING_SHARE_OF_LETTERS * size and not harms_other_scripts:
        return
    example = ""
    if lost.examples:
        word, _ = lost.examples[0]
        stripped = pre_tokenizer.normalize(word)
        if any("가" <= letter <= "힣" for letter in word):  # jamo are drawn as their syllable
            example = f": Hangul is decomposed, so {word} becomes {' '.join(stripped)}"
        else:
            example = f": {word} becomes {stripped}"
    advice = "To keep them, split the text with strip_accents=False (--keep-accents)."
    if is_inherited:
        advice = _INHERITED
    warn(f"Accent stripping changed {changed:,} letters{example}. {advice}")


def warn_of_parted_marks(words: Counted, pre_tokenizer: PreTokenizer, is_inherited: bool) -> None:
    """Warn if a real share of the words start with a mark, cut off from the letter that bears it.

    Such words are few and common, so only the common ones are looked at.
    """
    total = int(words.counts.sum())
    parted = Counter[str]()
    is_ascii = words.text[words.offsets[:-1]] < 0x80
    common = words.take(np.flatnonzero((words.counts * 20_000.0 >= total) & ~is_ascii))
    for word, count in zip(common.strings(), common.counts.tolist(), strict=True):
        first = pre_tokenizer.spelling.bytes_of(word[:4]).decode(errors="replace")[0]
        if unicodedata.category(first).startswith("M"):
            parted[first] += count
    if parted.total() > _WORRYING_SHARE_OF_WORDS * total and pre_tokenizer.cuts_at_marks:
        mark = max(sorted(parted), key=parted.__getitem__)
        if is_inherited:
            advice = _INHERITED
        elif pre_tokenizer.spelling.in_bytes:
            advice = 'To keep words whole, split the text with pattern="qwen35" (--pattern qwen35).'
        else:
            advice = r"To keep words whole, let the pattern take \p{M} wherever it takes letters."
        warn(
            f"The split pattern cuts words at combining marks, such as ◌{mark} "
            f"({unicodedata.name(mark)}), and that made {parted.total() / total:.1%} of this "
            "corpus's words. No token can cross such a cut, so the text will need more tokens. "
            f"{advice}"
        )
