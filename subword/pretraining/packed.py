"""Examples that hold several documents: as one stream, or each whole in a frame of its own.

The stream has tokens that mark the documents' ends, and is cut into full examples. Its plan has
each document's start and length in the text. For each example it has the first document, and how
many tokens of that, counting its marks, are *done*: held by earlier examples.

A *part* is a document, or a stretch of one that is longer than an example. Parts are packed by best
fit, one example at a time. An example's gap takes the part that fits it best: one that fills it, or
the longer of two that fill it together, or else the longest that fits. While every part that fits
is under half of the gap, none can finish the example, so they are taken in the corpus's order,
which keeps all lengths in supply.

With a width of 10 and the parts 3, 8, 4, 6, 2, 5, the examples are 8 + 2, then 6 + 4, then 5 + 3.

Every epoch must have the same number of examples. A stream has that with its documents in any
order, but best fit does not. So there, a new order lets parts of equal length change places.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from subword.encoding.framing import (
    NO_FRAME,
    Padding,
    Sequences,
    frame_parts,
    single_windows,
)
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.native.random import random_key
from subword.pretraining.examples import Examples, Recipe
from subword.pretraining.npy import Spool
from subword.pretraining.running import Marks, permutation
from subword.pretraining.store import Strand

_EXAMPLES_AT_ONCE = 1 << 17
_PARTS_AT_ONCE = 1 << 17  # packed together; only the last example of each lot is left unfilled


class PackedExamples(Examples):
    """The stream, a roomful to each example. Only the last may be shorter.

    With no marks, the text runs on from one document to the next as it does from line to line.
    """

    packs_documents = True

    def __init__(self, recipe: Recipe, key: int | None = None) -> None:
        super().__init__(recipe)
        store = recipe.store
        marks = recipe.marks
        strands: list[Iterable[tuple[Array, Array]]]
        if marks is None and key is None and not store.is_mixed:
            marks = Marks()
            self._text = recipe.text
            strands = [[self._text.extents(np.array([0]), np.array([len(store.row_offsets) - 1]))]]
        else:
            if marks is None:
                line_end = () if recipe.line_end is None else (recipe.line_end,)
                marks = Marks(after=line_end, after_last=False)
            self._text = recipe.text.within_documents()
            strands = [self._text.documents(strand, key) for strand in store.strands]
        self._frame = marks.frame
        self._marks_each = len(marks.before) + len(marks.after)
        self._plan(strands)
        self.num_marks = self._marks_each * len(self._extents)
        if self._size and not marks.after_last:
            self._size -= len(marks.after)
            self.num_marks -= len(marks.after)
        self.edges = [min(edge, len(self)) for edge in self.edges]

    def _plan(self, strands: list[Iterable[tuple[Array, Array]]]) -> None:
        """Each strand gives its documents' starts and lengths, some at a time."""
        self._size = 0  # of the stream
        with Spool(2) as extents, Spool(2) as examples:
            for documents in strands:
                for starts, lengths in documents:
                    edges = offsets_of(lengths + self._marks_each) + self._size
                    self._size = int(edges[-1])
                    while examples.rows < len(self):
                        stop = min(examples.rows + _EXAMPLES_AT_ONCE, len(self))
                        places = np.arange(examples.rows, stop) * self.room
                        firsts = edges.searchsorted(places, "right") - 1
                        done = places - edges[firsts]
                        examples.append(np.stack((extents.rows + firsts, done), axis=1))
                    extents.append(np.stack((starts, lengths), axis=1))
                self.edges.append(len(self))
            examples.append([[extents.rows, 0]])
            self._extents = extents.mapped()
            self._examples = examples.mapped()

    def __len__(self) -> int:
        return -(-self._size // self.room)

    def sizes(self, numbers: Array) -> Array:
        """A document's marks are all counted in the example where it ends."""
        ended = self._examples[numbers + 1, 0] - self._examples[numbers, 0]
        filled = np.minimum(self._size - numbers * self.room, self.room)
        return np.maximum(filled - ended * self._marks_each, 0)

    def batch(self, numbers: Array) -> dict[str, Array]:
        ids, padding = self._joined(numbers)
        return self.recipe.lay_out(ids.ravel(), single_windows(padding.starts, padding.lengths))

    def _joined(self, numbers: Array) -> tuple[Array, Padding]:
        """These examples' stretches of the stream, padded to the room."""
        counts, done = np.empty((2, len(numbers)), np.int64)
        _count(self._examples, numbers, counts, done)
        starts, lengths = np.empty((2, counts.sum()), np.int64)
        before, after = map(len, self._frame)
        room = self.room
        _cut(self._extents, self._examples, numbers, counts, before, after, room, starts, lengths)
        ids, _ = self._text.gather(starts, lengths)
        padding = Padding(np.minimum(self._size - numbers * room, room), room)
        parts = Sequences(ids, lengths, counts, skipped=done)
        return frame_parts(parts, self._frame, padding, self.recipe.pad_id), padding


class CausalExamples(PackedExamples):
    """The stream with no frame around an example."""

    def batch(self, numbers: Array) -> dict[str, Array]:
        ids, padding = self._joined(numbers)
        return {"input_ids": ids, "attention_mask": padding.attention_mask()}


@kernel
def _count(examples: Array, numbers: Array, counts: Array, done: Array) -> None:
    """Find how many documents each example has a part of, and what is done of the first."""
    for place in range(len(numbers)):
        example = numbers[place]
        counts[place] = examples[example + 1, 0] - examples[example, 0]
        counts[place] += examples[example + 1, 1] > 0  # the next one's first has begun in it
        done[place] = examples[example, 1]


@kernel
def _cut(
    extents: Array,
    examples: Array,
    numbers: Array,
    counts: Array,
    before: int,
    after: int,
    width: int,
    starts: Array,
    lengths: Array,
) -> None:
    """Write the range of text that each part holds, given the numbers of marks around it."""
    part = 0
    for place in range(len(numbers)):
        first = examples[numbers[place], 0]
        column = before - examples[numbers[place], 1]  # where the document's text starts
        for document in range(first, first + counts[place]):
            length = extents[document, 1]
            skipped = max(-column, 0)
            starts[part] = extents[document, 0] + skipped
            lengths[part] = max(min(length, width - column) - skipped, 0)
            column += length + after + before
            part += 1


# Whole documents


class DocumentExamples(Examples):
    """`position_ids` start again at each part, and are 0 in the padding.

    Each part is in the template's frame, or between the recipe's marks if it has any. Then the end
    token is cut off a part that fills an example, as all but a document's last do. It never gets a
    part of its own, which would teach a model to end a document at its start.
    """

    packs_documents = True
    follows_text = False

    def __init__(self, recipe: Recipe, key: int | None = None) -> None:
        super().__init__(recipe)
        self._text = recipe.text.within_documents()
        self._frame = recipe.template.frame or NO_FRAME
        if recipe.marks is not None:
            self._frame = recipe.marks.frame
        marks = sum(map(len, self._frame))
        width = recipe.options.max_length
        # A part has its start and length. An example has its first part, their count, its size,
        # and how much of that is text.
        with Spool(2) as parts, Spool(4) as examples:
            for strand in recipe.store.strands:
                for starts, lengths in self._parts_of(strand):
                    sizes = np.minimum(lengths + marks, width)
                    order, ends = pack(sizes, width)
                    firsts = np.append(0, ends[:-1])
                    totals = np.add.reduceat(sizes[order], firsts)
                    if key is not None:
                        order = _among_equals(sizes, random_key(key, parts.rows))[order]
                    texts = np.add.reduceat(lengths[order], firsts)
                    columns = parts.rows + firsts, ends - firsts, totals, texts
                    examples.append(np.stack(columns, axis=1))
                    parts.append(np.stack((starts[order], lengths[order]), axis=1))
                self.edges.append(examples.rows)
            self._parts = parts.mapped()
            self._examples = examples.mapped()

    def _parts_of(self, strand: Strand) -> Iterator[tuple[Array, Array]]:
        """The documents' starts and lengths, some at a time. A long one is cut into several."""
        marks = self.recipe.marks or Marks()
        room = self.room - len(marks.before)
        for starts, lengths in self._text.documents(strand):
            firsts = offsets_of(-(-lengths // room))
            for first in range(0, firsts[-1], _PARTS_AT_ONCE):
                numbers = np.arange(first, min(first + _PARTS_AT_ONCE, firsts[-1]))
                documents = firsts.searchsorted(numbers, "right") - 1
                done = (numbers - firsts[documents]) * room
                yield starts[documents] + done, np.minimum(lengths[documents] - done, room)

    def __len__(self) -> int:
        return len(self._examples)

    def sizes(self, numbers: Array) -> Array:
        return self._examples[numbers, 3]

    def batch(self, numbers: Array) -> dict[str, Array]:
        recipe = self.recipe
        firsts, counts, sizes, _ = self._examples.take(numbers, axis=0).T.copy()
        starts, lengths = np.empty((2, counts.sum()), np.int64)
        _list_parts(self._parts, firsts, counts, starts, lengths)
        ids, _ = self._text.gather(starts, lengths)
        parts = Sequences(ids, lengths, counts, skipped=np.zeros(len(numbers), np.int64))

        padding = Padding(sizes, recipe.options.max_length, recipe.pad_left)
        positions = padding.blank(0)
        batch = {
            "input_ids": frame_parts(parts, self._frame, padding, recipe.pad_id, positions),
            "attention_mask": padding.attention_mask(),
            "position_ids": padding.shaped(positions),
        }
        if recipe.has_type_ids:
            batch["token_type_ids"] = np.zeros(batch["input_ids"].shape, np.int32)
        return batch


@kernel
def _list_parts(parts: Array, firsts: Array, counts: Array, starts: Array, lengths: Array) -> None:
    """Write the start and length of each part of some examples."""
    place = 0
    for example in range(len(firsts)):
        for part in range(firsts[example], firsts[example] + counts[example]):
            starts[place], lengths[place] = parts[part, 0], parts[part, 1]
            place += 1


def _among_equals(sizes: Array, key: int) -> Array:
    """A shuffle of the parts' numbers, in which each place gets a part of the size that it had."""
    sizes = sizes.astype(np.min_scalar_type(sizes.max()))  # which is sorted by radix
    mixed = permutation(len(sizes), key)
    out = np.empty_like(mixed)
    out[sizes.argsort(kind="stable")] = mixed[sizes[mixed].argsort(kind="stable")]
    return out


def pack(sizes: Array, width: int) -> tuple[Array, Array]:
    """The parts' numbers, example after example, and where each example ends among them.

    Sizes are from 1 to `width`.
    """
    counts = np.bincount(sizes, minlength=width + 1)
    by_size = np.argsort(sizes.astype(np.min_scalar_type(width)), kind="stable")
    shorter = np.maximum.accumulate(np.arange(width + 1) * (counts > 0))
    order, ends = np.empty((2, len(sizes)), np.int64)
    examples = _pack(sizes.copy(), by_size, offsets_of(counts), counts, shorter, order, ends)
    return order, ends[:examples]


@helper
def _longest(shorter: Array, limit: int) -> int:
    """The longest size up to `limit` that is left, or 0. The links are shortened on the way."""
    size = limit
    while shorter[index(size)] != size:
        shorter[size] = shorter[index(shorter[size])]
        size = shorter[size]
    return size


@helper
def _best_fit(counts: Array, shorter: Array, gap: int, longest: int) -> int:
    size = longest
    while 2 * size >= gap:
        if size == gap or counts[index(gap - size)] > (2 * size == gap):
            return size
        size = _longest(shorter, size - 1)
    return longest


@kernel
def _pack(
    sizes: Array,
    by_size: Array,
    heads: Array,
    counts: Array,
    shorter: Array,
    order: Array,
    ends: Array,
) -> int:
    """Fill examples until no part is left, and return their number.

    Of each size, `counts[size]` parts are left, from `by_size[heads[size]]` on. `shorter[size]`
    is that size if there are any, and otherwise a smaller one. A part that is taken gets size 0.
    """
    placed = examples = oldest = 0
    while placed < len(sizes):
        gap = len(counts) - 1
        size = _longest(shorter, gap)
        while size > 0:
            while sizes[index(oldest)] == 0:
                oldest += 1
            if 2 * size < gap and sizes[oldest] <= gap:
                size = sizes[oldest]
            else:
                size = _best_fit(counts, shorter, gap, size)
            part = order[placed] = by_size[heads[size]]
            heads[size] += 1
            counts[size] -= 1
            sizes[part] = 0
            if counts[size] == 0:
                shorter[size] = size - 1
            placed += 1
            gap -= size
            size = _longest(shorter, gap)
        ends[examples] = placed
        examples += 1
    return examples
