"""A dataset read as *running text*, and the tokens that part its rows and its documents.

Rows are stored without their line ends. BERT's tokens lose nothing by that, but a byte-level
tokenizer's rows `on the` and `mat` would run together as `themat`. So one token is put after each
row as it is read, and a *position* counts those too: row r starts at `row_offsets[r] + r`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subword.encoding.framing import NO_FRAME, Frame
from subword.errors import InputError
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import copy_window, index
from subword.native.jit import helper, kernel
from subword.native.random import below, random_key
from subword.pretraining.store import Strand, TokenStore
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


class Marks(NamedTuple):
    """In a stream of documents: the ids before each, and the one or none after it."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    after_last: bool = True

    @property
    def frame(self) -> Frame:
        return np.array(self.before, np.int32), np.array(self.after, np.int32)


def document_marks(tokenizer: Tokenizer) -> Marks:
    """The template's start, and an end token. With no end token, any start token will do."""
    opening, closing = _frame_of(tokenizer)
    end = _first_of(tokenizer.eos_token_id, tokenizer.sep_token_id, *closing)
    if not opening and not end:
        opening = _first_of(tokenizer.bos_token_id, tokenizer.cls_token_id)
    return Marks(opening, end)


def separator_marks(tokenizer: Tokenizer, documents: int) -> Marks:
    """For masked text. The last document is ended by its example's frame, if there is one."""
    _, closing = _frame_of(tokenizer)
    end = _first_of(tokenizer.sep_token_id, tokenizer.eos_token_id, *closing)
    between = end or document_marks(tokenizer).before[:1]
    if not between and documents > 1:
        raise InputError(
            "Packed text needs a token to put between documents, and this tokenizer has none. "
            'Set tokenizer.sep_token, use examples="documents" (--examples documents), or let '
            "the documents run together with separator=False (--no-separator)."
        )
    return Marks(after=between, after_last=bool(end) and not closing)


def _first_of(*ids: int | None) -> tuple[int, ...]:
    """The first id that is not None, if there is one."""
    return tuple(id_ for id_ in ids if id_ is not None)[:1]


def _frame_of(tokenizer: Tokenizer) -> tuple[tuple[int, ...], tuple[int, ...]]:
    before, after = tokenizer.blueprint.template.frame or NO_FRAME
    return tuple(before.tolist()), tuple(after.tolist())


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

    def extents(self, first_rows: Array, stop_rows: Array) -> tuple[Array, Array]:
        """The start and length of the text in each of some ranges of rows.

        Empty rows at either end are left out, and so are ranges that have only those.
        """
        rows = np.asarray(self.store.row_offsets)
        if (stop_rows < first_rows).any() or first_rows.min() < 0 or stop_rows.max() >= len(rows):
            raise self.store.damaged()
        starts, stops = rows[first_rows], rows[stop_rows]
        if (stops < starts).any() or starts.min() < 0 or stops.max() > rows[-1]:
            raise self.store.damaged()
        has_tokens = stops > starts
        if not has_tokens.all():
            starts, stops = starts[has_tokens], stops[has_tokens]
        if self.gap:
            starts = starts + rows.searchsorted(starts, "right") - 1
            stops = stops + rows.searchsorted(stops) - 1
            if (stops <= starts).any():
                raise self.store.damaged()
        return starts, stops - starts

    def documents(self, strand: Strand, key: int | None = None) -> Iterator[tuple[Array, Array]]:
        """The starts and lengths of a strand's documents that have tokens, a lot at a time.

        With a key, each lot is shuffled.
        """
        edges = np.asarray(self.store.document_offsets)
        for first in strand.documents[::_DOCUMENTS_AT_ONCE]:
            stop = min(first + _DOCUMENTS_AT_ONCE, strand.documents.stop)
            starts, lengths = self.extents(edges[first:stop], edges[first + 1 : stop + 1])
            if key is not None:
                order = permutation(len(starts), random_key(key, first))
                starts, lengths = starts[order], lengths[order]
            yield starts, lengths

    def gather(self, starts: Array, lengths: Array) -> tuple[Array, Array]:
        """Ranges of the text, one after another as int32, and where each starts among them."""
        if self.line_end is None:
            return self.store.gather(starts, lengths)
        places = offsets_of(lengths)
        out = np.empty(places[-1], np.int32)
        self.copy(starts, lengths, places[:-1], out)
        return out, places[:-1]

    def copy(self, starts: Array, lengths: Array, places: Array, out: Array) -> None:
        """Write ranges of the text at `places` of `out`."""
        if self.line_end is None:
            self.store.copy(starts, lengths, places, out)
            return
        offsets = np.asarray(self.store.row_offsets).view()
        offsets.flags.writeable = False  # as mapped ones, to share their kernels
        firsts, lasts = np.empty((2, len(starts)), np.int64)
        _find_rows(offsets, starts, lengths, firsts, lasts)
        ids, _ = self.store.gather(starts - firsts, lengths - (lasts - firsts), out.dtype)
        line_end = self.line_end
        if not _add_line_ends(ids, offsets, starts, lengths, firsts, lasts, places, line_end, out):
            raise self.store.damaged()


def permutation(size: int, key: int) -> Array:
    """A whole shuffle of range(size), which is much quicker than `shuffled` at every position."""
    numbers = np.arange(size)
    _shuffle(numbers, key)
    return numbers


@kernel
def _shuffle(numbers: Array, key: int) -> None:
    """By Fisher and Yates."""
    for place in range(1, len(numbers)):
        other = index(below(key, place, place + 1))
        numbers[place], numbers[other] = numbers[other], numbers[place]


@helper
def _row_at(offsets: Array, position: int, low: int) -> int:
    """The last row that starts at or before `position`, sought in growing steps from row `low`."""
    high, step = low + 1, 1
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
    """Find the rows in which each range starts and stops.

    The searches for the first rows take their steps together, so that many reads are under way.
    """
    for number in range(len(starts)):
        firsts[number] = 0
    left = len(offsets)
    while left > 1:
        half = left >> 1
        for number in range(len(starts)):
            row = index(firsts[number] + half)
            firsts[number] += half * (offsets[row] + row <= starts[number])
        left -= half
    for number in range(len(starts)):
        lasts[number] = _row_at(offsets, starts[number] + lengths[number], firsts[number])


@kernel
def _add_line_ends(
    ids: Array,
    offsets: Array,
    starts: Array,
    lengths: Array,
    firsts: Array,
    lasts: Array,
    places: Array,
    line_end: int,
    out: Array,
) -> bool:
    """Copy the ranges' ids with a line end after each row. False if the offsets are damaged.

    Where there is room, it copies 64 bytes at a time, and what comes next overwrites the excess.
    """
    window = 64 // out.itemsize
    source = 0
    for number in range(len(starts)):
        place, limit = places[number], places[number] + lengths[number]
        for row in range(firsts[number], lasts[number] + 1):
            stop = limit
            if row < lasts[number]:
                stop = places[number] + offsets[row + 1] + row - starts[number]
                if not place <= stop < limit:
                    return False
            if source + stop - place > len(ids):
                return False
            if stop + window <= limit and source + stop - place + window <= len(ids):
                for offset in range(0, stop - place, window):
                    copy_window(ids, source + offset, out, place + offset)
            else:
                for offset in range(stop - place):
                    out[index(place + offset)] = ids[index(source + offset)]
            if stop < limit:
                out[stop] = line_end
            source += stop - place
            place = stop + 1
    return True
