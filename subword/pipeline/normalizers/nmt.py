"""SentencePiece's cleaning for machine translation."""

import numpy as np

from subword.native.arrays import Array
from subword.pipeline.chars import SPACE
from subword.pipeline.seam import Seam
from subword.pipeline.step import Normalizer

_DELETED = [*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F]
_SPACES = [*b"\t\n\f\r", 0x1680, *range(0x200B, 0x2010), 0x2028, 0x2029, 0x2581, 0xFEFF, 0xFFFD]


class Nmt(Normalizer):
    """Deletes control characters, and makes spaces of line ends and zero-width characters."""

    def apply(self, chars: Array) -> Array:
        chars = chars[~np.isin(chars["code"], _DELETED)]
        chars["code"][np.isin(chars["code"], _SPACES)] = SPACE
        return chars

    def limit_cuts(self, seam: Seam) -> None:
        seam.follow(self.apply)
