"""Numbers in groups of digits: `1234567` becomes `123 456 7`, or from the right `1 234 567`."""

from typing import Any, NamedTuple

from subword.errors import InputError, check_choice
from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.pipeline.seam import Seam
from subword.pipeline.unicode import NUMBER, Unicode, flags_of, having, traits_of, unicode_table
from subword.pipeline.words import Words, add_word, split_by


class DigitGroups(NamedTuple):
    """Splits as its `source` does, with every match isolated."""

    source: str
    size: int
    from_right: bool = False

    def apply(self, words: Words) -> Words:
        return split_by(_split, words, unicode_table(), self.size, self.from_right)

    def limit_cuts(self, seam: Seam) -> None:
        if (flags_of(seam.spaces) & NUMBER).any():
            seam.forbid_all()
        seam.part(unless_after=~having(NUMBER))


# By the value of the option `digits`. Oniguruma and tiktoken's engine read these regexes alike.
DIGIT_GROUPS: dict[int | str, DigitGroups] = {
    1: DigitGroups(r"\p{N}", 1),
    2: DigitGroups(r"\p{N}{1,2}", 2),
    3: DigitGroups(r"\p{N}{1,3}", 3),
    "3-right": DigitGroups(r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))", 3, from_right=True),
}


def check_digits(digits: Any) -> None:
    if isinstance(digits, bool):  # which would pass for 1
        raise InputError(f"digits is the size of a group, such as 1, or None; not {digits}.")
    check_choice("digits", digits, (None, *DIGIT_GROUPS))


@helper
def _is_digit(chars: Array, position: int, table: Unicode) -> bool:
    return traits_of(table, chars[index(position)].code).flags & NUMBER != 0


@kernel
def _split(
    chars: Array, words: Array, out: Array, table: Unicode, size: int, from_right: bool
) -> int:
    """Write each word's groups of digits and the text between them, and return how many."""
    count = 0
    for number in range(len(words)):
        word = words[number]
        start, limit = wide(word.start), wide(word.stop)
        if word.added >= 0:
            count = add_word(out, count, start, limit, word.text, word.added)
            continue
        while start < limit:
            is_number = _is_digit(chars, start, table)
            stop = start + 1
            while stop < limit and _is_digit(chars, stop, table) == is_number:
                stop += 1
            while start < stop:
                length = stop - start
                if is_number:
                    length = (length - 1) % size + 1 if from_right else min(length, size)
                count = add_word(out, count, start, start + length, word.text, -1)
                start += length
    return count
