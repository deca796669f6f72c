"""Cutting long words into stretches, written as a Split so that any reader of the file does so.

WordPiece needs it. Its longest match costs tokenizers the cube of a word's length, which is why
that library takes a long word as unknown.
"""

import re
from typing import NamedTuple

import numpy as np

from subword.native.arrays import ranges
from subword.pipeline.patterns import Pattern
from subword.pipeline.seam import Seam
from subword.pipeline.words import Words

LONGEST_STRETCH = 100_000  # the most repeats that tokenizers' regex engine takes
_SOURCE = re.compile(r"\[\\s\\S\]\{1,([1-9][0-9]{0,5})\}")


class Stretches(NamedTuple):
    length: int

    @classmethod
    def of(cls, pattern: Pattern) -> "Stretches | None":
        """What `pattern` stands for, if it is the `source` of one."""
        match = _SOURCE.fullmatch(pattern.source)
        return cls(int(match[1])) if match and pattern.kind == "Regex" else None

    @property
    def source(self) -> str:
        return rf"[\s\S]{{1,{self.length}}}"

    def apply(self, words: Words) -> Words:
        lengths = words.ranges["stop"] - words.ranges["start"]
        if lengths.max(initial=0) <= self.length:
            return words
        is_added = words.ranges["added"] >= 0
        counts = np.where(is_added, 1, -(-lengths.astype(np.int64) // self.length))
        parts = np.repeat(words.ranges, counts)
        parts["start"] += self.length * ranges(np.zeros_like(counts), counts)
        stops = np.minimum(parts["stop"], parts["start"] + self.length)
        parts["stop"] = np.where(parts["added"] >= 0, parts["stop"], stops)
        return Words(words.chars, parts)

    def limit_cuts(self, seam: Seam) -> None:
        """Stretches count from the start of a word, so a cut must be at one."""
        seam.forbid_all()
