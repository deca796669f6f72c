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
from subword.native.intrinsics import index, prefetch, wide
from subword.native.jit import helper, kernel, routine
from subword.training.engine import NONE, Engine, may_merge, merge, tie_of

_WATCH = record(floor=np.int64, first=np.int64)
_MEMO = record(x=np.int64, by=np.int64, fall=np.float64)
_STATE = record(bar=np.int64, seen=np.int64, stale=np.int64, is_ratio=bool)
_MEMO_SIZE = 1 << 12
_LOOK_AHEAD = 6
_PAUSED, _TOO_FEW_IN_PLAY = 0, 1


class _Play(NamedTuple):
    """Link 2p stands for pair p in the list of its left symbol, and 2p + 1 in that of its right."""

    heap: Heap
    watches: Array  # by symbol: its floor, and the first link of its pairs in play
    links: Array  # the next link
    stale: Array  # pairs that wait for a new bound
    queue: Array  # places in the heap that the search has yet to see
    memo: Array  # logarithms are most of a score's cost, and the same ones keep coming back
    state: Array


class ByScore:
    def __init__(self, score: str) -> None:
        state, none = np.array([(0, 0, 0, score == "ratio")], _STATE), np.zeros(0, np.int32)
        memo = np.zeros(_MEMO_SIZE, _MEMO)
        self._play = _Play(empty_heap(0), np.zeros(0, _WATCH), none, none, none, memo, state)

    def run(self, engine: Engine, symbols: int) -> bool:
        play, pairs = self._play, len(engine.pairs)
        self._play = play = play._replace(
            heap=grown_heap(play.heap, pairs),
            watches=grown(play.watches, len(engine.symbols)),
            links=grown(play.links, 2 * pairs),
            stale=grown(play.stale, 4 * pairs),
            queue=grown(play.queue, pairs + 1),
        )
        state, least = play.state[0], engine.totals["min_count"][0]
        if state["bar"] and _run(engine, play, symbols) == _PAUSED:
            return True
        if state["bar"] == least:
            return False
        bar = state["bar"] or engine.pairs["count"].max(initial=0)
        state["bar"] = least if state["is_ratio"] else max(bar // 2, least)
        state["seen"] = state["stale"] = play.heap.entries["item"][0] = 0
        play.heap.places[: engine.totals["pairs"][0]] = 0
        play.watches["floor"], play.watches["first"] = NONE, NONE
        return True


@routine
def _work_out_fall(x: int, by: int) -> float:
    """f(x) - f(x - by), without subtracting two large numbers."""
    if x <= by:
        return x * math.log(x) if x > 0 else 0.0
    return by * math.log(x) - (x - by) * math.log1p(-by / x)


@helper
def _fall(memo: Array, x: int, by: int) -> float:
    entry = memo[index((x * 67 + by) & (_MEMO_SIZE - 1))]
    if entry.x != x or entry.by != by:
        entry.x, entry.by, entry.fall = x, by, _work_out_fall(x, by)
    return entry.fall


@helper
def _score(play: _Play, pair: Any, c: int, a: int, b: int, n: int) -> float:
    if play.state[0].is_ratio:
        return c / (np.float64(a) * b)
    memo = play.memo
    lost = (
        _fall(memo, a, 2 * c) if pair.left == pair.right else _fall(memo, a, c) + _fall(memo, b, c)
    )
    return _fall(memo, c, c) - lost + _fall(memo, n, c)


@helper
def _floor(engine: Engine, play: _Play, symbol: int) -> int:
    """A closer floor means more new bounds, and a farther one more entries to score."""
    watch = play.watches[index(symbol)]
    if watch.floor == NONE:
        count, state = engine.symbols[symbol].count, play.state[0]
        slack = count if state.is_ratio else int(2 * math.sqrt(1.0 * count * state.bar))
        watch.floor = max(count - min(slack, count >> 7), 1)
    return watch.floor


@helper
def _is_in_play(engine: Engine, play: _Play, number: int) -> bool:
    pair = engine.pairs[index(number)]
    return pair.count >= play.state[0].bar and pair.size > 0


@helper
def _mark_stale(play: _Play, number: int) -> None:
    state = play.state[0]
    play.stale[index(state.stale)] = number
    state.stale += 1


@helper
def _renew_bounds(engine: Engine, play: _Play) -> None:
    state, n = play.state[0], engine.totals[0].occurrences
    for place in range(state.stale):
        prefetch(play.heap.places, play.stale[min(place + _LOOK_AHEAD, state.stale - 1)])
        number = wide(play.stale[place])
        if not _is_in_play(engine, play, number):
            remove(play.heap, number)
            continue
        pair = engine.pairs[number]
        a, b = _floor(engine, play, pair.left), _floor(engine, play, pair.right)
        bound = _score(play, pair, pair.count, a, b, n)
        if bound < 0:
            # Likelihood is convex in c and 0 at 0, so a negative gain rises as c falls. And c
            # can fall only as far as its two symbols do.
            slack = engine.symbols[pair.left].count - a + engine.symbols[pair.right].count - b
            bound = max(bound, _score(play, pair, max(pair.count - slack, state.bar), a, b, n))
        put(play.heap, number, bound, tie_of(engine, number))
    engine.totals[0].work += state.stale
    state.stale = 0


@helper
def _admit_new_pairs(engine: Engine, play: _Play) -> None:
    state = play.state[0]
    for number in range(state.seen, engine.totals[0].pairs):
        if _is_in_play(engine, play, number):
            _mark_stale(play, number)
            for side in range(2):
                watch = play.watches[
                    engine.pairs[number].right if side else engine.pairs[number].left
                ]
                play.links[2 * number + side], watch.first = watch.first, 2 * number + side
    state.seen = engine.totals[0].pairs


@helper
def _check_floor(engine: Engine, play: _Play, symbol: int) -> None:
    watch = play.watches[symbol]
    if engine.symbols[symbol].count < watch.floor:
        link, watch.first, watch.floor = watch.first, NONE, NONE
        while link != NONE:
            following = play.links[index(link)]
            _mark_stale(play, link >> 1)
            if _is_in_play(engine, play, link >> 1):
                play.links[index(link)], watch.first = watch.first, link
            link = following


@helper
def _search(engine: Engine, play: _Play) -> tuple[int, float]:
    """The best pair in play and its score. The heap is walked level by level, unchanged."""
    entries, queue, n = play.heap.entries, play.queue, engine.totals[0].occurrences
    best, best_score, best_tie = NONE, -np.inf, 0
    done, count, queue[0] = 0, min(heap_size(play.heap), 1), 1
    while done < count:
        place, done = queue[done], done + 1
        entry = entries[index(place)]
        if not outranks(entry.score, entry.tie, best_score, best_tie):
            continue
        _mark_stale(play, entry.item)
        if _is_in_play(engine, play, entry.item):
            pair = engine.pairs[index(entry.item)]
            a, b = engine.symbols[index(pair.left)].count, engine.symbols[index(pair.right)].count
            score = _score(play, pair, pair.count, a, b, n)
            if outranks(score, entry.tie, best_score, best_tie):
                best, best_score, best_tie = entry.item, score, entry.tie
        for child in range(2 * place, min(2 * place + 1, heap_size(play.heap)) + 1):
            queue[index(count)], count = child, count + 1
    return best, best_score


@kernel
def _run(engine: Engine, play: _Play, symbols: int) -> int:
    totals, bar = engine.totals[0], play.state[0].bar
    while totals.symbols < symbols:
        _admit_new_pairs(engine, play)
        _renew_bounds(engine, play)
        best, score = _search(engine, play)
        # The most that a pair just under the bar can gain: its symbols occur nowhere else.
        ceiling = _fall(play.memo, totals.occurrences, bar - 1) - _fall(play.memo, bar - 1, bar - 1)
        if best == NONE or (bar > totals.min_count and score <= ceiling):
            return _TOO_FEW_IN_PLAY
        if not may_merge(engine, best):
            break
        watch, pair = play.watches[totals.symbols], engine.pairs[best]
        watch.floor, watch.first = NONE, NONE
        merge(engine, best, score)
        for side in range(2):
            _check_floor(engine, play, pair.right if side else pair.left)
    return _PAUSED
