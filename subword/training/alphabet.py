"""The characters that a vocabulary starts from, and words spelt in them."""

import functools
import string
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, code_points
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.strings import END_BYTE
from subword.pipeline.chars import read_utf8
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.unicode import CODE_POINTS
from subword.training.tally import Counted

BREAK = -1  # ends a word, or stands for a character outside the alphabet
_ASCII = string.digits + string.ascii_letters + string.punctuation + "\t\n\r"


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
    position = 0
    for word in range(len(counts)):
        while text[position] != END_BYTE:
            code, size = read_utf8(text, position)
            totals[index(code)] += counts[word]
            position += size
        position += 1


def commonest(counts: dict[str, int], limit: int | None) -> list[str]:
    """The `limit` most frequent strings, in code-point order, which also breaks ties."""
    return sorted(sorted(sorted(counts), key=counts.__getitem__, reverse=True)[:limit])


def bytes_saved(character: str) -> int:
    """The tokens that an entry saves at each use, if bytes would spell the character.

    One of a single byte saves only by the longer tokens that it leads to, and is given 1.
    """
    return max(len(character.encode()) - 1, 1)


def _characters(counts: dict[str, int], space: str, limit: int | None) -> str:
    """The commonest characters. The space's mark is always one: no fallback can stand for it."""
    if space:
        counts = counts | {space: 1 + max(counts.values(), default=0)}
    return "".join(commonest(counts, limit))


@functools.lru_cache(maxsize=16)
def printable_ascii(pre_tokenizer: PreTokenizer) -> str:
    """Those of ASCII's characters that a pre-tokenizer lets through: no capitals, if uncased."""
    text = " ".join(f"{character} {3 * character}" for character in _ASCII)
    return "".join(sorted(set(_ASCII) & set("".join(pre_tokenizer.tokenize(text)))))


class Alphabet:
    """Each character as it starts a word, and then each as it continues one, by code point.

    Both forms are there even if the corpus had only one, so no word of known letters is unknown.
    `admitted` picks those of the corpus's characters that may be in it, and `counts` has theirs.
    """

    def __init__(
        self,
        words: Counted,
        pre_tokenizer: PreTokenizer,
        prefix: str,
        limit: int | None,
        admitted: Callable[[list[str]], list[str]] = list,
    ) -> None:
        self._pre_tokenizer, self._prefix = pre_tokenizer, prefix
        spelling = pre_tokenizer.spelling
        counts = {} if spelling.alphabet else character_counts(words)
        self.counts = {character: counts[character] for character in admitted(list(counts))}
        self._initial = spelling.alphabet or _characters(self.counts, spelling.space, limit)
        self.symbols = self.symbols_with("")
        codes, inner = code_points(self._initial), self._inner(self._initial)
        # By code point, as it starts a word and as it continues one. The last row is for the rest.
        self._numbers = np.full((codes.max(initial=0) + 2, 2), BREAK, np.int32)
        self._numbers[codes] = np.arange(len(codes))[:, None]
        self._numbers[inner, 1] = len(codes) + np.arange(len(inner))

    def _inner(self, characters: str) -> Array:
        """The code points of those that can continue a word, if that gives them another form."""
        codes = code_points(characters)
        return codes[~self._pre_tokenizer.stands_alone(characters)] if self._prefix else codes[:0]

    def symbols_with(self, more: str) -> list[str]:
        """The symbols, if some characters that the words may lack are among them."""
        initial = "".join(sorted({*self._initial, *more}))
        return [*initial, *(self._prefix + chr(code) for code in self._inner(initial).tolist())]

    def spelt(self, words: Counted) -> Spelt:
        symbols = np.empty(len(words.text), np.int32)
        sizes = np.empty_like(words.counts)
        return Spelt(symbols[: _spell(words.text, self._numbers, symbols, sizes)], sizes)


@kernel
def _spell(text: Array, numbers: Array, symbols: Array, sizes: Array) -> int:
    """Write each word's symbols and size, and return how many symbols there are."""
    position = count = 0
    for word in range(len(sizes)):
        first = count
        while text[index(position)] != END_BYTE:
            code, size = read_utf8(text, position)
            row, is_inner = index(min(code, len(numbers) - 1)), count > first
            symbols[index(count)] = numbers[row, int(is_inner)]
            position, count = position + size, count + 1
        symbols[index(count)], position, count = BREAK, position + 1, count + 1
        sizes[word] = count - first
    return count
