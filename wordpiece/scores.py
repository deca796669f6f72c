"""Picking pairs by likelihood or by ratio.

For a pair seen c times, of symbols seen a and b times, among n symbols, with f(x) = x ln x:

    ratio       c / (a b)
    likelihood  f(c) + f(a - c) - f(a) + f(b - c) - f(b) + f(n) - f(n - c)

Both *rise* when a falls, so a lazy heap of scores would be wrong. The heap holds upper bounds:

- Each symbol has a *floor* a little under its count, and bounds assume the floors. When a count
  falls through its floor, the symbol gets a new one, and its pairs get new bounds.
- The best pair is found by scoring the entries whose bounds could beat the best so far.
- Pairs rarer than the *bar* cannot reach the scores being picked, and are kept out of play. When
  they could, the bar is halved and the heap is rebuilt.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from subword.native.arrays import Array, grown, record
from subword.native.heap import Heap, empty_heap, grown_heap, heap_size, outranks, put, remove
from subword.native.jit import helper, kernel, routine
from subword.training.engine import NONE, Engine, may_merge, merge, tie_of

# A floor lies this many times sqrt(symbol's count * bar) under the count. Closer floors mean more
# new bounds, and farther ones more entries to score; the cost is flat around this value.
_SLACK = 0.5
_WATCH = record(floor=np.int64, first=np.int64)
_STATE = record(bar=np.int64, seen=np.int64, is_ratio=bool)
_PAUSED, _TOO_FEW_IN_PLAY = 0, 1


class _Play(NamedTuple):
    """Link 2p stands for pair p in the list of its left symbol, and 2p + 1 in that of its right."""

    heap: Heap
    watches: Array  # by symbol: its floor, and the first link of its pairs in play
    links: Array  # the next link
    visited: Array
    state: Array


class ByScore:
    def __init__(self, score: str) -> None:
        state = np.array([(0, 0, score == "ratio")], _STATE)
        self._play = _Play(empty_heap(0), np.zeros(0, _WATCH), *np.zeros((2, 0), np.int64), state)

    def run(self, engine: Engine, symbols: int) -> bool:
        play, pairs = self._play, len(engine.pairs)
        self._play = play = play._replace(
            heap=grown_heap(play.heap, pairs),
            watches=grown(play.watches, len(engine.symbols)),
            links=grown(play.links, 2 * pairs),
            visited=grown(play.visited, pairs + 1),
        )
        state, least = play.state[0], engine.totals["min_count"][0]
        if state["bar"] and _run(engine, play, symbols) == _PAUSED:
            return True
        if state["bar"] == least:
            return False
        bar = state["bar"] or engine.pairs["count"].max(initial=0)
        state["bar"], state["seen"] = least if state["is_ratio"] else max(bar // 2, least), 0
        play.heap.entries["item"][0] = play.heap.places[:] = 0
        play.watches["floor"], play.watches["first"] = NONE, NONE
        return True


@helper
def _f(x: int) -> float:
    return x * math.log(x) if x > 0 else 0.0


@routine
def _fall(x: int, by: int) -> float:
    """f(x) - f(x - by), without subtracting two large numbers."""
    return _f(x) if x <= by else by * math.log(x) - (x - by) * math.log1p(-by / x)


@routine
def _score(c: int, a: int, b: int, n: int, with_itself: bool, is_ratio: bool) -> float:
    if is_ratio:
        return c / (np.float64(a) * b)
    lost = _fall(a, 2 * c) if with_itself else _fall(a, c) + _fall(b, c)
    return _f(c) - lost + _fall(n, c)


@helper
def _floor(engine: Engine, play: _Play, symbol: int) -> int:
    watch, count = play.watches[symbol], engine.symbols[symbol].count
    if watch.floor == NONE:
        bar = play.state[0].bar
        slack = count >> 6 if play.state[0].is_ratio else int(_SLACK * math.sqrt(1.0 * count * bar))
        watch.floor = max(count - min(slack, count >> 4), 1)
    return watch.floor


@helper
def _exact(engine: Engine, play: _Play, pair: Any) -> float:
    a, b = engine.symbols[pair.left].count, engine.symbols[pair.right].count
    n = engine.totals[0].occurrences
    return _score(pair.count, a, b, n, pair.left == pair.right, play.state[0].is_ratio)


@routine
def _renew(engine: Engine, play: _Play, number: int) -> bool:
    """Give a pair a fresh bound, or take it out of play. True if it is in play."""
    pair, state = engine.pairs[number], play.state[0]
    if pair.size == 0 or pair.count < state.bar:
        remove(play.heap, number)
        return False
    a, b = _floor(engine, play, pair.left), _floor(engine, play, pair.right)
    n, with_itself = engine.totals[0].occurrences, pair.left == pair.right
    bound = _score(pair.count, a, b, n, with_itself, state.is_ratio)
    if bound < 0:
        # Likelihood is convex in c and 0 at 0, so a negative gain rises as c falls. And c can
        # fall only as far as its two symbols do.
        slack = engine.symbols[pair.left].count - a + engine.symbols[pair.right].count - b
        fewest = max(pair.count - slack, state.bar)
        bound = max(bound, _score(fewest, a, b, n, with_itself, state.is_ratio))
    put(play.heap, number, bound, tie_of(engine, number))
    return True


@helper
def _admit_new_pairs(engine: Engine, play: _Play) -> None:
    state = play.state[0]
    for number in range(state.seen, engine.totals[0].pairs):
        pair = engine.pairs[number]
        if pair.count >= state.bar and _renew(engine, play, number):
            for side in range(2):
                watch = play.watches[pair.right if side else pair.left]
                play.links[2 * number + side], watch.first = watch.first, 2 * number + side
    state.seen = engine.totals[0].pairs


@helper
def _check_floor(engine: Engine, play: _Play, symbol: int) -> None:
    watch = play.watches[symbol]
    if engine.symbols[symbol].count < watch.floor:
        link, watch.first, watch.floor = watch.first, NONE, NONE
        while link != NONE:
            following = play.links[link]
            if _renew(engine, play, link >> 1):
                play.links[link], watch.first = watch.first, link
            link = following


@helper
def _search(engine: Engine, play: _Play) -> tuple[int, float]:
    """The best pair in play and its score. The heap is walked level by level, unchanged."""
    entries, visited, bar = play.heap.entries, play.visited, play.state[0].bar
    best, best_score, best_tie = NONE, -np.inf, 0
    done, count, visited[0] = 0, min(heap_size(play.heap), 1), 1
    while done < count:
        place = visited[done]
        entry = entries[place]
        visited[done], done = NONE, done + 1
        if not outranks(entry.score, entry.tie, best_score, best_tie):
            continue
        pair, score = engine.pairs[entry.item], -np.inf
        if pair.count >= bar:
            score = _exact(engine, play, pair)
            if outranks(score, entry.tie, best_score, best_tie):
                best, best_score, best_tie = entry.item, score, entry.tie
        visited[done - 1] = entry.item
        for child in range(2 * place, min(2 * place + 1, heap_size(play.heap)) + 1):
            visited[count], count = child, count + 1
    for place in range(count):
        if visited[place] != NONE and visited[place] != best:
            _renew(engine, play, visited[place])
    engine.totals[0].work += 4 * count
    return best, best_score


@kernel
def _run(engine: Engine, play: _Play, symbols: int) -> int:
    totals, bar = engine.totals[0], play.state[0].bar
    while totals.symbols < symbols:
        _admit_new_pairs(engine, play)
        best, score = _search(engine, play)
        # The most that a pair just under the bar can gain: its symbols occur nowhere else.
        ceiling = _fall(totals.occurrences, bar - 1) - _f(bar - 1)
        if best == NONE or (bar > totals.min_count and score <= ceiling):
            return _TOO_FEW_IN_PLAY
        if not may_merge(engine, best):
            break
        remove(play.heap, best)
        watch = play.watches[totals.symbols]
        watch.floor, watch.first = NONE, NONE
        merge(engine, best, score)
        for side in range(2):
            _check_floor(
                engine, play, engine.pairs[best].right if side else engine.pairs[best].left
            )
    return _PAUSED
