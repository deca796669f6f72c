"""The characters that a vocabulary starts from, and words spelt in them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, code_points
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.native.strings import END_BYTE
from subword.pipeline.chars import END, decode, read_utf8
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.unicode import CODE_POINTS
from subword.training.tally import Counted

BREAK = -1  # ends a word, or stands for a character outside the alphabet


class Spelt(NamedTuple):
    """Words as symbols, each word followed by BREAK. `sizes` includes that."""

    symbols: Array
    sizes: Array


def character_counts(words: Counted) -> dict[str, int]:
    """In code-point order."""
    totals = np.zeros(CODE_POINTS, np.int64)
    for batch in words.batches():
        _add_characters(batch.text, batch.counts, totals)
    codes = np.flatnonzero(totals)
    return dict(zip(map(chr, codes.tolist()), totals[codes].tolist(), strict=True))


@kernel
def _add_characters(text: Array, counts: Array, totals: Array) -> None:
    """Add each word's count to `totals`, at the code point of each of its characters."""
    position = wide(0)
    for word in range(len(counts)):
        while text[position] != END_BYTE:
            code, size = read_utf8(text, position)
            totals[index(code)] += counts[word]
            position += size
        position += 1


def commonest(counts: dict[str, int], limit: int | None) -> list[str]:
    """The `limit` most frequent strings, in code-point order, which also breaks ties."""
    return sorted(sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:limit])


def _characters(words: Counted, pre_tokenizer: PreTokenizer, limit: int | None) -> str:
    """The commonest characters. The space's mark is always one: no fallback can stand for it."""
    counts = character_counts(words)
    if space := pre_tokenizer.spelling.space:
        counts[space] = 1 + max(counts.values(), default=0)
    return "".join(commonest(counts, limit))


class Alphabet:
    """Each character as it starts a word, and then each as it continues one, by code point.

    Both forms are there even if the corpus had only one, so no word of known letters is unknown.
    """

    def __init__(
        self, words: Counted, pre_tokenizer: PreTokenizer, prefix: str, limit: int | None
    ) -> None:
        initial = pre_tokenizer.spelling.alphabet or _characters(words, pre_tokenizer, limit)
        codes = code_points(initial)
        inner = codes[~pre_tokenizer.stands_alone(initial)] if prefix else codes[:0]
        self.symbols = [*initial, *(prefix + chr(code) for code in inner.tolist())]
        # By code point. END is -1, so it finds the spare last item.
        self._initial = np.full(CODE_POINTS + 1, BREAK, np.int32)
        self._initial[codes] = np.arange(len(codes))
        self._inner = self._initial.copy()
        self._inner[inner] = len(codes) + np.arange(len(inner))

    def spell(self, words: Counted) -> Iterator[Spelt]:
        for batch in words.batches():
            codes = decode(batch.text)["code"]
            sizes = np.diff(np.flatnonzero(codes == END), prepend=-1)
            starts, symbols = sizes.cumsum() - sizes, self._inner.take(codes)
            symbols[starts] = self._initial[codes[starts]]
            yield Spelt(symbols, sizes)
