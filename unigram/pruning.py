"""Dropping the pieces that the corpus misses least, and scoring the rest.

A piece costs its negative log probability, plus the objective's constant. Each round splits every
distinct word as cheaply as it can, estimates the probabilities again from those splits, and drops
the pieces of least *worth*: how much more the corpus would cost without them.

Costs and weights are integers, so that the order of the words and of the threads changes no sum.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, code_points, lengths_of, record
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.native.threads import interruptibly
from subword.training.alphabet import bytes_saved
from subword.training.lattice import Lattice, MatchedWords
from subword.training.tally import Counted
from subword.workers import Workers


class Objective(NamedTuple):
    seeds: int  # for each piece that is wanted
    token_cost: float  # in nats, on top of the negative log probability
    passes: int  # of splitting and estimating, before each drop
    flattens: bool  # whether a word weighs its count to the power of 3/4
    hedges: bool  # whether pieces are ranked by `_hedged_worth`


OBJECTIVES = {
    # So high a cost that probabilities do little more than break ties between equally short splits.
    "length": Objective(seeds=2, token_cost=10.0, passes=1, flattens=False, hedges=True),
    # Flatter counts give rare words a say, and it is they that show how words are built.
    "likelihood": Objective(seeds=3, token_cost=0.0, passes=2, flattens=True, hedges=False),
}
_DROP_SHARE = 0.4  # of the surplus, in each round
_LEAST_DROP = 0.04  # of the room
_NATS_PER_TOKEN = 20  # about what one costs under the objective that hedges
# A seed was picked for its count in this corpus, and a character was not, so its uses promise more.
_CHARACTER_TRUST = 2
_UNITS_PER_NAT = 1024
_UNITS_PER_WORD = 16.0  # so that flattened counts are not rounded away
MOST_COST = 1 << 20  # of a piece; also the most that one use of it can save
_MOST_WEIGHT = 2**61 // MOST_COST  # of all characters, so that no worth overflows
_ENDLESS = 1 << 62

_PIECE = record(cost=np.int32, length=np.int32, shorter=np.int32)
# By position in one word. `piece` starts the cheapest way on from here, which costs `rest`.
# `so_far` is the cost of the cheapest way to get here, and `detour` that of the cheapest split of
# the whole word that does not use `piece` here.
_STEP = record(rest=np.int64, so_far=np.int64, detour=np.int64, piece=np.int64)
# `uses` is the weight of the places where the cheapest splits have the piece. `worth` is how much
# more those words would cost, each place taken alone, if it could not be used there.
_USAGE = record(uses=np.int64, worth=np.int64)


def prune(
    sure: list[str],
    seeds: list[str],
    room: int,
    words: Counted,
    objective: Objective,
    workers: Workers,
    rivals: Sequence[str] = (),
) -> dict[str, float]:
    """The scores of all the `sure` pieces, and of the `room` others that are worth most.

    `rivals` are characters that bytes can spell. They stay in the lattice to the end, since they
    gain uses as seeds go. Of pieces that are worth the same, the later goes first.
    """
    pieces = [*sure, *rivals, *seeds]
    size = len(sure) + room
    first_seed = len(sure) + len(rivals)
    of_rivals = slice(len(sure), first_seed)
    saved = np.array([bytes_saved(character) for character in rivals], np.int64)
    ascii_in_seeds = _AsciiInSeeds(seeds, rivals)
    weighted = _weighted(words, objective.flattens)
    lattice = Lattice(pieces, "", weighted, workers)
    places = lattice.places()
    once = weighted.counts.min()
    unseen = once / 2

    def nats(uses: Array) -> Array:
        smoothed = uses + unseen
        return objective.token_cost + np.log((uses.sum() + unseen * len(uses)) / smoothed)

    def measure(uses: Array) -> Array:
        for _ in range(objective.passes):
            usage = cheapest_splits(lattice, np.rint(_UNITS_PER_NAT * nats(uses)), workers)
            uses = usage["uses"]
        return usage

    def ranked(usage: Array, kept: Array) -> Array:
        """The places in `kept` of all but the sure pieces, least worth first."""
        costs = np.rint(_UNITS_PER_NAT * nats(usage["uses"])[of_rivals]).astype(np.int64)
        usage["worth"][of_rivals] = usage["uses"][of_rivals] * saved * costs * _CHARACTER_TRUST
        worth = _hedged_worth(usage, places[kept], once) if objective.hedges else usage["worth"]
        # The ASCII of kept pieces stays, as `q` of `qu`: `extend` learns nothing across a byte.
        worth[of_rivals][ascii_in_seeds.held(kept[first_seed:] - first_seed)] = worth.max() + 1
        from_the_end = worth[len(sure) :][::-1].argsort(kind="stable")
        return len(kept) - 1 - from_the_end

    kept = np.arange(len(pieces))
    usage = measure(lattice.occurrences())
    with workers.track("Pruning", max(len(kept) - size, 0), "%") as advance:
        is_done = len(kept) <= size
        while not is_done:
            losers = ranked(usage, kept)[: len(kept) - size]
            losers = losers[losers >= first_seed]
            surplus = len(losers)
            count = min(surplus, max(int(_DROP_SHARE * surplus), int(_LEAST_DROP * room), 1))
            is_kept = np.ones(len(kept), bool)
            is_kept[losers[:count]] = False
            lattice.keep(is_kept)
            kept = kept[is_kept]
            usage = measure(usage["uses"][is_kept])
            advance(count)
            is_done = count == surplus
    if len(kept) > size:  # the characters that lost
        losers = ranked(usage, kept)
        losers = losers[losers < first_seed][: len(kept) - size]
        kept = np.delete(kept, losers)
        usage = np.delete(usage, losers)
    # Six decimals, because tokenizers reads longer numbers a little differently from Python.
    scores = (-nats(usage["uses"])).round(6) + 0.0  # which makes 0.0 of -0.0
    names = [pieces[number] for number in kept.tolist()]
    return dict(zip(names, scores.tolist(), strict=True))


class _AsciiInSeeds:
    def __init__(self, seeds: list[str], rivals: Sequence[str]) -> None:
        codes = code_points("".join(seeds))
        is_ascii = codes < 0x80
        self._codes = codes[is_ascii]
        self._owners = np.repeat(np.arange(len(seeds)), lengths_of(seeds))[is_ascii]
        self._rivals = code_points("".join(rivals))

    def held(self, seeds: Array) -> Array:
        """For each rival: whether it is ASCII, and is in a seed with one of these numbers."""
        return np.isin(self._rivals, self._codes[np.isin(self._owners, seeds)])


def _hedged_worth(usage: Array, places: Array, once: int) -> Array:
    """A guess at the tokens that each piece saves in other text. A word seen once weighs `once`.

    Two uses that save eight tokens each are often one passage repeated, and promise less than
    sixteen that save one, so only the root of the saving counts. And a piece that is found in many
    `places` of the distinct words will fit new words, even if longer pieces cover all of these.
    """
    tokens_saved = usage["worth"] / (_UNITS_PER_NAT * _NATS_PER_TOKEN)
    return np.sqrt(usage["uses"] * tokens_saved) / once + np.log(np.maximum(places, 1))


def _weighted(words: Counted, flattens: bool) -> Counted:
    """The words with weights in the place of counts."""
    counts = words.counts.astype(np.float64)
    if flattens:
        counts = np.sqrt(counts * np.sqrt(counts))  # unlike a power, the same on every machine
    total = int(np.ceil(counts).astype(np.int64) @ np.diff(words.offsets))
    scale = min(_UNITS_PER_WORD, _MOST_WEIGHT / total)
    return words._replace(counts=np.ceil(scale * counts).astype(np.int64))


def cheapest_splits(lattice: Lattice, costs: Array, workers: Workers) -> Array:
    """Split every word as cheaply as `costs` allow, and give each piece's `uses` and `worth`."""
    pieces = np.empty(len(lattice.lengths), _PIECE)
    pieces["cost"] = np.append(costs, MOST_COST)
    pieces["length"] = lattice.lengths
    pieces["shorter"] = lattice.shorter

    def measured(batch: MatchedWords) -> Array:
        longest, offsets, weights = batch
        usage = np.zeros(len(pieces), _USAGE)
        steps = np.empty(np.diff(offsets).max(), _STEP)
        interruptibly(lambda: _measure(longest, offsets, weights, pieces, steps, usage), len(steps))
        return usage.view(np.int64)

    return reduce(np.add, workers.map(measured, lattice.batches)).view(_USAGE)[:-1]


@kernel
def _measure(
    longest: Array, offsets: Array, weights: Array, pieces: Array, steps: Array, usage: Array
) -> None:
    """Add the cheapest split of each word to `usage`."""
    for word in range(len(weights)):
        start = offsets[word]
        size = offsets[word + 1] - start - 1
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
        step.rest = least
        step.piece = chosen
        step.so_far = step.detour = _ENDLESS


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
            stop = position + piece.length
            cost = here.so_far + piece.cost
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
