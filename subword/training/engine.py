"""The merge engine: the corpus's distinct words, and every adjacent pair of symbols in them.

- `nodes` has a record for each character. One that starts a symbol names the pair that starts
  there, or NONE at the end of a word. The last node of a longer symbol holds minus its *width*, the
  number of its nodes. So both neighbours of a symbol are found without links:

      characters   h      u      g    s
      symbols      h      ug          s
      node.pair    h+ug   ug+s   -2   NONE

- `pairs` has a record for each pair of symbols, with its count and a list in `positions` of the
  nodes where it was made, in ascending order. The list is never edited: a node that has since
  changed no longer names the pair, and is passed over.
- A merge makes a new symbol, so every pair that it makes is new too, and a pair's count only
  ever falls. No hash table is needed after the start, and a merge costs only its occurrences.
- A pair that too few documents hold where it is made may never be merged.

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
from subword.training.tally import note_documents
from subword.training.whole_characters import BARRED, MergeRule

NONE = -1
MAX_NODES = 700_000_000  # each can give three pairs, whose numbers are int32
_LOOK_AHEAD = 12
_WORK_PER_CALL = 2_000_000  # occurrences: about 100 ms, after which Ctrl-C is heard
_FILING_STEP = 1 << 22
# Room for pairs takes no memory until it is used, but outgrowing it holds two copies at once.
_FIRST_PAIRS, _NODES_PER_PAIR = 1 << 20, 4

_NODE = record(pair=np.int32, weight=np.int32)
# `size` is the length of its list of positions; 0 if the pair may never be merged.
# `source` is the pair whose places it took: no count falls but a source's, and the merged pair's.
_PAIR = record(
    count=np.int64, start=np.int64, left=np.int32, right=np.int32, size=np.int32, source=np.int32
)
# `before` and `after`: the latest pairs of this symbol before and after a newly merged one.
_SYMBOL = record(
    count=np.int64, length=np.int32, width=np.int32, before=np.int32, after=np.int32, shape=np.int8
)
_MERGE = record(left=np.int32, right=np.int32, count=np.int64, score=np.float64)
_TOTALS = record(
    nodes=np.int64,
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
    documents: Array  # of each word, or empty. With these, `weights` has every word's count
    found: Array  # one row of documents, to unite a pair's in
    pairs: Array
    positions: Array
    joined: Array  # the nodes where the current merge took place
    symbols: Array
    merges: Array  # by the symbol that each made
    totals: Array  # one record
    joins: Array  # as in a `MergeRule`


def check_size(size: int) -> None:
    """Refuse distinct words of so many bytes that 32 bits cannot number their characters."""
    if size > MAX_NODES:
        raise InputError(
            f"The distinct words have {size:,} bytes, and the limit is {MAX_NODES:,}. "
            "Use less text, or keep its most frequent words with WordCounts.limited (--max-words "
            "in train and extend)."
        )


def build_engine(
    words: Iterable[Spelt],
    counts: Array,
    size: int,
    lengths: Array,
    min_count: int,
    max_length: int,
    rule: MergeRule | None = None,
    documents: Array | None = None,
) -> Engine:
    """`counts` are the words', `size` is at least their symbols, `lengths` is by symbol.

    With the words' `documents`, a pair must be in as many as a row of those can hold.
    """
    check_size(size)
    shapes, joins = rule or (np.zeros(len(lengths), np.int8), np.zeros((1, 1), np.int8))
    symbols = np.zeros(len(lengths), _SYMBOL)
    symbols["length"] = lengths
    symbols["width"] = 1
    symbols["shape"] = shapes
    totals = np.zeros(1, _TOTALS)
    totals["symbols"] = len(lengths)
    totals["nodes"] = 1
    totals["min_count"] = max(min_count, 1)
    totals["max_length"] = max_length
    if documents is None:
        weights, _ = np.unique(counts, return_counts=True)  # which sorts: NumPy's hashing is slower
        documents = np.zeros((0, 0), np.int64)
    else:
        weights = np.array(counts)
    found = np.zeros((1, documents.shape[1]), np.int64)
    nodes = np.empty(1 + size, _NODE)
    nodes[0] = NONE, 0  # as if a word ended before the first
    pairs = np.zeros(max(min(size, _FIRST_PAIRS), size // _NODES_PER_PAIR), _PAIR)
    unfiled = np.zeros(0, np.int32)
    merges = np.zeros(0, _MERGE)
    table = np.zeros(0)
    done = 0
    for spelt, sizes in words:
        known = int(totals["pairs"][0])
        most_new = min(len(spelt), len(lengths) ** 2)
        pairs = grown(pairs, known + most_new)
        if len(table) <= 2 * (known + most_new):
            table = build_map(pairs["left"][:known], pairs["right"][:known], most_new)
        if documents.size:
            word_weights = np.arange(done, done + len(sizes))
        else:
            word_weights = weights.searchsorted(counts[done : done + len(sizes)])
        engine = Engine(
            nodes,
            weights,
            documents,
            found,
            pairs,
            unfiled,
            unfiled,
            symbols,
            merges,
            totals,
            joins,
        )
        _add_nodes(engine, table, spelt, np.repeat(word_weights.astype(np.int32), sizes))
        done += len(sizes)

    used = int(totals["nodes"][0])
    first = pairs[: totals["pairs"][0]]
    too_long = lengths[first["left"]] + lengths[first["right"]] > max_length
    is_barred = joins[shapes[first["left"]], shapes[first["right"]]] == BARRED
    first["size"][(first["count"] < min_count) | too_long | is_barred] = 0
    first["start"] = first["size"].cumsum() - first["size"]
    totals["positions"] = first["size"].sum()
    totals["occurrences"] = symbols["count"].sum()
    # A merge files at most two positions for each symbol that it ends, and no list grows.
    positions = np.empty(3 * used, np.int32)
    joined = np.empty(first["size"].max(initial=0), np.int32)
    for start in range(0, used, _FILING_STEP):
        _file_nodes(nodes, pairs, positions, start, min(start + _FILING_STEP, used))
    first["start"] -= first["size"]
    engine = Engine(
        nodes[:used],
        weights,
        documents,
        found,
        pairs,
        positions,
        joined,
        symbols,
        merges,
        totals,
        joins,
    )
    if documents.size:
        _bar_first_pairs(engine)
    return engine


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
def _add_nodes(engine: Engine, table: Array, spelt: Array, weights: Array) -> None:
    """Give each symbol of some words a node, and count the symbols and the pairs."""
    totals = engine.totals[0]
    count = totals.nodes
    for offset in range(len(spelt)):
        symbol = spelt[offset]
        if symbol < 0:
            continue
        node, weight = engine.nodes[index(count)], engine.weights[index(weights[offset])]
        node.pair, node.weight, count = NONE, weights[offset], count + 1
        engine.symbols[index(symbol)].count += weight
        following = spelt[offset + 1]
        if following >= 0:
            key = pair_key(symbol, following)
            entry = table[find(table, key)]
            if entry.key == 0:
                entry.key = key
                entry.value = _new_pair(engine.pairs, totals, symbol, following, NONE)
            node.pair = entry.value
            engine.pairs[index(entry.value)].count += weight
            engine.pairs[index(entry.value)].size += 1
    totals.nodes = count


@helper
def _new_pair(pairs: Array, totals: Any, left: int, right: int, source: int) -> int:
    """Add a pair that has no count yet, and return its number."""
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
    """Add each node from `start` to `stop` to its pair's list."""
    for position in range(start, stop):
        _file(nodes, pairs, positions, position)


