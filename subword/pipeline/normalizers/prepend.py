"""Putting something before the text, such as Llama 2's `▁`."""

from dataclasses import dataclass

import numpy as np

from subword.native.arrays import Array
from subword.pipeline.chars import spliced
from subword.pipeline.seam import Seam
from subword.pipeline.step import Normalizer
from subword.pipeline.words import segments


@dataclass(frozen=True)
class Prepend(Normalizer):
    """Before each stretch of text between added tokens, even one that starts with the same."""

    prepend: str

    @property
    def growth(self) -> int:
        return 1 + len(self.prepend)

    def apply(self, chars: Array) -> Array:
        starts = segments(chars).ordinary().ranges["start"].astype(np.int64)
        return spliced(chars, starts, starts, self.prepend, starts)

    def limit_cuts(self, seam: Seam) -> None:
        seam.forbid_after("")  # which still forbids a cut after text that may have been deleted
        seam.forbid_fine_cuts()
        seam.start_differs = True
