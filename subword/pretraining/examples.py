"""What every kind of example is made from and must do, and the simplest kind: lines.

The other kinds read a dataset as *running text*. Rows are stored without their line ends. BERT's
tokens lose nothing by that, but a byte-level tokenizer's rows `on the` and `mat` would run together
as `themat`. So one token is put after each row as it is read, and a *position* counts those too:
row r starts at `row_offsets[r] + r`.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.calls.template import read_template
from subword.encoding.framing import Template, lay_out_batch, single_windows
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import copy_window, index
from subword.native.jit import helper, kernel
from subword.native.random import below, random_key
from subword.native.search import find_last_up_to
from subword.pretraining.interleaving import Lane
from subword.pretraining.npy import Spool
from subword.pretraining.options import ExampleOptions
from subword.pretraining.store import Strand, TokenStore
from subword.pretraining.views import store_from_plain_values
from subword.stored.pickles import Values, field_values
from subword.tokenizer import Tokenizer

_DOCUMENTS_AT_ONCE = 1 << 17
_ROWS_AT_ONCE = 1 << 17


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


# Kinds of example


class Marks(NamedTuple):
    """In a stream of documents: the ids before each, and the one or none after it."""

    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    after_last: bool = True


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that examples are made from. It is sent to each worker, so it holds no tokenizer."""

    store: TokenStore
    options: ExampleOptions
    seed: int
    line_end: int | None
    pad_id: int
    marks: Marks | None
    pad_left: bool = False
    post_processor: dict[str, Any] | None = None  # as in tokenizer.json
    has_type_ids: bool = False
    drawn_pairs: Array | None = None  # to be taken in place of drawing any

    @property
    def text(self) -> RunningText:
        return RunningText(self.store, self.line_end)

    @functools.cached_property
    def template(self) -> Template:
        return read_template(self.post_processor, self.store.tokenizer["size"])

    def lay_out(self, ids: Array, windows: Array) -> dict[str, Array]:
        """A batch with an example for each window, as a call of the tokenizer would give it."""
        width = self.options.max_length
        batch = lay_out_batch(ids, windows, self.template, width, self.pad_id, self.pad_left)
        if not self.has_type_ids:
            del batch["token_type_ids"]
        return batch

    def plain_values(self) -> Values:
        values = field_values(self)
        values["store"] = self.store.plain_values()
        values["options"] = field_values(self.options)
        if self.marks is not None:
            values["marks"] = tuple(self.marks)
        return values

    @classmethod
    def from_plain_values(cls, values: Values) -> "Recipe":
        values = dict(values)
        values["store"] = store_from_plain_values(values["store"])
        values["options"] = ExampleOptions(**values["options"])
        if values["marks"] is not None:
            values["marks"] = Marks(*values["marks"])
        return cls(**values)


class Examples:
    """A kind of example. Making one plans them all, so that any can then be had by its number.

    The plan must follow from the recipe and the key alone, for each worker makes it again. It lists
    one strand's examples after another's, and `edges` says where those start. A kind that packs
    documents takes them in the order that a key gives, and has the same edges with any key.
    """

    sequences = 1  # in the tokenizer's template: one, or a pair
    joins_rows = True  # if so, the recipe has the tokenizer's line end
    packs_documents = False
    keeps_all = True  # whether the examples have each token once
    follows_text = True  # whether the plan goes through the text from its start to its end

    def __init__(self, recipe: Recipe, key: int | None = None) -> None:
        self.recipe = recipe
        self.edges = [0]
        specials = recipe.template.special_count(pair=self.sequences == 2)
        self.room = recipe.options.max_length - specials  # for the text
        self.copies = recipe.options.dupe_factor or 1  # of each example, in an epoch

    @staticmethod
    def marks_for(store: TokenStore, tokenizer: Tokenizer, options: ExampleOptions) -> Marks | None:
        """For a kind that strings documents together: what parts them."""
        return None

    def __len__(self) -> int:
        raise NotImplementedError

    def batch(self, numbers: Array) -> dict[str, Array]:
        """These examples, framed and padded, and not yet masked."""
        raise NotImplementedError

    def sizes(self, numbers: Array) -> Array:
        """How many tokens of the text these examples hold."""
        raise NotImplementedError

    def lanes(self) -> list[Lane]:
        """What each strand gives to an epoch.

        If examples lose or add tokens, some are read again, to restore the strands' shares.
        """
        store = self.recipe.store
        lanes = []
        yields = []  # the examples' tokens, for each token of the strand
        for strand, edges in zip(store.strands, pairwise(self.edges), strict=True):
            items = range(*edges)
            if not items:
                continue
            passes = strand.repeats * self.copies if self.follows_text else 1
            lanes.append(Lane(items, len(items) * self.copies, strand.section, passes))
            rows = store.rows_of(strand)
            tokens = store.row_offsets[rows.stop] - store.row_offsets[rows.start]
            yields.append(1 if self.keeps_all else lanes[-1].tokens(self.sizes) / tokens)
        return [
            lane._replace(reads=round(lane.reads * max(yields) / own))
            for lane, own in zip(lanes, yields, strict=True)
        ]


