import random
from collections import Counter

import numpy as np
import pytest

from subword.pipeline.blocks import block_of
from subword.pipeline.scanner import DROPS_SPACES, JOINS, MARKS, SPACES, make_cuts
from subword.pipeline.unicode import CODE_POINTS
from subword.training.tally import Tally
from tests.naive import text as naive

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
