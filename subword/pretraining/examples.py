"""What every kind of example is made from and must do, and the simplest kind: lines."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.calls.template import Template, read_template
from subword.encoding.framing import lay_out_batch, single_windows
from subword.native.arrays import Array, offsets_of
from subword.native.jit import kernel
from subword.pretraining.npy import Spool
from subword.pretraining.options import ExampleOptions
from subword.pretraining.store import TokenStore
from subword.pretraining.text import RunningText
from subword.stored.pickles import Values, field_values
from subword.tokenizer import Tokenizer

_ROWS_AT_ONCE = 1 << 20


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
        values["store"] = TokenStore.from_plain_values(values["store"])
        values["options"] = ExampleOptions(**values["options"])
        if values["marks"] is not None:
            values["marks"] = Marks(*values["marks"])
        return cls(**values)


class Examples:
    """A kind of example. Making one plans them all, so that any can then be had by its number.

    The plan must follow from the recipe alone, for each worker makes it again.
    """

    sequences = 1  # in the tokenizer's template: one, or a pair
    joins_rows = True  # if so, the recipe has the tokenizer's line end

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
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


class LineExamples(Examples):
    """Each row that has a token. A long one goes on in further examples, or is cut to the room.

    Only the *odd* rows are listed, which make no example or several: each with its number, its
    first example, and the example after its last. The rows between them make one each.
    """

    joins_rows = False

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        room, truncate = self.room, recipe.options.truncate
        self._offsets = np.asarray(recipe.store.row_offsets)
        self._size = self.long_rows = self.tokens_beyond = 0
        with Spool() as firsts, Spool(2) as rows_and_stops:
            firsts.append([0])  # as if an empty row came before all
            rows_and_stops.append([[-1, 0]])
            for first in range(0, len(self._offsets), _ROWS_AT_ONCE):
                offsets = self._offsets[first : first + _ROWS_AT_ONCE + 1]
                if (offsets[1:] < offsets[:-1]).any():
                    raise recipe.store.damaged()
                lengths = np.diff(offsets)
                counts = np.minimum(lengths, 1) if truncate else -(-lengths // room)
                edges = offsets_of(counts) + self._size
                odd = np.flatnonzero(counts != 1)
                firsts.append(edges[odd])
                rows_and_stops.append(np.stack((first + odd, edges[odd + 1]), axis=1))
                self._size = int(edges[-1])
                self.long_rows += int(np.count_nonzero(lengths > room))
                self.tokens_beyond += int(np.maximum(lengths - room, 0).sum())
            self._firsts = firsts.mapped()
            self._rows_and_stops = rows_and_stops.mapped()

    def __len__(self) -> int:
        return self._size

    def batch(self, numbers: Array) -> dict[str, Array]:
        store = self.recipe.store
        rows, parts = np.empty((2, len(numbers)), np.int64)
        _find_parts(self._firsts, self._rows_and_stops, numbers, rows, parts)
        starts = self._offsets[rows] + parts * self.room
        lengths = self._offsets[rows + 1] - starts
        if self.recipe.options.truncate:
            starts, lengths = store.cut(starts, lengths, self.room)
        else:
            lengths = np.minimum(lengths, self.room)
        ids, places = store.gather(starts, lengths)
        return self.recipe.lay_out(ids, single_windows(places, lengths))


@kernel
def _find_parts(
    firsts: Array, rows_and_stops: Array, numbers: Array, rows: Array, parts: Array
) -> None:
    """Find the row of each example, and which of that row's examples it is.

    The searches for the last odd row take their steps together, so that many reads are under way.
    """
    for place in range(len(numbers)):
        rows[place] = 0
    left = len(firsts)
    while left > 1:
        half = left >> 1
        for place in range(len(numbers)):
            rows[place] += half * (firsts[rows[place] + half] <= numbers[place])
        left -= half
    for place in range(len(numbers)):
        odd, number = rows[place], numbers[place]
        stop = rows_and_stops[odd, 1]
        rows[place] = rows_and_stops[odd, 0] + max(number - stop + 1, 0)
        parts[place] = number - firsts[odd] if number < stop else 0
