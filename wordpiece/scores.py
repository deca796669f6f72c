"""Picking pairs by likelihood or by ratio.

For a pair seen c times, of symbols seen a and b times, among n symbols, with f(x) = x ln x:

    ratio       c / (a b)
    likelihood  f(c) + f(a - c) - f(a) + f(b - c) - f(b) + f(n) - f(n - c)

Both *rise* when a falls, so a lazy heap of scores would be wrong. The heap holds upper bounds:

- A *watch* is a floor under a symbol's count, and a list of pairs whose bounds assume that floor.
  When the count falls through it, the watch gets a new floor, and its pairs get new bounds.
- Each symbol has two. The loose watch has a low floor, and so seldom fires. A pair moves to the
  close one only when its loose bound reaches the scores being picked, which few have at a time.
- The best pair is found by scoring the entries whose bounds could beat the best so far.
- Pairs rarer than the *bar* cannot reach the scores being picked, and stay out of the heap. When
  they could, the bar is halved and the heap is rebuilt. A symbol paired with itself is exempt:
  overlaps count, so long runs of it gain more than any other pair that is as rare.
- Close pairs that are sure to tie are grouped, and only their leader stays in the heap. The close
  floors of their symbols, but for a shared one, are raised to the counts, so any fall is noticed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from subword.native.arrays import Array, grown, record
from subword.native.heap import Heap, empty_heap, heap_size, outranks, put, remove
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel, routine
from subword.training.engine import NONE, Engine, highest_count, may_merge, merge, reaches, tie_of
from wordpiece.ties import (
    Ties,
    empty_ties,
    find_match,
    follows,
    is_parted_by,
    join,
    leave,
    shared_symbol,
)

# 0 stands for no floor yet, and for no link. `size` is the list's when the watch last fired.
_WATCH = record(floor=np.int64, first=np.int64, size=np.int64)
_MEMO = record(x=np.int64, by=np.int64, fall=np.float64)
_LINK = record(next=np.int64, pair=np.int32)
_STATE = record(
    bar=np.int64,
    is_ratio=bool,
    picked=np.float64,  # the latest score
    seen=np.int64,  # how many pairs have been considered for the heap
    links=np.int64,
    stale=np.int64,
)
_LOOSE, _CLOSE = 0, 1
_MEMO_SIZE = 1 << 12
_MANY_PAIRS = 16  # on one watch
_PAUSED, _BAR_TOO_HIGH = 0, 1


class _Ranking(NamedTuple):
    """The eligible pairs in the order of their bounds, and what keeps those bounds true."""

    heap: Heap
    ties: Ties
    watches: Array  # two for each symbol: loose, then close
    links: Array  # of the watches' lists, from 1; a pair takes two, and two more if it comes close
    tiers: Array  # by pair: whether its watches are the loose or the close ones
    stale: Array  # pairs that wait for a new bound
    queue: Array  # places in the heap that the search has yet to see
    memo: Array  # logarithms are most of a score's cost, and the same ones keep coming back
    state: Array


def _empty_ranking(pairs: int, bar: int, is_ratio: bool) -> _Ranking:
    """Room for the worst case. Few pairs are eligible, and unwritten room takes no memory."""
    return _Ranking(
        empty_heap(pairs),
        empty_ties(pairs),
        np.zeros(0, _WATCH),
        np.empty(4 * pairs + 1, _LINK),
        np.zeros(pairs, np.int8),
        np.empty(4 * pairs, np.int32),
        np.empty(pairs + 1, np.int32),
        np.zeros(_MEMO_SIZE, _MEMO),
        np.array([(bar, is_ratio, np.inf, 0, 0, 0)], _STATE),
    )


class ByScore:
    """Picks pairs by "likelihood" or "ratio". The bar is halved whenever it may hide the best."""

    def __init__(self, score: str) -> None:
        self._is_ratio = score == "ratio"
        self._bar = 0
        self._ranking: _Ranking | None = None

    def run(self, engine: Engine, symbols: int) -> bool:
        ranking = self._ranking
        least = int(engine.totals["min_count"][0])
        if not self._bar:
            self._bar = least if self._is_ratio else highest_count(engine)
        if ranking is None or len(ranking.tiers) < len(engine.pairs):
            ranking = _empty_ranking(len(engine.pairs), self._bar, self._is_ratio)
        self._ranking = ranking._replace(watches=grown(ranking.watches, 2 * len(engine.symbols)))
        if _run(engine, self._ranking, symbols) == _PAUSED:
            return True
        if self._bar == least:
            return False
        self._ranking = None
        self._bar = max(self._bar // 2, least)
        return True


@routine
def _compute_fall(x: int, by: int) -> float:
    """f(x) - f(x - by), without subtracting two large numbers."""
    if x <= by:
        return x * math.log(x) if x > 0 else 0.0
    return by * math.log(x) - (x - by) * math.log1p(-by / x)


@helper
def _fall(memo: Array, x: int, by: int) -> float:
    """f(x) - f(x - by), from the memo if it is there."""
    entry = memo[index((x * 67 + by) & (_MEMO_SIZE - 1))]
    if entry.x != x or entry.by != by:
        entry.x, entry.by, entry.fall = x, by, _compute_fall(x, by)
    return entry.fall


@helper
def _score(ranking: _Ranking, pair: Any, c: int, a: int, b: int, n: int) -> float:
    """The pair's score at these counts, which are named as in the formulas above."""
    if ranking.state[0].is_ratio:
        return c / (np.float64(a) * b)
    memo = ranking.memo
    if pair.left == pair.right:
        lost = _fall(memo, a, 2 * c)
    else:
        lost = _fall(memo, a, c) + _fall(memo, b, c)
    return _fall(memo, c, c) - lost + _fall(memo, n, c)


