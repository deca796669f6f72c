"""Picking the most frequent pair: BPE's rule, and one of WordPiece's scores.

Counts only fall, so the heap is lazy: an entry is corrected when it reaches the top.
"""

from subword.native.heap import Heap, empty_heap, grown_heap, heap_size, put, remove
from subword.native.intrinsics import wide
from subword.native.jit import kernel
from subword.training.engine import Engine, is_candidate, may_merge, merge, tie_of


class ByFrequency:
    def __init__(self) -> None:
        self._heap, self._seen = empty_heap(0), 0

    def run(self, engine: Engine, symbols: int) -> bool:
        self._heap = grown_heap(self._heap, len(engine.pairs))
        has_more = _run(engine, self._heap, self._seen, symbols)
        self._seen = int(engine.totals["pairs"][0])
        return has_more


@kernel
def _run(engine: Engine, heap: Heap, seen: int, symbols: int) -> bool:
    totals = engine.totals[0]
    while True:
        for new in range(seen, totals.pairs):
            if is_candidate(engine, new):
                put(heap, new, engine.pairs[new].count, tie_of(engine, new))
        seen = totals.pairs
        if heap_size(heap) == 0 or totals.symbols >= symbols:
            return heap_size(heap) > 0
        top = heap.entries[1]
        best, count = wide(top.item), engine.pairs[top.item].count
        if not is_candidate(engine, best):
            remove(heap, best)
        elif count != top.score:
            put(heap, best, count, top.tie)
        elif may_merge(engine, best):
            merge(engine, best, float(count))
        else:
            return True
