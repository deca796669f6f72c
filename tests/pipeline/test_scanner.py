import random
from collections import Counter

import numpy as np
import pytest

from subword.pipeline.blocks import block_of
from subword.pipeline.scanner import (
    DROPS_SPACES,
    JOINS,
    KEEPS_SPACES,
    MARKS,
    PUNCTUATION_LEADS,
    SOLID,
    SPACES,
    Guards,
    make_cuts,
)
from subword.pipeline.unicode import CODE_POINTS
from subword.training.tally import Tally
from tests.naive import text as naive
from tests.naive.steps import spans_with_spaces

# Where the number of bytes changes, or one of the bytes rolls over.
SEAMS = [0x80, 0xC0, 0x800, 0x840, 0x1000, 0xD800, 0xE000, 0x10000, 0x11000, 0x40000, CODE_POINTS]
NEAR_SEAMS = [seam + step for seam in SEAMS for step in range(-3, 3) if seam + step < CODE_POINTS]


@pytest.mark.parametrize("ranges", [1, 10, 40, 200_000])
def test_spans_equal_the_twins_wherever_classes_change(ranges):
    letters = [chr(code) for code in NEAR_SEAMS if not 0xD800 <= code < 0xE000]
    for seed in range(8):
        rng = random.Random(seed)
        places = NEAR_SEAMS if ranges < len(NEAR_SEAMS) else range(CODE_POINTS)
        lengths = np.diff([0, *sorted(rng.sample(places, ranges)), CODE_POINTS])
        kinds = np.array(rng.choices([JOINS, SPACES, MARKS], k=len(lengths)), np.uint8)
        classes, text = np.repeat(kinds, lengths), "".join(rng.choices(letters, k=3000))
        tally = Tally()
        cuts = make_cuts(DROPS_SPACES, classes)
        tally.add_spans(block_of([text], cuts), cuts)
        found = dict(zip(tally.counted().strings(), tally.counted().counts, strict=True))
        assert found == Counter(naive.spans(text, classes))


@pytest.mark.parametrize("style", [KEEPS_SPACES, PUNCTUATION_LEADS])
@pytest.mark.parametrize("is_guarded", [False, True])
def test_spans_that_keep_their_spaces_equal_the_twins(style, is_guarded):
    letters = "abcdé。東😀\U00020000"
    for seed in range(8):
        rng, classes = random.Random(seed), np.zeros(CODE_POINTS, np.uint8)
        classes[[*map(ord, letters)]] = rng.choices(range(4), k=len(letters))
        classes[ord(" ")] = rng.choice([JOINS, SOLID])
        text = "".join(rng.choices(letters + "    ", k=9000))
        before, after = np.zeros((2, 0x20001), np.uint16)
        before[ord("a")] = after[ord("é")] = 1
        before[ord("東")] = after[ord("b")] = 2
        guards = Guards(before, after, np.zeros(0x20001, bool)) if is_guarded else None
        cuts, tally = make_cuts(style, classes, guards), Tally()
        tally.add_spans(block_of([text], cuts), cuts)
        found = dict(zip(tally.counted().strings(), tally.counted().counts, strict=True))
        guarded = ["aé", "東b"] * is_guarded
        assert found == Counter(spans_with_spaces(text, classes, style, guarded))
