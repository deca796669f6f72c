"""Words as ranges of an array of characters: what a pre-tokenizer gives and a model takes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, record
from subword.native.intrinsics import index, pick, wide
from subword.native.jit import helper, kernel
from subword.native.strings import END_BYTE
from subword.pipeline.chars import END, marker_of, text_of, transformed, utf8_byte, utf8_size

# `text` numbers the text that the word is in. `added` is the id of an added token, or -1.
WORD = record(start=np.int32, stop=np.int32, text=np.int32, added=np.int32)


class Words(NamedTuple):
    chars: Array
    ranges: Array

    def strings(self, added: Sequence[str] = ()) -> list[str]:
        """The words; an added token with id i is spelt `added[i]`."""
        text = text_of(self.chars)
        return [
            text[start:stop] if token < 0 else added[token]
            for start, stop, _, token in self.ranges.tolist()
        ]

    def ordinary(self) -> "Words":
        """Without the added tokens."""
        is_ordinary = self.ranges["added"] < 0
        return self if is_ordinary.all() else Words(self.chars, self.ranges[is_ordinary])

    def utf8(self) -> tuple[Array, Array]:
        """The words' bytes, each followed by `END_BYTE`, and the offsets between them."""
        data = np.empty(4 * len(self.chars) + len(self.ranges) + 16, np.uint8)
        offsets = np.zeros(len(self.ranges) + 1, np.int64)
        _write_utf8(self.chars, self.ranges, data, offsets)
        return data, offsets


def whole_texts(chars: Array) -> Words:
    """Take each text as one word."""
    stops = np.flatnonzero(chars["code"] == END)
    ranges = np.zeros(len(stops), WORD)
    ranges["start"][1:] = stops[:-1] + 1
    ranges["stop"] = stops
    ranges["text"] = np.arange(len(stops))
    ranges["added"] = -1
    return Words(chars, ranges)


@helper
def add_word(ranges: Array, count: int, start: int, stop: int, text: int, added: int) -> int:
    word = ranges[index(count)]
    word.start, word.stop, word.text, word.added = start, stop, text, added
    return count + 1


def segments(chars: Array) -> Words:
    """Take each added token as one word, and each stretch of text between markers as one."""
    ranges = np.empty(len(chars), WORD)
    return Words(chars, ranges[: _find_segments(chars, ranges)])


def split_by(step: Callable[..., int], words: Words, *arguments: object) -> Words:
    """Run a kernel that writes the ranges of shorter words, and returns how many."""
    ranges = np.empty(len(words.chars), WORD)
    return Words(words.chars, ranges[: step(*words, ranges, *arguments)])


def rewritten_by(step: Callable[..., int], words: Words, growth: int, *arguments: object) -> Words:
    """Run a kernel that writes the words anew, and points their ranges at the new characters."""
    chars, ranges = words
    return Words(transformed(step, chars, growth * len(chars), ranges, *arguments), ranges)


@kernel
def _find_segments(chars: Array, ranges: Array) -> int:
    """Write the ranges of `segments`, and return how many there are."""
    position = count = text = 0
    while position < len(chars):
        start, code = position, wide(chars[index(position)].code)
        if code == END:
            position, text = position + 1, text + 1
            continue
        position += 2 if code < 0 else 1
        while code >= 0 and chars[index(position)].code >= 0:
            position += 1
        count = add_word(ranges, count, start, position, text, max(marker_of(code), -1))
    return count


@kernel
def _write_utf8(chars: Array, ranges: Array, data: Array, offsets: Array) -> None:
    """Write each word's bytes and END_BYTE, and note where each ends."""
    size = 0
    for word in range(len(ranges)):
        for position in range(ranges[word].start, ranges[word].stop):
            code = wide(chars[index(position)].code)
            if code < 0x800:  # byte-level words mix these two sizes, so no branch tells them apart
                is_two = code >= 0x80
                data[index(size)] = pick(is_two, 0xC0 | code >> 6, code)
                data[index(size + 1)] = 0x80 | (code & 0x3F)
                size += 1 + is_two
                continue
            for which in range(utf8_size(code)):
                data[index(size)] = utf8_byte(code, utf8_size(code), which)
                size += 1
        data[size] = END_BYTE
        size += 1
        offsets[word + 1] = size
