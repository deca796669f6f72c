"""The merge engine: the corpus's distinct words, and every adjacent pair of symbols in them.

- `nodes` has a record for each character. Those that start a symbol are linked both ways within
  their word, and name the pair that starts there, or NONE.
- `pairs` has a record for each pair of symbols, with its count and a list in `positions` of the
  nodes where it was made, in ascending order. The list is never edited: a node that has since
  changed no longer names the pair, and is passed over.
- A merge makes a new symbol, so every pair that it makes is new too, and a pair's count only
  ever falls. No hash table is needed after the start, and a merge costs only its occurrences.

Overlaps count: `aaa` holds the pair twice, and is merged once, from the left. A trainer supplies
the loop that picks pairs, and calls `merge`.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array, grown, record
from subword.native.intmap import build_map, find, pair_key
from subword.native.intrinsics import index, prefetch
from subword.native.jit import helper, kernel, routine
from subword.training.alphabet import Spelt

NONE = -1
MAX_NODES = 700_000_000  # each can give three pairs, whose numbers are int32
_LOOK_AHEAD = 12
_WORK_PER_CALL = 2_000_000  # occurrences: about 100 ms, after which Ctrl-C is heard
_FILING_STEP = 1 << 22
_FIRST_PAIRS = 1 << 20  # room that takes no memory until it is used, and spares most copying

_NODE = record(pair=np.int32, previous=np.int32, next=np.int32, weight=np.int32)
# `size` is the length of its list of positions; 0 if the pair may never be merged.
# `source` is the pair whose places it took: no count falls but a source's, and the merged pair's.
_PAIR = record(
    count=np.int64, start=np.int64, left=np.int32, right=np.int32, size=np.int32, source=np.int32
)
# `before` and `after`: the latest pairs of this symbol before and after a newly merged one.
_SYMBOL = record(count=np.int64, length=np.int32, before=np.int32, after=np.int32)
_MERGE = record(left=np.int32, right=np.int32, count=np.int64, score=np.float64)
_TOTALS = record(
    pairs=np.int64,
    positions=np.int64,
    symbols=np.int64,
    occurrences=np.int64,  # of all symbols in the corpus
    work=np.int64,
    room_needed=np.int64,  # by the next merge, in positions
    min_count=np.int64,
    max_length=np.int64,
)


class Engine(NamedTuple):
    nodes: Array
    weights: Array  # the distinct counts of words: a node holds a position in this
    pairs: Array
    positions: Array
    symbols: Array
    merges: Array  # by the symbol that each made
    totals: Array  # one record


def build_engine(
    words: Iterable[Spelt],
    counts: Array,
    size: int,
    lengths: Array,
    min_count: int,
    max_length: int,
) -> Engine:
    """`counts` are the words', `size` is at least their symbols, `lengths` is by symbol."""
    if size > MAX_NODES:
        raise InputError(
            f"The distinct words have {size:,} bytes, and the limit is {MAX_NODES:,}. "
            "Keep the most frequent with --max-words."
        )
    symbols, totals = np.zeros(len(lengths), _SYMBOL), np.zeros(1, _TOTALS)
    symbols["length"], totals["symbols"] = lengths, len(lengths)
    totals["min_count"], totals["max_length"] = max(min_count, 1), max_length
    nodes, weights = np.empty(size, _NODE), np.unique(counts)
    pairs, table = np.zeros(min(size, _FIRST_PAIRS), _PAIR), np.zeros(0)
    used = done = 0
    for spelt, sizes in words:
        known, most_new = int(totals["pairs"][0]), min(len(spelt), len(lengths) ** 2)
        pairs = grown(pairs, known + most_new)
        if len(table) <= 2 * (known + most_new):
            table = build_map(pairs["left"][:known], pairs["right"][:known], most_new)
        word_weights = weights.searchsorted(counts[done : done + len(sizes)]).astype(np.int32)
        engine = Engine(
            nodes, weights, pairs, np.zeros(0, np.int32), symbols, np.zeros(0, _MERGE), totals
        )
        _link(engine, table, spelt, np.repeat(word_weights, sizes), used)
        used, done = used + len(spelt), done + len(sizes)

    first = pairs[: totals["pairs"][0]]
    too_long = lengths[first["left"]] + lengths[first["right"]] > max_length
    first["size"][(first["count"] < min_count) | too_long] = 0
    first["start"] = first["size"].cumsum() - first["size"]
    totals["positions"], totals["occurrences"] = first["size"].sum(), symbols["count"].sum()
    # No list is ever freed, but a merge files at most two positions for each node that it ends.
    positions = np.empty(3 * used, np.int32)
    for start in range(0, used, _FILING_STEP):
        _file_nodes(nodes, pairs, positions, start, min(start + _FILING_STEP, used))
    first["start"] -= first["size"]
    return Engine(nodes[:used], weights, pairs, positions, symbols, np.zeros(0, _MERGE), totals)


def with_room(engine: Engine, merges: int) -> Engine:
    """The engine, or a larger one, ready for a call that makes up to so many merges."""
    totals = engine.totals[0]
    totals["work"] = 0
    symbols = int(totals["symbols"]) + merges
    return engine._replace(
        pairs=grown(engine.pairs, totals["pairs"] + max(totals["room_needed"], 1 << 16)),
        symbols=grown(engine.symbols, symbols),
        merges=grown(engine.merges, symbols),
    )


def highest_count(engine: Engine) -> int:
    """Of any pair, or else the least that may be merged."""
    totals = engine.totals[0]
    return int(engine.pairs["count"][: totals["pairs"]].max(initial=totals["min_count"]))