@routine
def _bar_pairs_of_few_documents(engine: Engine, first: int) -> None:
    """Empty the list of each pair from `first` on whose words are in too few documents."""
    found, last = engine.found, engine.found.shape[1] - 1
    for number in range(first, engine.totals[0].pairs):
        pair = engine.pairs[number]
        for place in range(last + 1):
            found[0, place] = 0
        for place in range(pair.start, pair.start + pair.size):
            word = engine.nodes[index(engine.positions[index(place)])].weight
            note_documents(found, 0, engine.documents, word)
            if found[0, last]:
                break
        if not found[0, last]:
            pair.size = 0


@kernel
def _bar_first_pairs(engine: Engine) -> None:
    """Do so for the pairs that the words start with."""
    _bar_pairs_of_few_documents(engine, 0)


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


@helper
def _symbol_before(nodes: Array, position: int) -> int:
    """The node where the previous symbol starts. It names no pair if it ends another word."""
    return position + min(nodes[index(position - 1)].pair, -1)


@routine
def merge(engine: Engine, number: int, score: float) -> None:
    """Replace a pair by a new symbol everywhere, and record the merge with its score."""
    symbols, totals, merged = engine.symbols, engine.totals[0], engine.pairs[number]
    left, right, new = symbols[merged.left], symbols[merged.right], symbols[totals.symbols]
    entry = engine.merges[totals.symbols]
    entry.left, entry.right = merged.left, merged.right
    entry.count, entry.score = merged.count, score
    new.length, new.width = left.length + right.length, left.width + right.width
    new.shape = engine.joins[left.shape, right.shape]

    first_new = totals.pairs
    places = _join_nodes(engine, number)
    _file_new_pairs(engine, first_new, places, merged.start, merged.start + merged.size)
    if engine.documents.size:
        _bar_pairs_of_few_documents(engine, first_new)

    left.count -= new.count
    right.count -= new.count
    totals.symbols, totals.occurrences = totals.symbols + 1, totals.occurrences - new.count
    totals.work += merged.size
    merged.count = merged.size = 0


