"""A binary heap of numbered items, any of which can be re-scored or removed.

The top, `entries[1]`, has the highest score, and among equal scores the lowest `tie`.
`entries[0].item` holds the size. `places[item]` is an item's position, or 0 when it is absent.
"""

from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, record
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, routine

_ENTRY = record(score=np.float64, tie=np.int64, item=np.int32)


class Heap(NamedTuple):
    entries: Array
    places: Array


def empty_heap(items: int) -> Heap:
    entries = np.empty(items + 1, _ENTRY)
    entries[0] = 0
    return Heap(entries, np.zeros(items, np.int32))


@helper
def heap_size(heap: Heap) -> int:
    """How many items it holds."""
    return heap.entries[0].item


@helper
def outranks(score: float, tie: int, other_score: float, other_tie: int) -> bool:
    """Whether the first score and tie belong nearer the top than the other."""
    return (score > other_score) | ((score == other_score) & (tie < other_tie))


@routine
def _settle(entries: Array, places: Array, place: int, item: int, score: float, tie: int) -> None:
    """Move the hole at `place` up or down to where the item belongs, and put it there."""
    while place > 1 and outranks(score, tie, entries[place >> 1].score, entries[place >> 1].tie):
        entries[place] = entries[place >> 1]
        places[entries[place].item] = place
        place >>= 1
    size = entries[0].item
    while 2 * place <= size:
        child = index(2 * place)
        if child < size:
            left, right = entries[child], entries[child + 1]
            child = index(child + outranks(right.score, right.tie, left.score, left.tie))
        if not outranks(entries[child].score, entries[child].tie, score, tie):
            break
        entries[place] = entries[child]
        places[entries[place].item] = place
        place = child
    entry = entries[place]
    entry.score, entry.tie, entry.item = score, tie, item
    places[item] = place


@helper
def put(heap: Heap, item: int, score: float, tie: int) -> None:
    """Insert an item, or change its score."""
    place = wide(heap.places[item])
    if place == 0:
        heap.entries[0].item += 1
        place = wide(heap.entries[0].item)
    _settle(heap.entries, heap.places, place, item, float(score), tie)


@helper
def remove(heap: Heap, item: int) -> None:
    """Take an item out, if it is there."""
    place = wide(heap.places[item])
    if place:
        last = heap.entries[heap_size(heap)]
        heap.entries[0].item -= 1
        heap.places[item] = 0
        if last.item != item:
            _settle(heap.entries, heap.places, place, last.item, last.score, last.tie)
