"""Every way to split the corpus's distinct words into tokens.

The trie is walked only once. `longest` has the longest token at each position of each word, and
`shorter[t]` the longest token that t begins with. So the tokens at a position form a *chain*, which
ends in one of a single character:

    ▁hugs      position 0: ▁hug → ▁h → ▁      position 2: ugs → ug → u

Tokens are numbered by their place in the list. One more number, the last, stands for a character
that has no token, and for the gap after a word. What a split costs is for each algorithm to say,
in its `pruning.py`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.threads import interruptibly
from subword.native.trie import ROOT, longest_match, state_after
from subword.pipeline.chars import chars_of, decode
from subword.pipeline.words import whole_texts
from subword.training.tally import Counted, unite
from subword.workers import Workers

_BATCH_BYTES = 1 << 19


class MatchedWords(NamedTuple):
    """As many words as one thread takes at a time."""

    longest: Array
    offsets: Array  # word i is `longest[offsets[i] : offsets[i + 1] - 1]`
    counts: Array


class Lattice:
    """The places where `tokens` occur in `words`. `prefix` marks a token that continues a word.

    Attributes:
        lengths: By token, how many characters of a word it covers.
        shorter: By token, the next in its chain.
        batches: The words.
    """

    def __init__(self, tokens: list[str], prefix: str, words: Counted, workers: Workers) -> None:
        edges = Vocabulary(tokens).trie
        inner_root = state_after(edges, prefix)
        self.lengths, self.shorter = _chains(tokens, prefix, edges)

        def matched(batch: Counted) -> MatchedWords:
            chars, ranges = whole_texts(decode(batch.text))
            longest = np.full(len(chars), len(tokens), np.int32)
            interruptibly(
                lambda: _find_longest(chars, ranges, edges, inner_root, longest), len(chars)
            )
            return MatchedWords(longest, np.append(ranges["start"], len(chars)), batch.counts)

        self.batches = list(workers.map(matched, words.batches(_BATCH_BYTES)))

    def occurrences(self) -> Array:
        """How often the corpus holds each token, whether or not a split would use it."""
        totals = np.zeros(len(self.lengths), np.int64)
        for longest, offsets, counts in self.batches:
            np.add.at(totals, longest, np.repeat(counts, np.diff(offsets)))
        return self._with_longer(totals)

    def places(self) -> Array:
        """The same, as if every word were seen once."""
        totals = np.zeros(len(self.lengths), np.int64)
        for batch in self.batches:
            np.add.at(totals, batch.longest, 1)
        return self._with_longer(totals)

    def _with_longer(self, totals: Array) -> Array:
        """Add to each token's total those of the tokens that begin with it."""
        for level in self._levels():
            np.add.at(totals, self.shorter[level], totals[level])
        return totals[:-1]

    def _levels(self) -> Iterator[Array]:
        """The tokens of each length above 1, longest first."""
        for length in np.flatnonzero(np.bincount(self.lengths[self.lengths > 1]))[::-1]:
            yield np.flatnonzero(self.lengths == length)

    def documents(self, of_words: Array) -> Array:
        """The documents that hold each token, from those of the words, as `Counted` has them."""
        found = np.zeros((len(self.lengths), of_words.shape[1]), np.int64)
        done = 0
        for longest, offsets, counts in self.batches:
            words = np.repeat(np.arange(done, done + len(counts)), np.diff(offsets))
            unite(found, longest.astype(np.int64), of_words, words)
            done += len(counts)
        for level in self._levels():
            unite(found, self.shorter[level].astype(np.int64), found, level)
        return found[:-1]

    def heirs(self, is_kept: Array) -> Array:
        """For each number, the first of its chain that is kept, which may be itself."""
        is_kept = np.append(is_kept, True)
        heirs = np.where(is_kept, np.arange(len(is_kept)), self.shorter)
        while not is_kept[heirs].all():
            heirs = heirs[heirs]
        return heirs

    def keep(self, is_kept: Array) -> None:
        """Forget the other tokens, and number these from 0. No single character may go."""
        heirs = self.heirs(is_kept)
        is_kept = np.append(is_kept, True)
        numbers = (is_kept.cumsum(dtype=np.int32) - 1)[heirs]
        self.lengths = self.lengths.compress(is_kept)
        self.shorter = numbers[self.shorter.compress(is_kept)]
        self.batches = [
            batch._replace(longest=numbers.take(batch.longest)) for batch in self.batches
        ]


def _chains(tokens: list[str], prefix: str, edges: Array) -> tuple[Array, Array]:
    """The `lengths` and `shorter` of a lattice."""
    chars, ranges = whole_texts(chars_of(tokens))
    sizes = ranges["stop"] - ranges["start"]
    is_inner = sizes > len(prefix)
    for offset, character in enumerate(prefix):
        is_inner &= chars["code"].take(ranges["start"] + offset, mode="clip") == ord(character)
    sizes[is_inner] -= len(prefix)
    lengths = np.append(sizes, 1).astype(np.int32)
    shorter = np.full(len(lengths), len(tokens), np.int32)
    _find_shorter(chars, ranges, edges, lengths, shorter)
    return lengths, shorter


@kernel
def _find_shorter(chars: Array, ranges: Array, edges: Array, lengths: Array, out: Array) -> None:
    """Give each token the longest other token that it begins with, if there is one."""
    for token in range(len(ranges)):
        if lengths[token] > 1:
            word = ranges[token]
            found, stop = longest_match(edges, ROOT, chars, word.start, word.stop - 1)
            if word.stop - stop < lengths[token]:  # not a part of the prefix, such as `#`
                out[token] = found


@kernel
def _find_longest(chars: Array, ranges: Array, edges: Array, inner_root: int, out: Array) -> None:
    """Note the longest token at each position of each word, if there is one."""
    for number in range(len(ranges)):
        word, root = ranges[number], ROOT
        for position in range(word.start, word.stop):
            found, _ = longest_match(edges, root, chars, position, word.stop)
            if found >= 0:
                out[index(position)] = found
            root = inner_root
