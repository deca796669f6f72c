"""Scores as tokenizers reads them from tokenizer.json.

Its JSON parser makes a float of a number's digits, and divides that by a power of ten. Rounding
twice, it can land one step from the nearest float, and that step decides ties between splits: with
T5's scores, `-------` is `--- --- -` there, and would be `- --- ---` with exact parsing.

A model keeps and saves its scores as they were written, and searches with the ones made here. So it
agrees with tokenizers on any file that it saves, and on any that was written as Python and
tokenizers write numbers: in the fewest digits that name the float.
"""

from decimal import Decimal

import numpy as np

from subword.native.arrays import Array

_POWERS = np.array([float(10**power) for power in range(23)])  # those that a float holds exactly
_AT_ONCE = 1 << 13  # scores, whose arrays stay in the processor's cache


def parsed_score(score: float) -> float:
    """What tokenizers reads where Python's `json` wrote `score`."""
    negative, digits, exponent = Decimal(repr(score)).as_tuple()
    value = float(int("".join(map(str, digits))))
    power = int(exponent)
    if negative:
        value = -value
    if power < -308:  # the powers of ten that a float can hold
        value /= 1e308
        power += 308
    return value * float(10**power) if power >= 0 else value / float(10**-power)


def parsed_scores(scores: Array) -> Array:
    """`parsed_score` of each, about fifty times as fast."""
    parsed = scores.copy()
    sizes = np.abs(scores)
    is_usual = (sizes >= 1e-4) & (sizes < 1e9)
    usual = sizes[is_usual]
    parts = [_parsed(usual[start : start + _AT_ONCE]) for start in range(0, len(usual), _AT_ONCE)]
    parsed[is_usual] = np.concatenate([*parts, []])
    for place in np.flatnonzero(~is_usual & (sizes > 0)).tolist():
        parsed[place] = parsed_score(float(scores[place]))
    return np.copysign(parsed, scores)


def _parsed(sizes: Array) -> Array:
    """Try 17, 16 and 15 digits, and keep the fewest that lie nearer to the float than to any other.

    Fewer than 15 give the same as 15: the digits then make an exact float.
    """
    whole_digits = np.searchsorted(10.0 ** np.arange(-3, 10), sizes, "right") - 3
    margin = np.spacing(sizes) / 2
    parsed = sizes
    for digits in (17, 16, 15):
        power = _POWERS[digits - whole_digits]
        scaled, lost = _exact_product(sizes, power)
        near = np.rint(scaled)
        rest = (scaled - near) + lost
        correction = np.rint(rest)
        fits = np.abs(rest - correction) < margin * power
        parsed = np.where(fits, (near + correction) / power, parsed)
    return parsed


def _exact_product(one: Array, other: Array) -> tuple[Array, Array]:
    """The product, and what rounding took from it. Halves of floats multiply exactly (Dekker)."""
    a, b = _halves(one)
    c, d = _halves(other)
    product = one * other
    return product, ((a * c - product) + a * d + b * c) + b * d


def _halves(values: Array) -> tuple[Array, Array]:
    spread = values * (2**27 + 1)
    high = spread - (spread - values)
    return high, values - high
