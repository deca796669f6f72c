"""Every way to split the corpus's distinct words into pieces, and the cheapest of them.

The trie is walked only once. `longest` has the longest piece at each position of each word, and a
piece's `shorter` is the longest piece that it begins with. So the pieces at a position form a
chain, which ends in one of a single character:

    ▁hugs      position 0: ▁hug → ▁h → ▁      position 2: ugs → ug → u

The last record of the table of pieces stands for a character that has no piece of its own. Costs
and weights are integers, so that the order of the words and of the threads changes no sum.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, lengths_of, record
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.native.threads import interruptibly
from subword.native.trie import ROOT, build_trie, longest_match
from subword.pipeline.chars import chars_of, decode
from subword.pipeline.words import whole_texts
from subword.training.tally import Counted
from subword.workers import Workers

MOST_COST = 1 << 20  # of a piece; also the most that one use of it can save
_ENDLESS = 1 << 62
_BATCH_BYTES = 1 << 19

_PIECE = record(cost=np.int32, length=np.int32, shorter=np.int32)
# By position in one word. `piece` starts the cheapest way on from here, which costs `rest`.
# `so_far` is the cost of the cheapest way to get here, and `detour` that of the cheapest split of
# the whole word that does not use `piece` here.
_STEP = record(rest=np.int64, so_far=np.int64, detour=np.int64, piece=np.int64)
# `uses` is the weight of the places where the cheapest splits have the piece. `worth` is how much
# more those words would cost, each place taken alone, if it could not be used there.
USAGE = record(uses=np.int64, worth=np.int64)


class _Batch(NamedTuple):
    longest: Array
    offsets: Array  # word i is `longest[offsets[i] : offsets[i + 1] - 1]`
    weights: Array


class Lattice:
    """The places where `pieces` occur in `words`, whose counts are their weights."""

    def __init__(self, pieces: list[str], words: Counted, workers: Workers) -> None:
        self._workers, unknown = workers, len(pieces)
        edges = build_trie(dict(zip(pieces, range(unknown), strict=True)))
        self._pieces = np.zeros(unknown + 1, _PIECE)
        self._pieces["length"] = np.append(lengths_of(pieces), 1)
        self._pieces["shorter"] = unknown
        _find_shorter(*whole_texts(chars_of(pieces)), edges, self._pieces)

        def matched(batch: Counted) -> _Batch:
            chars, ranges = whole_texts(decode(batch.text))
            longest = np.full(len(chars), unknown, np.int32)
            interruptibly(lambda: _find_longest(chars, ranges, edges, longest), len(chars))
            return _Batch(longest, np.append(ranges["start"], len(chars)), batch.counts)

        self._batches = list(workers.map(matched, words.batches(_BATCH_BYTES)))

    def occurrences(self) -> Array:
        """The weight of all the places where each piece is found, used or not."""
        totals = np.zeros(len(self._pieces), np.int64)
        for longest, offsets, weights in self._batches:
            np.add.at(totals, longest, np.repeat(weights, np.diff(offsets)))
        return self._with_longer(totals)

    def places(self) -> Array:
        """The same, as if every word weighed 1."""
        totals = np.zeros(len(self._pieces), np.int64)
        for batch in self._batches:
            np.add.at(totals, batch.longest, 1)
        return self._with_longer(totals)

    def _with_longer(self, totals: Array) -> Array:
        """Add to each piece's total those of the pieces that begin with it."""
        lengths = self._pieces["length"]
        for length in np.unique(lengths[lengths > 1])[::-1]:
            level = np.flatnonzero(lengths == length)
            np.add.at(totals, self._pieces["shorter"][level], totals[level])
        return totals[:-1]

    def measure(self, costs: Array) -> Array:
        """Split every word as cheaply as `costs` allow, and give each piece's USAGE."""
        self._pieces["cost"] = np.append(costs, MOST_COST)

        def measured(batch: _Batch) -> Array:
            usage = np.zeros(len(self._pieces), USAGE)
            steps = np.empty(np.diff(batch.offsets).max(), _STEP)
            interruptibly(lambda: _measure(*batch, self._pieces, steps, usage), len(steps))
            return usage.view(np.int64)

        return reduce(np.add, self._workers.map(measured, self._batches)).view(USAGE)[:-1]

    def keep(self, is_kept: Array) -> None:
        """Forget the other pieces, and number these from 0. No single character may go."""
        is_kept = np.append(is_kept, True)
        heir = np.where(is_kept, np.arange(len(is_kept)), self._pieces["shorter"])
        while not is_kept[heir].all():
            heir = heir[heir]
        number = (is_kept.cumsum(dtype=np.int32) - 1)[heir]
        self._pieces = self._pieces.compress(is_kept)
        self._pieces["shorter"] = number[self._pieces["shorter"]]
        self._batches = [b._replace(longest=number.take(b.longest)) for b in self._batches]


