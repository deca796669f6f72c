"""Choosing, from a surplus of merged tokens, those that let longest match use the fewest.

Merging leaves stepping stones, such as `##tio` on the way to `##tion`, that encoding never uses.
Each round splits every distinct word with the tokens kept so far, and gives each token a *worth*:
the tokens that the corpus would gain without it or, if it has been dropped, lose with it back.
The first rounds drop the least worth keeping; the last ones swap dropped tokens back in.

The trie is walked only once. `longest` has the longest candidate at each position of each word,
and `shorter[t]` the longest candidate that is a prefix of t. So all the candidates at a position
form a chain. After the first round, only the words in which some choice has changed are split
again: what they gave before is taken off the worths, and what they give now is added.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array, record
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.native.trie import ROOT, longest_match, state_after
from subword.pipeline.chars import chars_of, decode
from subword.pipeline.words import whole_texts
from subword.training.tally import Counted
from subword.workers import Workers

_DROP_SHARE = 0.3  # of the surplus, in each round
_SWAP_ROUNDS = 4
# Added to each word's count. Rare words stand in for those that the corpus has not shown, so this
# favours pieces that many words share over whole rare words. It saves tokens on held-out text.
_SMOOTHING = 2
_LATTICE_BYTES = 1 << 19
_NONE = -1
# For a position whose longest candidate is this one: the token taken there and its length, and
# the length of the one that would be taken without it.
_CHOICE = record(token=np.int32, length=np.int16, fallback=np.int16)


class _Lattice(NamedTuple):
    longest: Array
    ranges: Array
    counts: Array


class Candidates:
    """The tokens that pruning chooses among, and where in the words each could be used."""

    def __init__(self, tokens: list[str], prefix: str, words: Counted, workers: Workers) -> None:
        self._workers = workers
        edges = Vocabulary(tokens).trie
        inner_root = state_after(edges, prefix)
        spelt = whole_texts(chars_of(tokens))
        starts, lengths = spelt.ranges["start"], spelt.ranges["stop"] - spelt.ranges["start"]
        is_inner = lengths > len(prefix)
        for offset, character in enumerate(prefix):
            is_inner &= spelt.chars["code"].take(starts + offset, mode="clip") == ord(character)
        # One more item stands for _NONE, a character outside the alphabet.
        self._lengths = np.append(lengths - len(prefix) * is_inner, 1).astype(np.int16)
        self._shorter = np.full(len(tokens) + 1, _NONE, np.int32)
        _find_shorter(*spelt, edges, self._lengths, self._shorter)

        def lattice(batch: Counted) -> _Lattice:
            text = whole_texts(decode(batch.text))
            longest = np.empty(len(text.chars), np.int32)
            _find_longest(*text, edges, inner_root, longest)
            return _Lattice(longest, text.ranges, batch.counts)

        self._lattices = list(workers.map(lattice, words.batches(_LATTICE_BYTES)))
        # What the latest round chose, and what it measured.
        self._choices: Array | None = None
        self._worth, self._size = np.zeros(len(tokens) + 1, np.int64), 0

    def _choose(self, kept: Array) -> Array:
        taken = np.where(np.append(kept, True), np.arange(len(kept) + 1), self._shorter)
        taken[-1] = _NONE
        while not np.array_equal(jumped := taken[taken], taken):
            taken = jumped
        choices = np.empty(len(taken), _CHOICE)
        choices["token"], choices["length"] = taken, self._lengths[taken]
        choices["fallback"] = self._lengths[taken[self._shorter[taken]]]
        return choices

    def measure(self, kept: Array) -> tuple[Array, int]:
        """Each token's worth, and the corpus's size in tokens, with the `kept` ones."""
        before, now = self._choices, self._choose(kept)
        if before is None:
            terms, changed = [(1, now)], np.ones(len(now), bool)
        else:
            terms, changed = [(1, now), (-1, before)], now.view(np.int64) != before.view(np.int64)

        def difference(lattice: _Lattice) -> tuple[Array, int]:
            longest, ranges, counts = lattice
            words, rest = np.empty(len(ranges), np.int32), np.empty(len(longest), np.int32)
            words = words[: _words_with(longest, ranges, changed, words)]
            worth, size = np.zeros(len(now), np.int64), 0
            for sign, choices in terms:
                chain = (choices, self._shorter, self._lengths)
                some = (longest, ranges.take(words), sign * counts.take(words))
                size += _measure(*some, *chain, rest, worth)
            return worth, size

        for worth, size in self._workers.map(difference, self._lattices):
            self._worth, self._size = self._worth + worth, self._size + size
        self._choices = now
        return self._worth[:-1], self._size


def _least(worth: Array, among: Array, count: int) -> Array:
    """The `count` of least worth. Among equals, the later merge goes first."""
    ids = np.flatnonzero(among)[::-1]
    if count >= len(ids):
        return ids
    values = worth[ids]
    last = np.partition(values, count - 1)[count - 1]
    return np.concatenate((ids[values < last], ids[values == last]))[:count]


def prune(
    base: list[str],
    merged: list[str],
    size: int,
    prefix: str,
    words: Counted,
    workers: Workers,
) -> list[str]:
    """The `size` tokens of `merged` to keep beside `base`, in their order."""
    if len(merged) <= size or not size:
        return merged[:size]
    smoothed = words._replace(counts=words.counts + _SMOOTHING)
    candidates = Candidates(base + merged, prefix, smoothed, workers)
    kept = np.ones(len(base) + len(merged), bool)
    is_free = np.arange(len(kept)) >= len(base)
    surplus = len(merged) - size
    with workers.track("Pruning", surplus, "tokens") as advance:
        while surplus:
            count = min(surplus, max(int(_DROP_SHARE * surplus), size // 100, 1))
            kept[_least(candidates.measure(kept)[0], kept & is_free, count)] = False
            surplus -= count
            advance(count)
        kept = _swap(candidates, kept, is_free, max(size // 50, 1))
    return [token for token, is_kept in zip(merged, kept[len(base) :], strict=True) if is_kept]


def _swap(candidates: Candidates, kept: Array, is_free: Array, step: int) -> Array:
    """Bring the best dropped tokens back, and drop as many again. Undo it if it did not help."""
    worth, size = candidates.measure(kept)
    for _ in range(_SWAP_ROUNDS):
        trial = kept.copy()
        back = _least(-worth, ~kept, step)
        trial[back] = True
        trial[_least(candidates.measure(trial)[0], trial & is_free, len(back))] = False
        trial_worth, trial_size = candidates.measure(trial)
        if trial_size < size:
            kept, worth, size = trial, trial_worth, trial_size
        else:
            step = max(step // 2, 1)
    return kept


@kernel
def _find_shorter(chars: Array, ranges: Array, edges: Array, lengths: Array, out: Array) -> None:
    """For each token, find the longest other token that it starts with."""
    for token in range(len(ranges)):
        if lengths[token] > 1:
            word = ranges[token]
            found, stop = longest_match(edges, ROOT, chars, word.start, word.stop - 1)
            if word.stop - stop < lengths[token]:  # not a part of the prefix, such as `#`
                out[token] = found


@kernel
def _find_longest(chars: Array, ranges: Array, edges: Array, inner_root: int, out: Array) -> None:
    """For each position of each word, find the longest token that starts there."""
    for number in range(len(ranges)):
        word = ranges[number]
        for position in range(word.start, word.stop):
            root = ROOT if position == word.start else inner_root
            out[position] = longest_match(edges, root, chars, position, word.stop)[0]
        out[word.stop] = _NONE


@kernel
def _words_with(longest: Array, ranges: Array, wanted: Array, out: Array) -> int:
    """List the words in which the longest candidate at some position is a wanted one."""
    count = number = position = 0
    while position < len(longest):
        if wanted[longest[index(position)]]:
            while ranges[index(number)].stop < position:
                number += 1
            out[count], count, position = number, count + 1, wide(ranges[number].stop)
        position += 1
    return count


@kernel
def _measure(
    longest: Array,
    ranges: Array,
    counts: Array,
    choices: Array,
    shorter: Array,
    lengths: Array,
    rest: Array,
    worth: Array,
) -> int:
    """Add what these words give to each token's `worth`, and return their number of tokens.

    `rest[i]` becomes the number of tokens from position i to the end of its word.
    """
    size = 0
    for number in range(len(ranges)):
        start, stop, count = ranges[number].start, ranges[number].stop, counts[number]
        rest[stop] = 0
        for position in range(stop - 1, start - 1, -1):
            rest[index(position)] = (
                1 + rest[index(position + choices[longest[index(position)]].length)]
            )
        size += count * rest[start]
        position = wide(start)
        while position < stop:
            token, choice = longest[position], choices[longest[position]]
            worth[choice.token] += count * (1 + rest[position + choice.fallback] - rest[position])
            while token != choice.token:
                worth[token] += count * (rest[position] - 1 - rest[position + lengths[token]])
                token = shorter[token]
            position += choice.length
    return size
