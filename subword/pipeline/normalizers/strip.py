"""Trimming whitespace."""

from dataclasses import dataclass

import numpy as np

from subword.native.arrays import Array
from subword.pipeline.seam import Seam
from subword.pipeline.step import Normalizer
from subword.pipeline.unicode import WHITESPACE, having, unicode_table


@dataclass(frozen=True)
class Strip(Normalizer):
    """From the ends of each stretch of text between added tokens."""

    strip_left: bool
    strip_right: bool

    def apply(self, chars: Array) -> Array:
        table = unicode_table()
        codes = chars["code"]
        is_space = (table.traits["flags"] & WHITESPACE != 0)[table.kinds[np.maximum(codes, 0)]]
        # For each space, the first character after its run. The last of all is a marker.
        others = np.flatnonzero(~is_space)
        after = np.cumsum(~is_space)[is_space]
        is_marker = codes[others] < 0
        goes = is_space.copy()
        goes[is_space] = (
            is_marker[after - 1] & self.strip_left | is_marker[after] & self.strip_right
        )
        return chars[~goes]

    def limit_cuts(self, seam: Seam) -> None:
        seam.forbid_after(having(WHITESPACE))
        seam.start_differs |= self.strip_left
        seam.forbid_fine_cuts()
