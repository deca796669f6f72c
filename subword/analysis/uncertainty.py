"""How sure a difference between two tokenizers is: a paired bootstrap over parts of the text."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from subword.analysis.heldout import FEWEST_PARTS, are_enough
from subword.native.arrays import Array
from subword.stored.pickles import PickledFields

# A smaller share of the bits is a tie, however much text shows it: two seeds of one language model
# differ by about as much.
TIE = 0.005
_DRAWS = 2000
_SEED = 0


class ByPart(TypedDict):
    """What each part of a text comes to. Bits and tokens are by tokenizer."""

    sizes: list[float]  # in bytes
    bits: dict[str, list[float]]  # empty if no n-gram model was fitted
    tokens: dict[str, list[float]]


@dataclass(frozen=True)
class Difference(PickledFields):
    """The first tokenizer's figures less the second's. Below zero, the first needs less.

    Intervals are of 95%. With under 1,000 characters of text, they are infinite.

    Args:
        first: One tokenizer's name.
        second: The other's.
        bits_per_byte: The difference in bits per byte.
        interval: The lower and the upper end of its interval.
        share: That difference over the second's bits per byte.
        tokens: The difference in tokens, over the second's.
        tokens_interval: The ends of its interval.
        is_tie: Whether `interval` holds zero, or the bits differ by under half a percent.
    """

    first: str
    second: str
    bits_per_byte: float
    interval: tuple[float, float]
    share: float
    tokens: float
    tokens_interval: tuple[float, float]
    is_tie: bool


def difference(parts: ByPart, first: str, second: str) -> Difference:
    ours, theirs = (np.array(parts["bits"][name]) for name in (first, second))
    bits, (low, high) = _ratio(ours - theirs, np.array(parts["sizes"]))
    gap = ours.sum() - theirs.sum()
    is_tie = low <= 0 <= high or abs(gap) < TIE * max(ours.sum(), theirs.sum())
    tokens = length_difference(parts, first, second)
    share = float(gap / theirs.sum())
    return Difference(first, second, bits, (low, high), share, *tokens, bool(is_tie))


def length_difference(parts: ByPart, first: str, second: str) -> tuple[float, tuple[float, float]]:
    ours, theirs = (np.array(parts["tokens"][name]) for name in (first, second))
    return _ratio(ours - theirs, theirs)


def _ratio(above: Array, below: Array) -> tuple[float, tuple[float, float]]:
    """The ratio of two sums over the parts, and its interval.

    The draws give the standard error. Their own percentiles would be too close for a few parts.
    """
    ratio = float(above.sum() / below.sum())
    parts = len(above)
    if parts < FEWEST_PARTS:
        return ratio, (-math.inf, math.inf)
    draws = _draws(parts)
    ratios = above[draws].sum(axis=1) / np.maximum(below[draws].sum(axis=1), 1)
    error = float(ratios.std()) * math.sqrt(parts / (parts - 1))
    students_t = 1.96 + 2.37 / (parts - 1) + 3.1 / (parts - 1) ** 2  # within 0.1% for these
    return ratio, (ratio - students_t * error, ratio + students_t * error)


@functools.lru_cache(4)
def _draws(parts: int) -> Array:
    return np.random.default_rng(_SEED).integers(parts, size=(_DRAWS, parts))


def pooled(texts: Sequence[ByPart]) -> ByPart:
    """Several texts as one. If they are many, each is one part, as a document would be."""
    are_many = are_enough(np.array([sum(text["sizes"]) for text in texts]))

    def joined(by_text: list[list[float]]) -> list[float]:
        return list(map(sum, by_text)) if are_many else [x for each in by_text for x in each]

    return {
        "sizes": joined([text["sizes"] for text in texts]),
        "bits": {name: joined([t["bits"][name] for t in texts]) for name in texts[0]["bits"]},
        "tokens": {name: joined([t["tokens"][name] for t in texts]) for name in texts[0]["tokens"]},
    }