@kernel
def _find_shorter(chars: Array, ranges: Array, edges: Array, pieces: Array) -> None:
    """Give each piece the longest other piece that it begins with, if there is one."""
    for number in range(len(ranges)):
        found, _ = longest_match(edges, ROOT, chars, ranges[number].start, ranges[number].stop - 1)
        if found >= 0:
            pieces[number].shorter = found


@kernel
def _find_longest(chars: Array, ranges: Array, edges: Array, longest: Array) -> None:
    """Note the longest piece at each position of each word, if there is one."""
    for number in range(len(ranges)):
        word = ranges[number]
        for position in range(word.start, word.stop):
            found, _ = longest_match(edges, ROOT, chars, position, word.stop)
            if found >= 0:
                longest[index(position)] = found


@kernel
def _measure(
    longest: Array, offsets: Array, weights: Array, pieces: Array, steps: Array, usage: Array
) -> None:
    """Add the cheapest split of each word to `usage`."""
    for word in range(len(weights)):
        start, size = offsets[word], offsets[word + 1] - offsets[word] - 1
        _find_cheapest(longest, start, size, pieces, steps)
        _find_detours(longest, start, size, pieces, steps)
        position = 0
        while position < size:
            step = steps[index(position)]
            used = usage[index(step.piece)]
            used.uses += weights[word]
            used.worth += weights[word] * min(step.detour - steps[0].rest, MOST_COST)
            position += pieces[index(step.piece)].length


@helper
def _find_cheapest(longest: Array, start: int, size: int, pieces: Array, steps: Array) -> None:
    """Viterbi's pass, from the end of the word. Of equal ways, the longer piece wins."""
    steps[index(size)].rest = 0
    for position in range(size - 1, -1, -1):
        number = chosen = wide(longest[index(start + position)])
        least = _ENDLESS
        while True:
            piece = pieces[index(number)]
            cost = piece.cost + steps[index(position + piece.length)].rest
            least, chosen = (cost, number) if cost < least else (least, chosen)
            if piece.length == 1:
                break
            number = wide(piece.shorter)
        step = steps[index(position)]
        step.rest, step.piece, step.so_far, step.detour = least, chosen, _ENDLESS, _ENDLESS


@helper
def _find_detours(longest: Array, start: int, size: int, pieces: Array, steps: Array) -> None:
    """A split that avoids a chosen piece has another piece over that one's first character."""
    steps[0].so_far = boundary = 0  # the cheapest split's first boundary from here on
    for position in range(size):
        here = steps[index(position)]
        if boundary < position:
            boundary += pieces[index(steps[index(boundary)].piece)].length
        number = wide(longest[index(start + position)])
        while True:
            piece = pieces[index(number)]
            stop, cost = position + piece.length, here.so_far + piece.cost
            there = steps[index(stop)]
            there.so_far = min(there.so_far, cost)
            covered = stop if boundary == position and number == here.piece else boundary
            while covered < stop:
                step = steps[index(covered)]
                step.detour = min(step.detour, cost + there.rest)
                covered += pieces[index(step.piece)].length
            if piece.length == 1:
                break
            number = wide(piece.shorter)
