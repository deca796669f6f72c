"""Scores as tokenizers reads them from tokenizer.json.

Its JSON parser makes a float of a number's digits, and divides that by a power of ten. Rounding
twice, it can land one step from the nearest float, and that step decides ties between splits: with
T5's scores, `-------` is `--- --- -` there, and would be `- --- ---` with exact parsing.

A model keeps and saves its scores as they were written, and searches with the ones made here. So it
agrees with tokenizers on a file that it has loaded, and on any file that it saves.
"""

from decimal import Decimal

import numpy as np

from subword.native.arrays import Array


def parsed_score(score: float) -> float:
    """What tokenizers reads where Python's `json` wrote `score`."""
    negative, digits, exponent = Decimal(repr(score)).as_tuple()
    value, power = float(int("".join(map(str, digits)))) * (-1 if negative else 1), int(exponent)
    if power < -308:  # the powers of ten that a float can hold
        value, power = value / 1e308, power + 308
    return value * float(10**power) if power >= 0 else value / float(10**-power)


def parsed_scores(scores: Array) -> Array:
    """`parsed_score` of each."""
    return np.array([parsed_score(score) for score in scores.tolist()], np.float64)
