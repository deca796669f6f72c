"""What every kind of example is made from and must do, and the simplest kind: lines."""

import functools
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from subword.encoding.calls.template import read_template
from subword.encoding.framing import Template, lay_out_batch, single_windows
from subword.native.arrays import Array, offsets_of
from subword.native.jit import kernel
from subword.native.search import find_last_up_to
from subword.pretraining.folders import store_from_plain_values
from subword.pretraining.interleaving import Lane
from subword.pretraining.npy import Spool
from subword.pretraining.options import ExampleOptions
from subword.pretraining.running import Marks, RunningText
from subword.pretraining.store import TokenStore
from subword.stored.pickles import Values, field_values

_ROWS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that examples are made from. It is sent to each worker, so it holds no tokenizer."""

    store: TokenStore
    options: ExampleOptions
    seed: int
    line_end: int | None
    pad_id: int
    marks: Marks | None  # for a kind that strings documents together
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
    packs_documents = False  # if so, `shuffle` puts them in a new order in each epoch
    keeps_all = True  # whether the examples have each token once
    follows_text = True  # whether the plan goes through the text from its start to its end

    def __init__(self, recipe: Recipe, key: int | None = None) -> None:
        self.recipe = recipe
        self.edges = [0]
        specials = recipe.template.special_count(pair=self.sequences == 2)
        self.room = recipe.options.max_length - specials  # for the text
        self.copies = recipe.options.dupe_factor or 1  # of each example, in an epoch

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
