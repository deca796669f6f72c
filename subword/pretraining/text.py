"""A dataset's rows as running text, with a line end between them if the tokenizer needs one.

Rows are stored without their line ends. BERT's tokens lose nothing by that, but a byte-level
tokenizer's rows `on the` and `mat` would run together as `themat`. So one token is put after each
row as it is read, and a *position* counts those too: row r starts at `row_offsets[r] + r`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.pretraining.store import TokenStore
from subword.tokenizer import Tokenizer

_DOCUMENTS_AT_ONCE = 1 << 17


def line_end_of(tokenizer: Tokenizer) -> int | None:
    """The id to put between rows: a line end's or a space's. None if rows part by themselves."""
    blueprint = tokenizer.blueprint
    tokens = blueprint.vocabulary.tokens
    word, *separators = tokenizer.encode_batch(["a", "\n", " "], add_special_tokens=False).tolist()
    if word and blueprint.spelling.starts_with_space(tokens[word[0]]):
        return None
    for ids in separators:
        if len(ids) == 1 and tokens[ids[0]] != blueprint.model.unk_token:
            return ids[0]
    return None


class RunningText(NamedTuple):
    store: TokenStore
    line_end: int | None

    @property
    def gap(self) -> int:
        """The number of tokens between two rows."""
        return int(self.line_end is not None)

    def within_documents(self) -> "RunningText":
        """For examples that never read on from one document into the next.

        Where each document is one row, as a record is, no line end need then be looked for.
        """
        if len(self.store.row_offsets) == len(self.store.document_offsets):
            return self._replace(line_end=None)
        return self

    def extents(self, edges: Array) -> tuple[Array, Array]:
        """The start and length of the text between each two of the row numbers `edges`.

        Empty rows at either end are left out, and so are stretches that have only those.
        """
        rows = np.asarray(self.store.row_offsets)
        if (np.diff(edges) < 0).any() or edges[0] < 0 or edges[-1] >= len(rows):
            raise self.store.damaged()
        offsets = rows[edges]
        if (np.diff(offsets) < 0).any() or offsets[0] < 0 or offsets[-1] > rows[-1]:
            raise self.store.damaged()
        has_tokens = np.diff(offsets) > 0
        starts = offsets[:-1][has_tokens]
        stops = offsets[1:][has_tokens]
        if self.gap:
            starts = starts + rows.searchsorted(starts, "right") - 1
            stops = stops + rows.searchsorted(stops) - 1
            if (stops <= starts).any():
                raise self.store.damaged()
        return starts, stops - starts

    def documents(self) -> Iterator[tuple[Array, Array]]:
        """The starts and lengths of the documents that have tokens, some at a time."""
        edges = np.asarray(self.store.document_offsets)
        for first in range(0, len(edges) - 1, _DOCUMENTS_AT_ONCE):
            yield self.extents(edges[first : first + _DOCUMENTS_AT_ONCE + 1])

    def gather(self, starts: Array, lengths: Array) -> tuple[Array, Array]:
        """Ranges of the text, one after another as int32, and where each starts among them."""
        if self.line_end is None:
            return self.store.gather(starts, lengths)
        offsets = np.asarray(self.store.row_offsets).view()
        offsets.flags.writeable = False  # as mapped ones, to share their kernels
        firsts, lasts = np.empty((2, len(starts)), np.int64)
        _find_rows(offsets, starts, lengths, firsts, lasts)
        ids, _ = self.store.gather(starts - firsts, lengths - (lasts - firsts))
        places = offsets_of(lengths)
        out = np.empty(places[-1], np.int32)
        if not _add_line_ends(ids, offsets, starts, firsts, lasts, places, self.line_end, out):
            raise self.store.damaged()
        return out, places[:-1]


@helper
def _row_at(offsets: Array, position: int, near: int) -> int:
    """The last row that starts at or before `position`, sought in growing steps from `near`."""
    low, high, step = near, near + 1, 1
    while low > 0 and offsets[index(low)] + low > position:
        low, high, step = max(low - step, 0), low, 2 * step
    while high < len(offsets) and offsets[index(high)] + high <= position:
        low, high, step = high, min(high + step, len(offsets)), 2 * step
    while high - low > 1:
        middle = index((low + high) >> 1)
        if offsets[middle] + middle <= position:
            low = middle
        else:
            high = middle
    return low


@kernel
def _find_rows(offsets: Array, starts: Array, lengths: Array, firsts: Array, lasts: Array) -> None:
    """Find the rows in which each range starts and stops."""
    row = index(0)
    for number in range(len(starts)):
        row = firsts[number] = _row_at(offsets, starts[number], row)
        row = lasts[number] = _row_at(offsets, starts[number] + lengths[number], row)


@kernel
def _add_line_ends(
    ids: Array,
    offsets: Array,
    starts: Array,
    firsts: Array,
    lasts: Array,
    places: Array,
    line_end: int,
    out: Array,
) -> bool:
    """Copy the ranges' ids with a line end after each row. False if the offsets are damaged."""
    source = 0
    for number in range(len(starts)):
        place, limit = places[number], places[number + 1]
        for row in range(firsts[number], lasts[number] + 1):
            stop = limit
            if row < lasts[number]:
                stop = places[number] + offsets[row + 1] + row - starts[number]
                if not place <= stop < limit:
                    return False
                out[stop] = line_end
            if source + stop - place > len(ids):
                return False
            for offset in range(stop - place):
                out[index(place + offset)] = ids[index(source + offset)]
            source += stop - place
            place = stop + 1
    return True