@kernel
def _link(engine: Engine, table: Array, spelt: Array, weights: Array, first_node: int) -> None:
    totals, previous = engine.totals[0], NONE
    for offset in range(len(spelt)):
        position, symbol = first_node + offset, spelt[offset]
        node, weight = engine.nodes[position], engine.weights[weights[offset]]
        node.pair, node.previous, node.next, node.weight = NONE, previous, NONE, weights[offset]
        previous = position if symbol >= 0 else NONE
        if symbol < 0:
            continue
        engine.symbols[symbol].count += weight
        if spelt[offset + 1] >= 0:
            key = pair_key(symbol, spelt[offset + 1])
            entry = table[find(table, key)]
            if entry.key == 0:
                entry.key = key
                entry.value = _new_pair(engine.pairs, totals, symbol, spelt[offset + 1], NONE)
            node.pair, node.next = entry.value, position + 1
            engine.pairs[entry.value].count += weight
            engine.pairs[entry.value].size += 1


@helper
def _new_pair(pairs: Array, totals: Any, left: int, right: int, source: int) -> int:
    pair = pairs[totals.pairs]
    pair.left, pair.right, pair.source = left, right, source
    totals.pairs += 1
    return totals.pairs - 1


@helper
def _file(nodes: Array, pairs: Array, positions: Array, position: int) -> None:
    """Add a node to its pair's list. While a list is being filled, `start` points past its end."""
    number = nodes[index(position)].pair
    if number != NONE and pairs[index(number)].size:
        pair = pairs[index(number)]
        positions[index(pair.start)] = position
        pair.start += 1


@kernel
def _file_nodes(nodes: Array, pairs: Array, positions: Array, start: int, stop: int) -> None:
    for position in range(start, stop):
        _file(nodes, pairs, positions, position)


@helper
def reaches(engine: Engine, number: int, bar: int) -> bool:
    """Whether a pair may be merged, and is seen at least `bar` times."""
    pair = engine.pairs[index(number)]
    return pair.count >= bar and pair.size > 0


@helper
def tie_of(engine: Engine, number: int) -> int:
    """Among equal scores, the smallest (left, right) wins."""
    return pair_key(engine.pairs[number].left, engine.pairs[number].right)


@helper
def may_merge(engine: Engine, number: int) -> bool:
    """False when it is time to go back to Python, for Ctrl-C or for `with_room`."""
    totals = engine.totals[0]
    totals.room_needed = 2 * min(engine.pairs[number].size, totals.symbols + 1)
    return totals.work < _WORK_PER_CALL and totals.pairs + totals.room_needed <= len(engine.pairs)


@routine
def merge(engine: Engine, number: int, score: float) -> int:
    """Replace a pair by a new symbol everywhere. Return the number of the first new pair."""
    nodes, pairs, symbols, positions = engine.nodes, engine.pairs, engine.symbols, engine.positions
    totals, merged = engine.totals[0], engine.pairs[number]
    symbol, first_new = totals.symbols, totals.pairs
    entry = engine.merges[symbol]
    entry.left, entry.right, entry.count, entry.score = (
        merged.left,
        merged.right,
        merged.count,
        score,
    )
    start, stop = merged.start, merged.start + merged.size
    kept, total = start, 0
    for place in range(start, stop):
        prefetch(nodes, positions[index(min(place + _LOOK_AHEAD, stop - 1))])
        position = positions[index(place)]
        node = nodes[index(position)]
        if node.pair != number:
            continue
        weight, gone = engine.weights[index(node.weight)], nodes[index(node.next)]
        positions[index(kept)] = position
        kept, total = kept + 1, total + weight
        if node.previous != NONE:
            neighbour = nodes[index(node.previous)]
            old = pairs[index(neighbour.pair)]
            old.count -= weight
            if old.left == symbol:  # made just now, one step to the left
                old.size -= 1
            other = symbols[index(old.left)]
            if other.before < first_new:
                other.before = _new_pair(pairs, totals, old.left, symbol, neighbour.pair)
            neighbour.pair = other.before
            pairs[index(other.before)].count += weight
            pairs[index(other.before)].size += 1
        node.pair, node.next = NONE, gone.next
        if gone.pair != NONE:
            old = pairs[index(gone.pair)]
            old.count -= weight
            other = symbols[index(old.right)]
            if other.after < first_new:
                other.after = _new_pair(pairs, totals, symbol, old.right, gone.pair)
            node.pair, gone.pair = other.after, NONE
            nodes[index(gone.next)].previous = position
            pairs[index(other.after)].count += weight
            pairs[index(other.after)].size += 1

    symbols[merged.left].count -= total
    symbols[merged.right].count -= total
    symbols[symbol].count = total
    symbols[symbol].length = symbols[merged.left].length + symbols[merged.right].length
    totals.symbols, totals.occurrences = symbol + 1, totals.occurrences - total
    totals.work += merged.size
    merged.count = merged.size = 0

    # Give the new pairs their lists, and fill those from the nodes that were merged.
    for new in range(first_new, totals.pairs):
        pair = pairs[new]
        length = symbols[pair.left].length + symbols[pair.right].length
        if pair.count < totals.min_count or length > totals.max_length:
            pair.size = 0
        pair.start = totals.positions
        totals.positions += pair.size
    last = NONE
    for place in range(start, kept):
        position = positions[index(place)]
        previous = nodes[index(position)].previous
        if previous != NONE and previous != last:
            _file(nodes, pairs, positions, previous)
        _file(nodes, pairs, positions, position)
        last = position
    for new in range(first_new, totals.pairs):
        pairs[new].start -= pairs[new].size
    return first_new