@helper
def _floor(engine: Engine, ranking: _Ranking, symbol: int, tier: int) -> int:
    """A watch's floor, set on first use. A closer one means more new bounds, but fewer scores."""
    watch = ranking.watches[index(2 * symbol + tier)]
    if not watch.floor:
        count = engine.symbols[symbol].count
        watch.floor = count - (count // 1024 if tier == _CLOSE else count // 4)
    return watch.floor


@helper
def _bar_of(engine: Engine, ranking: _Ranking, pair: Any) -> int:
    """The least count at which a pair is eligible."""
    return engine.totals[0].min_count if pair.left == pair.right else ranking.state[0].bar


@helper
def _is_eligible(engine: Engine, ranking: _Ranking, number: int) -> bool:
    """Whether a pair belongs in the heap."""
    return reaches(engine, number, _bar_of(engine, ranking, engine.pairs[index(number)]))


@helper
def _mark_stale(ranking: _Ranking, number: int) -> None:
    """Queue a pair for `_renew_bounds`."""
    state = ranking.state[0]
    ranking.stale[index(state.stale)] = number
    state.stale += 1


@helper
def _watch(engine: Engine, ranking: _Ranking, number: int, tier: int) -> None:
    """Put a pair on the loose or the close watches of both its symbols."""
    state, pair = ranking.state[0], engine.pairs[number]
    ranking.tiers[number] = tier
    for side in range(2):
        watch = ranking.watches[2 * (pair.right if side else pair.left) + tier]
        state.links += 1
        link = ranking.links[state.links]
        link.pair, link.next, watch.first = number, watch.first, state.links


@helper
def _bound(engine: Engine, ranking: _Ranking, pair: Any, tier: int) -> float:
    """The most that a pair can score while its symbols stay above their floors."""
    a, b = _floor(engine, ranking, pair.left, tier), _floor(engine, ranking, pair.right, tier)
    n = engine.totals[0].occurrences
    bound = _score(ranking, pair, pair.count, a, b, n)
    if bound >= 0:
        return bound
    # Likelihood is convex in c and 0 at 0, so a negative gain rises as c falls. And c can fall
    # only as far as its two symbols do.
    slack = engine.symbols[pair.left].count - a + engine.symbols[pair.right].count - b
    least = max(pair.count - slack, _bar_of(engine, ranking, pair))
    return max(bound, _score(ranking, pair, least, a, b, n))


@routine
def _group_with_ties(engine: Engine, ranking: _Ranking, number: int) -> None:
    """Group a pair with one that is sure to tie, if one was seen lately.

    A symbol that many pairs have is the shared one, or each of its merges would part them.
    """
    pair, watches = engine.pairs[number], ranking.watches
    left, right = watches[2 * pair.left + _CLOSE].size, watches[2 * pair.right + _CLOSE].size
    shared = NONE
    if max(left, right) >= _MANY_PAIRS:
        shared = pair.left if left >= right else pair.right
    shared = shared_symbol(ranking.ties, number, shared)
    other = find_match(engine, ranking.ties, number, shared)
    if other != NONE:
        remove(ranking.heap, join(engine, ranking.ties, number, other, shared))
        for symbol in (pair.left, pair.right, engine.pairs[other].left, engine.pairs[other].right):
            if symbol != shared:
                watches[2 * symbol + _CLOSE].floor = engine.symbols[symbol].count


@helper
def _ungroup(engine: Engine, ranking: _Ranking, number: int) -> None:
    """Take a pair out of its group, if it has one. It and any new leader need new bounds."""
    if ranking.ties.is_tied[index(number)]:
        leader = leave(engine, ranking.ties, number)
        _mark_stale(ranking, number)
        if leader != NONE:
            _mark_stale(ranking, leader)


@helper
def _renew_bounds(engine: Engine, ranking: _Ranking) -> None:
    """Give each stale pair a new place in the heap, or take it out."""
    state = ranking.state[0]
    while state.stale:
        state.stale -= 1
        engine.totals[0].work += 1
        number = wide(ranking.stale[index(state.stale)])
        if not _is_eligible(engine, ranking, number) or follows(ranking.ties, number):
            remove(ranking.heap, number)
            continue
        tier = wide(ranking.tiers[index(number)])
        bound = _bound(engine, ranking, engine.pairs[index(number)], tier)
        if tier == _LOOSE and bound >= state.picked:
            _watch(engine, ranking, number, _CLOSE)
            _mark_stale(ranking, number)
        else:
            put(ranking.heap, number, bound, tie_of(engine, number))
            if tier == _CLOSE:
                _group_with_ties(engine, ranking, number)


@helper
def _admit_new_pairs(engine: Engine, ranking: _Ranking) -> None:
    """Watch the eligible pairs that merges have made."""
    state = ranking.state[0]
    for number in range(state.seen, engine.totals[0].pairs):
        if _is_eligible(engine, ranking, number):
            _watch(engine, ranking, number, _LOOSE)
            _mark_stale(ranking, number)
    state.seen = engine.totals[0].pairs


@helper
def _check_floor(engine: Engine, ranking: _Ranking, symbol: int, tier: int) -> None:
    """If a symbol's count has fallen through a floor, make the pairs on that watch stale.

    Pairs that have left the watch, or fallen below the bar, are taken off its list here.
    """
    watch = ranking.watches[2 * symbol + tier]
    if engine.symbols[symbol].count < watch.floor:
        following, watch.first, watch.floor, watch.size = watch.first, 0, 0, 0
        while following:
            place, link = following, ranking.links[index(following)]
            following = link.next
            if ranking.tiers[index(link.pair)] == tier:
                if is_parted_by(ranking.ties, link.pair, symbol):
                    _ungroup(engine, ranking, link.pair)
                elif not follows(ranking.ties, link.pair):
                    _mark_stale(ranking, link.pair)
                if _is_eligible(engine, ranking, link.pair):
                    link.next, watch.first = watch.first, place
                    watch.size += 1


@helper
def _search(engine: Engine, ranking: _Ranking) -> tuple[int, float]:
    """The best eligible pair and its score. The heap is walked level by level, unchanged."""
    entries, queue, n = ranking.heap.entries, ranking.queue, engine.totals[0].occurrences
    best, best_score, best_tie = NONE, -np.inf, 0
    done, count, queue[0] = 0, min(heap_size(ranking.heap), 1), 1
    while done < count:
        place, done = queue[done], done + 1
        entry = entries[index(place)]
        if not outranks(entry.score, entry.tie, best_score, best_tie):
            continue
        _mark_stale(ranking, entry.item)
        if _is_eligible(engine, ranking, entry.item):
            if ranking.tiers[index(entry.item)] == _LOOSE:
                _watch(engine, ranking, entry.item, _CLOSE)
            pair = engine.pairs[index(entry.item)]
            a, b = engine.symbols[index(pair.left)].count, engine.symbols[index(pair.right)].count
            score = _score(ranking, pair, pair.count, a, b, n)
            if outranks(score, entry.tie, best_score, best_tie):
                best, best_score, best_tie = entry.item, score, entry.tie
        for child in range(2 * place, min(2 * place + 1, heap_size(ranking.heap)) + 1):
            queue[index(count)], count = child, count + 1
    return best, best_score


@kernel
def _run(engine: Engine, ranking: _Ranking, symbols: int) -> int:
    """Merge the best pairs until there are `symbols`, it is time to pause, or the bar must fall."""
    totals, state, bar = engine.totals[0], ranking.state[0], ranking.state[0].bar
    while totals.symbols < symbols:
        _admit_new_pairs(engine, ranking)
        _renew_bounds(engine, ranking)
        best, score = _search(engine, ranking)
        # The most that a pair just under the bar can gain: its symbols occur nowhere else.
        most = min(bar - 1, totals.occurrences // 2)
        ceiling = _fall(ranking.memo, totals.occurrences, most) - _fall(ranking.memo, most, most)
        if best == NONE or (bar > totals.min_count and score <= ceiling):
            return _BAR_TOO_HIGH
        if not may_merge(engine, best):
            break
        merge(engine, best, score)
        _ungroup(engine, ranking, best)
        for place in range(totals.pairs - state.seen):
            _ungroup(engine, ranking, engine.sources[place])
        pair, state.picked = engine.pairs[best], score
        for side in range(2):
            for tier in range(_LOOSE, _CLOSE + 1):
                _check_floor(engine, ranking, pair.right if side else pair.left, tier)
    return _PAUSED
