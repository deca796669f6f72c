"""Dropping the pieces that the corpus misses least, and scoring the rest.

A piece costs its negative log probability, plus the objective's constant. Each round splits every
distinct word as cheaply as it can, estimates the probabilities again from those splits, and drops
the pieces of least *worth*: how much more the corpus would cost without them.
"""

from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.training.tally import Counted
from subword.workers import Workers
from unigram.lattice import MOST_COST, Lattice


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
_UNITS_PER_NAT = 1024
_UNITS_PER_WORD = 16.0  # so that flattened counts are not rounded away
_MOST_WEIGHT = 2**61 // MOST_COST  # of all characters, so that no worth overflows


def prune(
    characters: list[str],
    seeds: list[str],
    room: int,
    words: Counted,
    objective: Objective,
    workers: Workers,
) -> dict[str, float]:
    """The scores of all the `characters`, and of the `room` seeds that are worth most.

    Of seeds that are worth the same, the later goes first.
    """
    pieces, fixed, size = characters + seeds, len(characters), len(characters) + room
    weighted = _weighted(words, objective.flattens)
    lattice, once = Lattice(pieces, weighted, workers), weighted.counts.min()
    places, unseen = lattice.places(), once / 2

    def nats(uses: Array) -> Array:
        smoothed = uses + unseen
        return objective.token_cost + np.log((uses.sum() + unseen * len(uses)) / smoothed)

    def measure(uses: Array) -> Array:
        for _ in range(objective.passes):
            usage = lattice.measure(np.rint(_UNITS_PER_NAT * nats(uses)))
            uses = usage["uses"]
        return usage

    kept, usage = np.arange(len(pieces)), measure(lattice.occurrences())
    with workers.track("Pruning", max(len(kept) - size, 0), "tokens") as advance:
        while (surplus := len(kept) - size) > 0:
            count = min(surplus, max(int(_DROP_SHARE * surplus), int(_LEAST_DROP * room), 1))
            worth = _hedged_worth(usage, places[kept], once) if objective.hedges else usage["worth"]
            is_kept = np.ones(len(kept), bool)
            is_kept[::-1][worth[fixed:][::-1].argsort(kind="stable")[:count]] = False
            lattice.keep(is_kept)
            kept, usage = kept[is_kept], measure(usage["uses"][is_kept])
            advance(count)
    # Six decimals, because tokenizers reads longer numbers a little differently from Python.
    scores = (-nats(usage["uses"])).round(6) + 0.0
    return dict(zip(map(pieces.__getitem__, kept.tolist()), scores.tolist(), strict=True))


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
