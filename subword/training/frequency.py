"""Picking the most frequent pair: BPE's rule, and one of WordPiece's scores.

Counts only fall, so the heap is lazy: an entry is corrected when it reaches the top. It holds only
the pairs that reach the *bar*, and so stays small. When none is left, the bar is halved.
"""

from subword.native.heap import Heap, empty_heap, heap_size, put, remove
from subword.native.intrinsics import wide
from subword.native.jit import kernel
from subword.training.engine import Engine, highest_count, may_merge, merge, reaches, tie_of


class ByFrequency:
    """Picks the pair with the highest count."""

    def __init__(self) -> None:
        self._heap = empty_heap(0)
        self._seen = 0  # how many pairs have been considered for the heap
        self._bar = 0

    def run(self, engine: Engine, symbols: int) -> bool:
        least = int(engine.totals["min_count"][0])
        if not self._bar:
            self._bar = highest_count(engine)
        if len(self._heap.places) < len(engine.pairs):
            self._heap = empty_heap(len(engine.pairs))
            self._seen = 0
        if _run(engine, self._heap, self._seen, self._bar, symbols):
            self._seen = int(engine.totals["pairs"][0])
            return True
        if self._bar == least:
            return False
        self._bar = max(self._bar // 2, least)
        self._seen = 0
        return True


@kernel
def _run(engine: Engine, heap: Heap, seen: int, bar: int, symbols: int) -> bool:
    """Merge until there are `symbols`, or it is time to pause. False if no pair reaches the bar."""
    totals = engine.totals[0]
    while True:
        for new in range(seen, totals.pairs):
            if reaches(engine, new, bar):
                put(heap, new, engine.pairs[new].count, tie_of(engine, new))
        seen = totals.pairs
        if heap_size(heap) == 0 or totals.symbols >= symbols:
            return heap_size(heap) > 0
        top = heap.entries[1]
        best, count = wide(top.item), engine.pairs[top.item].count
        if not reaches(engine, best, bar):
            remove(heap, best)
        elif count != top.score:
            put(heap, best, count, top.tie)
        elif may_merge(engine, best):
            merge(engine, best, float(count))
        else:
            return True