@helper
def _join_nodes(engine: Engine, number: int) -> int:
    """Join a pair's symbols wherever it still is, and move its neighbours' counts to new pairs.

    Return the number of places, which `engine.joined` lists.
    """
    nodes, pairs, symbols, positions = engine.nodes, engine.pairs, engine.symbols, engine.positions
    totals, merged = engine.totals[0], engine.pairs[number]
    symbol, first_new = totals.symbols, totals.pairs
    left_width, width = symbols[merged.left].width, symbols[symbol].width
    stop, places, total = merged.start + merged.size, 0, 0
    for place in range(merged.start, min(merged.start + _LOOK_AHEAD, stop)):  # most lists are short
        prefetch(nodes, positions[index(place)])
    for place in range(merged.start, stop):
        prefetch(nodes, positions[index(min(place + _LOOK_AHEAD, stop - 1))])
        position = positions[index(place)]
        node = nodes[index(position)]
        if node.pair != number:
            continue
        weight, gone = engine.weights[index(node.weight)], nodes[index(position + left_width)]
        engine.joined[index(places)] = position
        places, total = places + 1, total + weight
        neighbour = nodes[index(_symbol_before(nodes, position))]
        if neighbour.pair != NONE:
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
        node.pair = NONE
        if gone.pair != NONE:
            old = pairs[index(gone.pair)]
            old.count -= weight
            other = symbols[index(old.right)]
            if other.after < first_new:
                other.after = _new_pair(pairs, totals, symbol, old.right, gone.pair)
            node.pair, gone.pair = other.after, NONE
            pairs[index(other.after)].count += weight
            pairs[index(other.after)].size += 1
        nodes[index(position + width - 1)].pair = -width
    symbols[symbol].count = total
    return places


@helper
def _file_new_pairs(engine: Engine, first_new: int, places: int, free: int, free_end: int) -> None:
    """Give the new pairs their lists: in the merged pair's room if they fit, or else at the end."""
    nodes, pairs, symbols, positions = engine.nodes, engine.pairs, engine.symbols, engine.positions
    totals = engine.totals[0]
    for new in range(first_new, totals.pairs):
        pair = pairs[new]
        left, right = symbols[pair.left], symbols[pair.right]
        if (
            pair.count < totals.min_count
            or left.length + right.length > totals.max_length
            or engine.joins[index(left.shape), index(right.shape)] == BARRED
        ):
            pair.size = 0
        if free + pair.size <= free_end:
            pair.start, free = free, free + pair.size
        else:
            pair.start = totals.positions
            totals.positions += pair.size
    last = NONE
    for place in range(places):
        prefetch(nodes, engine.joined[index(min(place + _LOOK_AHEAD, places - 1))])
        position = engine.joined[index(place)]
        previous = _symbol_before(nodes, position)
        if previous != last:
            _file(nodes, pairs, positions, previous)
        _file(nodes, pairs, positions, position)
        last = position
    for new in range(first_new, totals.pairs):
        pairs[new].start -= pairs[new].size