class LineExamples(Examples):
    """Each row that has a token. A long one goes on in further examples, or is cut to the room.

    Only the *odd* rows are listed, which make no example or several: each with its number, its
    first example, and the example after its last. The rows between them make one each.
    """

    joins_rows = False

    def __init__(self, recipe: Recipe, key: int | None = None) -> None:
        super().__init__(recipe)
        store = recipe.store
        self.keeps_all = not recipe.options.truncate
        self._offsets = np.asarray(store.row_offsets)
        self._size = self.long_rows = self.tokens_beyond = 0
        with Spool() as firsts, Spool(2) as rows_and_stops:
            firsts.append([0])  # as if an empty row came before all
            rows_and_stops.append([[-1, 0]])
            for rows in map(store.rows_of, store.strands):
                for first in rows[::_ROWS_AT_ONCE]:
                    counts = self._count(first, min(first + _ROWS_AT_ONCE, rows.stop))
                    edges = offsets_of(counts) + self._size
                    odd = np.flatnonzero(counts != 1)
                    firsts.append(edges[odd])
                    rows_and_stops.append(np.stack((first + odd, edges[odd + 1]), axis=1))
                    self._size = int(edges[-1])
                self.edges.append(self._size)
            self._firsts = firsts.mapped()
            self._rows_and_stops = rows_and_stops.mapped()

    def _count(self, first: int, stop: int) -> Array:
        """The number of examples that each of these rows makes. The long ones are noted."""
        offsets = self._offsets[first : stop + 1]
        if (offsets[1:] < offsets[:-1]).any():
            raise self.recipe.store.damaged()
        lengths = np.diff(offsets)
        self.long_rows += int(np.count_nonzero(lengths > self.room))
        self.tokens_beyond += int(np.maximum(lengths - self.room, 0).sum())
        return -(-lengths // self.room) if self.keeps_all else np.minimum(lengths, 1)

    def __len__(self) -> int:
        return self._size

    def _extents(self, numbers: Array) -> tuple[Array, Array]:
        rows, parts = np.empty((2, len(numbers)), np.int64)
        _find_parts(self._firsts, self._rows_and_stops, numbers, rows, parts)
        starts = self._offsets[rows] + parts * self.room
        lengths = self._offsets[rows + 1] - starts
        if self.keeps_all:
            return starts, np.minimum(lengths, self.room)
        return self.recipe.store.cut(starts, lengths, self.room)

    def sizes(self, numbers: Array) -> Array:
        _, lengths = self._extents(numbers)
        return lengths

    def batch(self, numbers: Array) -> dict[str, Array]:
        starts, lengths = self._extents(numbers)
        ids, places = self.recipe.store.gather(starts, lengths)
        return self.recipe.lay_out(ids, single_windows(places, lengths))


@kernel
def _find_parts(
    firsts: Array, rows_and_stops: Array, numbers: Array, rows: Array, parts: Array
) -> None:
    """Find the row of each example, and which of that row's examples it is."""
    find_last_up_to(firsts, len(firsts), numbers, rows)
    for place in range(len(numbers)):
        odd, number = rows[place], numbers[place]
        stop = rows_and_stops[odd, 1]
        rows[place] = rows_and_stops[odd, 0] + max(number - stop + 1, 0)
        parts[place] = number - firsts[odd] if number < stop else 0
