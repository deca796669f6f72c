"""Examples that hold several whole documents, each in a frame of special tokens.

A *part* is a document, or a stretch of one that is longer than an example. Parts are packed by best
fit, one example at a time. An example's gap takes the part that fits it best: one that fills it, or
the longer of two that fill it together, or else the longest that fits. While every part that fits
is under half of the gap, none can finish the example, so they are taken in the corpus's order,
which keeps all lengths in supply.

With a width of 10 and the parts 3, 8, 4, 6, 2, 5, the examples are 8 + 2, then 6 + 4, then 5 + 3.
"""

from collections.abc import Iterator

import numpy as np

from subword.encoding.framing import NO_FRAME, Padding, Parts, frame_parts
from subword.native.arrays import Array, offsets_of, ranges
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.pretraining.examples import Examples, Recipe
from subword.pretraining.npy import Spool
from subword.pretraining.text import RunningText

_PARTS_AT_ONCE = 1 << 17  # packed together; only the last example of each lot is left unfilled


class DocumentExamples(Examples):
    """`position_ids` start again at each part, and are 0 in the padding."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._text = recipe.text.within_documents()
        width = recipe.options.max_length
        with Spool(2) as parts, Spool(2) as edges:
            edges.append([[0, 0]])  # the parts and the tokens before each example
            tokens = 0
            for starts, lengths in _parts(self._text, self.room):
                sizes = lengths + (width - self.room)
                order, ends = pack(sizes, width)
                totals = tokens + sizes[order].cumsum()[ends - 1]
                tokens = totals[-1]
                edges.append(np.stack((parts.rows + ends, totals), axis=1))
                parts.append(np.stack((starts[order], lengths[order]), axis=1))
            self._parts = parts.mapped()
            self._edges = edges.mapped()

    def __len__(self) -> int:
        return len(self._edges) - 1

    def batch(self, numbers: Array) -> dict[str, Array]:
        recipe = self.recipe
        edges = self._edges.take(numbers, axis=0)
        counts, sizes = (self._edges.take(numbers + 1, axis=0) - edges).T.copy()
        starts, lengths = self._parts.take(ranges(edges[:, 0], counts), axis=0).T.copy()
        ids, _ = self._text.gather(starts, lengths)
        parts = Parts(ids, lengths, counts, skipped=np.zeros(len(numbers), np.int64))

        frame = recipe.template.frame or NO_FRAME
        padding = Padding(sizes, recipe.options.max_length, recipe.pad_left)
        positions = padding.blank(0)
        batch = {
            "input_ids": frame_parts(parts, frame, padding, recipe.pad_id, positions),
            "attention_mask": padding.attention_mask(),
            "position_ids": padding.shaped(positions),
        }
        if recipe.has_type_ids:
            batch["token_type_ids"] = np.zeros(batch["input_ids"].shape, np.int32)
        return batch


def _parts(text: RunningText, room: int) -> Iterator[tuple[Array, Array]]:
    """The documents' starts and lengths, some at a time. One over `room` is cut into several."""
    for starts, lengths in text.documents():
        firsts = offsets_of(-(-lengths // room))
        for first in range(0, firsts[-1], _PARTS_AT_ONCE):
            numbers = np.arange(first, min(first + _PARTS_AT_ONCE, firsts[-1]))
            documents = firsts.searchsorted(numbers, "right") - 1
            done = (numbers - firsts[documents]) * room
            yield starts[documents] + done, np.minimum(lengths[documents] - done, room)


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
