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
MAX_NODES = 700_000_000  # each can give three pairs and three positions, whose numbers are int32
_LOOK_AHEAD = 12
_WORK_PER_CALL = 2_000_000  # occurrences: about 100 ms, after which Ctrl-C is heard
_FILING_STEP = 1 << 22
# Room for pairs takes no memory until it is used, but outgrowing it holds two copies at once.
_FIRST_PAIRS, _NODES_PER_PAIR = 1 << 20, 4

_NODE = record(pair=np.int32, weight=np.int32)
# `size` is the length of its list of positions; 0 if the pair may never be merged.
_PAIR = record(count=np.int64, start=np.int32, left=np.int32, right=np.int32, size=np.int32)
# `before` and `after`: the latest pairs of this symbol before and after a newly merged one.
_SYMBOL = record(
    count=np.int64, length=np.int32, width=np.int32, before=np.int32, after=np.int32, shape=np.int8
)
_MADE = record(position=np.int32, pair=np.int32)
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
    made: Array  # the nodes to which the current merge gave a new pair
    # For each pair that it made, the one whose places that took. No other counts fall but these
    # and the merged pair's.
    sources: Array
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
    engine = Engine(
        nodes=np.empty(1 + size, _NODE),
        weights=weights,
        documents=documents,
        found=np.zeros((1, documents.shape[1]), np.int64),
        pairs=np.zeros(max(min(size, _FIRST_PAIRS), size // _NODES_PER_PAIR), _PAIR),
        positions=np.zeros(0, np.int32),
        made=np.zeros(0, _MADE),
        sources=np.zeros(0, np.int32),
        symbols=symbols,
        merges=np.zeros(0, _MERGE),
        totals=totals,
        joins=joins,
    )
    return _with_positions(_with_words(engine, words, counts))


def _with_words(engine: Engine, words: Iterable[Spelt], counts: Array) -> Engine:
    """With the words in its nodes, and their symbols and pairs counted."""
    totals = engine.totals[0]
    engine.nodes[0] = NONE, 0  # as if a word ended before the first
    table = np.zeros(0)
    latest = np.zeros(1 << 16, np.int32)
    done = 0
    for spelt, sizes in words:
        known = int(totals["pairs"])
        most_new = min(len(spelt), len(engine.symbols) ** 2)
        engine = engine._replace(pairs=grown(engine.pairs, known + most_new))
        if len(table) <= 2 * (known + most_new):
            table = build_map(engine.pairs["left"][:known], engine.pairs["right"][:known], most_new)
        if engine.documents.size:
            weights = np.arange(done, done + len(sizes))
        else:
            weights = engine.weights.searchsorted(counts[done : done + len(sizes)])
        _add_nodes(engine, table, latest, spelt, np.repeat(weights.astype(np.int32), sizes))
        done += len(sizes)
    totals["occurrences"] = engine.symbols["count"].sum()
    return engine._replace(nodes=engine.nodes[: totals["nodes"]])


def _with_positions(engine: Engine) -> Engine:
    """With a list of positions for each of the first pairs that may be merged."""
    totals = engine.totals[0]
    first = engine.pairs[: totals["pairs"]]
    lengths, shapes = engine.symbols["length"], engine.symbols["shape"]
    is_rare = first["count"] < totals["min_count"]
    too_long = lengths[first["left"]] + lengths[first["right"]] > totals["max_length"]
    is_barred = engine.joins[shapes[first["left"]], shapes[first["right"]]] == BARRED
    first["size"][is_rare | too_long | is_barred] = 0
    first["start"] = first["size"].cumsum() - first["size"]
    totals["positions"] = first["size"].sum()
    nodes = len(engine.nodes)
    # A merge files at most two positions for each symbol that it ends, and no list grows.
    engine = engine._replace(
        positions=np.empty(3 * nodes, np.int32),
        made=np.empty(2 * first["size"].max(initial=0), _MADE),
    )
    for start in range(0, nodes, _FILING_STEP):
        stop = min(start + _FILING_STEP, nodes)
        _file_nodes(engine.nodes, engine.pairs, engine.positions, start, stop)
    first["start"] -= first["size"]
    if engine.documents.size:
        _bar_first_pairs(engine)
    return engine


def with_room(engine: Engine, merges: int) -> Engine:
    """The engine, or a larger one, ready for a call that makes up to so many merges."""
    totals = engine.totals[0]
    totals["work"] = 0
    symbols = int(totals["symbols"]) + merges
    return engine._replace(
        pairs=grown(engine.pairs, totals["pairs"] + max(totals["room_needed"], 1 << 16)),
        sources=grown(engine.sources, 2 * symbols),
        symbols=grown(engine.symbols, symbols),
        merges=grown(engine.merges, symbols),
    )


def highest_count(engine: Engine) -> int:
    """Of any pair, or else the least that may be merged."""
    totals = engine.totals[0]
    return int(engine.pairs["count"][: totals["pairs"]].max(initial=totals["min_count"]))


@kernel
def _add_nodes(engine: Engine, table: Array, latest: Array, spelt: Array, weights: Array) -> None:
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
            # `latest` is small, and so spares most searches of the table, which miss the cache.
            place = index((symbol & 0xFF) << 8 | following & 0xFF)
            pair = engine.pairs[index(latest[place])]
            if pair.left != symbol or pair.right != following or not pair.size:
                latest[place] = _number_of(engine, table, symbol, following)
                pair = engine.pairs[index(latest[place])]
            node.pair = latest[place]
            pair.count += weight
            pair.size += 1
    totals.nodes = count


@helper
def _number_of(engine: Engine, table: Array, left: int, right: int) -> int:
    """Of a pair that the words start with. It is added if it is new."""
    key = pair_key(left, right)
    entry = table[find(table, key)]
    if entry.key == 0:
        entry.key = key
        entry.value = _new_pair(engine.pairs, engine.totals[0], left, right)
    return entry.value


@helper
def _new_pair(pairs: Array, totals: Any, left: int, right: int) -> int:
    """Add a pair that has no count yet, and return its number."""
    pair = pairs[totals.pairs]
    pair.left, pair.right = left, right
    totals.pairs += 1
    return totals.pairs - 1


@helper
def _file(pair: Any, positions: Array, position: int) -> None:
    """Add a node to its pair's list. While a list is being filled, `start` points past its end."""
    if pair.size:
        positions[index(pair.start)] = position
        pair.start += 1


@kernel
def _file_nodes(nodes: Array, pairs: Array, positions: Array, start: int, stop: int) -> None:
    """Add each node from `start` to `stop` to its pair's list."""
    for position in range(start, stop):
        number = nodes[index(position)].pair
        if number != NONE:
            _file(pairs[index(number)], positions, position)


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
    made = _join_nodes(engine, number)
    _file_new_pairs(engine, first_new, made, merged.start, merged.start + merged.size)
    if engine.documents.size:
        _bar_pairs_of_few_documents(engine, first_new)

    left.count -= new.count
    right.count -= new.count
    totals.symbols, totals.occurrences = totals.symbols + 1, totals.occurrences - new.count
    totals.work += merged.size
    merged.count = merged.size = 0


@helper
def _fetch_neighbours(engine: Engine, place: int, left_width: int) -> None:
    """Start loading the pairs on both sides of an item of `positions`."""
    nodes, position = engine.nodes, engine.positions[index(place)]
    # An address outside the array would cost a search of the page tables.
    prefetch(engine.pairs, max(nodes[index(_symbol_before(nodes, position))].pair, 0))
    prefetch(engine.pairs, max(nodes[index(position + left_width)].pair, 0))


@helper
def _note(engine: Engine, made: int, position: int, number: int, weight: int) -> int:
    """Give a node a new pair, and list it in `engine.made`. Return that list's length."""
    engine.nodes[index(position)].pair = number
    pair, entry = engine.pairs[index(number)], engine.made[index(made)]
    pair.count += weight
    pair.size += 1
    entry.position, entry.pair = position, number
    return made + 1


@helper
def _join_nodes(engine: Engine, number: int) -> int:
    """Join a pair's symbols wherever it still is, and move its neighbours' counts to new pairs.

    Return the length of `engine.made`.
    """
    nodes, pairs, symbols = engine.nodes, engine.pairs, engine.symbols
    totals, merged = engine.totals[0], engine.pairs[number]
    symbol, first_new = totals.symbols, totals.pairs
    left_width, width = symbols[merged.left].width, symbols[symbol].width
    end, made, total = merged.start + merged.size, 0, 0
    for place in range(merged.start, min(merged.start + 2 * _LOOK_AHEAD, end)):
        prefetch(nodes, engine.positions[index(place)])
    for place in range(merged.start, min(merged.start + _LOOK_AHEAD, end)):
        _fetch_neighbours(engine, place, left_width)
    for place in range(merged.start, end):
        prefetch(nodes, engine.positions[index(min(place + 2 * _LOOK_AHEAD, end - 1))])
        _fetch_neighbours(engine, min(place + _LOOK_AHEAD, end - 1), left_width)
        position = engine.positions[index(place)]
        node = nodes[index(position)]
        if node.pair != number:
            continue
        weight = engine.weights[index(node.weight)]
        total += weight
        previous = _symbol_before(nodes, position)
        source = nodes[index(previous)].pair
        if source != NONE:
            old = pairs[index(source)]
            old.count -= weight
            if old.left == symbol:  # made just now, one step to the left
                old.size -= 1
                made -= 1
            other = symbols[index(old.left)]
            if other.before < first_new:
                other.before = _new_pair(pairs, totals, old.left, symbol)
                engine.sources[index(other.before - first_new)] = source
            made = _note(engine, made, previous, other.before, weight)
        gone = nodes[index(position + left_width)]
        source, node.pair, gone.pair = gone.pair, NONE, NONE
        if source != NONE:
            old = pairs[index(source)]
            old.count -= weight
            other = symbols[index(old.right)]
            if other.after < first_new:
                other.after = _new_pair(pairs, totals, symbol, old.right)
                engine.sources[index(other.after - first_new)] = source
            made = _note(engine, made, position, other.after, weight)
        nodes[index(position + width - 1)].pair = -width
    symbols[symbol].count = total
    return made


@helper
def _file_new_pairs(engine: Engine, first_new: int, made: int, free: int, free_end: int) -> None:
    """Give the new pairs their lists: in the merged pair's room if they fit, or else at the end."""
    pairs, symbols, totals = engine.pairs, engine.symbols, engine.totals[0]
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
    for place in range(made):
        entry = engine.made[place]
        _file(pairs[index(entry.pair)], engine.positions, entry.position)
    for new in range(first_new, totals.pairs):
        pairs[new].start -= pairs[new].size
