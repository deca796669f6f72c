"""The spaces at the ends of tokens, which some post-processors leave out of the offsets."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subword.encoding.engine.encoder import Aligned
from subword.native.arrays import Array
from subword.pipeline.spelling import BYTES

# Unicode's whitespace, which is Python's without the four separators U+001C to U+001F.
_WHITESPACE = "".join(
    c for c in map(chr, range(0x3001)) if c.isspace() and c not in "\x1c\x1d\x1e\x1f"
)


@dataclass(frozen=True, eq=False)
class TokenSpaces:
    tokens: list[str]
    swallowing_ids: list[int]  # of the added tokens that take the whitespace beside them

    @functools.cached_property
    def _by_id(self) -> Array:
        spaces = _WHITESPACE + BYTES.space
        return np.array(
            [
                (len(token) - len(token.lstrip(spaces)), len(token) - len(token.rstrip(spaces)))
                for token in self.tokens
            ],
            np.int32,
        )

    def of(self, aligned: Aligned, texts: Sequence[str]) -> tuple[Array, Array]:
        """How many spaces each token of the texts starts with, and ends with."""
        leading, trailing = self._by_id[aligned.rows.ids].T
        # An added token may have swallowed spaces, which only the text shows.
        for token in np.flatnonzero(np.isin(aligned.rows.ids, self.swallowing_ids)):
            start, stop = aligned.offsets[token]
            text = texts[int(aligned.rows.row_offsets.searchsorted(token, "right")) - 1]
            leading[token] = stop - start - len(text[start:stop].lstrip(_WHITESPACE))
            trailing[token] = stop - start - len(text[start:stop].rstrip(_WHITESPACE))
        return leading, trailing
