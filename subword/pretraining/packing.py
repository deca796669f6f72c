"""Best-fit packing of pieces of text into rows, one row at a time.

A row's gap takes the piece that fits it best: one that fills it, or the longer of two that fill it
together, or else the longest that fits. While every piece that fits is under half of the gap, none
can finish the row, so they are taken in the corpus's order, which keeps all lengths in supply.

With rows of 10 and the pieces 3, 8, 4, 6, 2, 5, the rows are 8 + 2, then 6 + 4, then 5 + 3.
"""

import numpy as np

from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel


def pack(sizes: Array, width: int) -> tuple[Array, Array]:
    """The pieces' numbers, row after row, and where each row ends among them.

    Sizes are from 1 to `width`.
    """
    counts = np.bincount(sizes, minlength=width + 1)
    by_size = np.argsort(sizes.astype(np.min_scalar_type(width)), kind="stable")
    shorter = np.maximum.accumulate(np.arange(width + 1) * (counts > 0))
    order, row_ends = np.empty((2, len(sizes)), np.int64)
    rows = _pack(sizes.copy(), by_size, offsets_of(counts), counts, shorter, order, row_ends)
    return order, row_ends[:rows]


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
    row_ends: Array,
) -> int:
    """Fill rows until no piece is left, and return their number.

    Of each size, `counts[size]` pieces are left, from `by_size[heads[size]]` on. `shorter[size]`
    is that size if there are any, and otherwise a smaller one. A piece that is taken gets size 0.
    """
    placed = rows = oldest = 0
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
            piece = order[placed] = by_size[heads[size]]
            heads[size], counts[size], sizes[piece] = heads[size] + 1, counts[size] - 1, 0
            if counts[size] == 0:
                shorter[size] = size - 1
            placed, gap = placed + 1, gap - size
            size = _longest(shorter, gap)
        row_ends[rows], rows = placed, rows + 1
    return rows
