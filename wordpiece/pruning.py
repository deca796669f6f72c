"""Choosing, from a surplus of merged tokens, those that let longest match use the fewest.

Merging leaves stepping stones, such as `##tio` on the way to `##tion`, that encoding never uses.
Each round splits every distinct word with the tokens kept so far, and gives each token a *worth*:
the tokens that the corpus would gain without it or, if it has been dropped, lose with it back.
The first rounds drop the least worth keeping; the last ones swap dropped tokens back in.

After the first round, only the words of the lattice in which some choice has changed are split
again: what they gave before is taken off the worths, and what they give now is added.
"""

import numpy as np

from subword.native.arrays import Array, record
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.training.lattice import Lattice, MatchedWords
from subword.training.tally import Counted
from subword.workers import Workers

_DROP_SHARE = 0.3  # of the surplus, in each round
_SWAP_ROUNDS = 4
# Added to each word's count. Rare words stand in for those that the corpus has not shown, so this
# favours pieces that many words share over whole rare words. It saves tokens on held-out text.
_SMOOTHING = 2
# For a position whose longest token is this one: the token taken there and its length, and
# the length of the one that would be taken without it.
_CHOICE = record(token=np.int32, length=np.int16, fallback=np.int16)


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
    splits = GreedySplits(Lattice(base + merged, prefix, smoothed, workers), workers)
    kept = np.ones(len(base) + len(merged), bool)
    is_free = np.arange(len(kept)) >= len(base)
    surplus = len(merged) - size
    with workers.track("Pruning", surplus, "%") as advance:
        while surplus:
            count = min(surplus, max(int(_DROP_SHARE * surplus), size // 100, 1))
            worth, _ = splits.measure(kept)
            kept[_least(worth, kept & is_free, count)] = False
            surplus -= count
            advance(count)
        kept = _swap(splits, kept, is_free, max(size // 50, 1))
    return [token for token, is_kept in zip(merged, kept[len(base) :], strict=True) if is_kept]


def _swap(splits: "GreedySplits", kept: Array, is_free: Array, step: int) -> Array:
    """Bring the best dropped tokens back, and drop as many again. Undo it if it did not help."""
    worth, size = splits.measure(kept)
    for _ in range(_SWAP_ROUNDS):
        trial = kept.copy()
        back = _least(-worth, ~kept, step)
        trial[back] = True
        trial_worth, _ = splits.measure(trial)
        trial[_least(trial_worth, trial & is_free, len(back))] = False
        trial_worth, trial_size = splits.measure(trial)
        if trial_size < size:
            kept, worth, size = trial, trial_worth, trial_size
        else:
            step = max(step // 2, 1)
    return kept


def _least(worth: Array, among: Array, count: int) -> Array:
    """The `count` of least worth. Among equals, the later merge goes first."""
    ids = np.flatnonzero(among)[::-1]
    if count >= len(ids):
        return ids
    values = worth[ids]
    last = np.partition(values, count - 1)[count - 1]
    return np.concatenate((ids[values < last], ids[values == last]))[:count]


class GreedySplits:
    """The words of a lattice as longest match splits them, while the kept tokens change."""

    def __init__(self, lattice: Lattice, workers: Workers) -> None:
        self._lattice = lattice
        self._workers = workers
        # What the latest round chose, and what it measured.
        self._choices: Array | None = None
        self._worth = np.zeros(len(lattice.lengths), np.int64)
        self._size = 0

    def _choose(self, kept: Array) -> Array:
        lengths, shorter = self._lattice.lengths, self._lattice.shorter
        taken = self._lattice.heirs(kept)
        choices = np.empty(len(taken), _CHOICE)
        choices["token"] = taken
        choices["length"] = lengths[taken]
        choices["fallback"] = lengths[taken[shorter[taken]]]
        return choices

    def measure(self, kept: Array) -> tuple[Array, int]:
        """Each token's worth, and the corpus's size in tokens, with the `kept` ones."""
        lengths, shorter = self._lattice.lengths, self._lattice.shorter
        before = self._choices
        now = self._choose(kept)
        if before is None:
            changed = np.ones(len(now), bool)
        else:
            changed = now.view(np.int64) != before.view(np.int64)

        def difference(batch: MatchedWords) -> tuple[Array, int]:
            words = np.empty(len(batch.counts), np.int32)
            words = words[: _words_with(batch.longest, batch.offsets, changed, words)]
            rest = np.empty(len(batch.longest), np.int32)
            worth = np.zeros(len(now), np.int64)
            size = _measure(batch, words, 1, now, shorter, lengths, rest, worth)
            if before is not None:
                size += _measure(batch, words, -1, before, shorter, lengths, rest, worth)
            return worth, size

        total = self._worth.copy()  # the caller may still hold the last round's
        for worth, size in self._workers.map(difference, self._lattice.batches):
            total += worth
            self._size += size
        self._worth = total
        self._choices = now
        return total[:-1], self._size


@kernel
def _words_with(longest: Array, offsets: Array, wanted: Array, out: Array) -> int:
    """List the words in which the longest token at some position is a wanted one."""
    count = number = position = 0
    while position < len(longest):
        if wanted[index(longest[index(position)])]:
            while offsets[index(number + 1)] <= position:
                number += 1
            out[count] = number
            count += 1
            position = offsets[index(number + 1)]
        else:
            position += 1
    return count


@kernel
def _measure(
    batch: MatchedWords,
    words: Array,
    sign: int,
    choices: Array,
    shorter: Array,
    lengths: Array,
    rest: Array,
    worth: Array,
) -> int:
    """Add what some `words` give to each token's `worth`, and return their number of tokens.

    Both are multiplied by `sign`. `rest[i]` becomes the number of tokens from position i to the end
    of its word.
    """
    longest, offsets, counts = batch
    size = 0
    for number in range(len(words)):
        word = index(words[number])
        start, stop = offsets[word], offsets[word + 1] - 1
        count = sign * counts[word]
        rest[stop] = 0
        for position in range(stop - 1, start - 1, -1):
            length = choices[index(longest[index(position)])].length
            rest[index(position)] = 1 + rest[index(position + length)]
        size += count * rest[start]
        position = start
        while position < stop:
            token = wide(longest[index(position)])
            choice = choices[index(token)]
            worth[choice.token] += count * (1 + rest[position + choice.fallback] - rest[position])
            while token != choice.token:
                worth[token] += count * (rest[position] - 1 - rest[position + lengths[token]])
                token = wide(shorter[token])
            position += choice.length
    return size
