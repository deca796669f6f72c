"""An n-gram model over ids, with interpolated Kneser-Ney smoothing.

Rows stand alone. Each has a start before it, which fills any context, and ends with the id
`vocab_size`, which is predicted too. So the bits are those of a code for the rows.

Each order's n-grams are numbered in a pass of their own. An n-gram is a pair: its context, which is
the number of the shorter one that ends just before it, and its last id. The highest order counts an
n-gram's occurrences, and a lower one the different ids that come before it. Below all orders, every
id is as likely as any other.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.engine.ragged import RaggedIds
from subword.native.arrays import Array
from subword.native.intmap import build_map, find, pair_key
from subword.native.intrinsics import mix, prefetch
from subword.native.jit import kernel

ORDER = 2  # it agreed best with small transformers: see docs/prediction.md
_UNSEEN = 0  # the number of every n-gram that training lacks
_START = 1  # the number of the context at a row's start, and of the empty one
_FIRST = 2  # the lowest number of an n-gram
_AT_A_TIME = 1 << 20
_AHEAD = 16  # places whose slots are already on their way from memory


class _Order(NamedTuple):
    """The n-grams of one length."""

    context_of: Array  # for each of those in training
    suffix_of: Array  # for each, the number of what is left without its first id
    heldout: Array  # for each held-out place, the n-gram that ends there
    heldout_contexts: Array


def bits(training: RaggedIds, heldout: RaggedIds, vocab_size: int, order: int = ORDER) -> Array:
    """The bits that each row of `heldout` takes, under a model that is fitted on `training`."""
    return np.add.reduceat(bits_by_id(training, heldout, vocab_size, order), _starts(heldout))


def bits_by_id(
    training: RaggedIds, heldout: RaggedIds, vocab_size: int, order: int = ORDER
) -> Array:
    """The same for each id of a row, and then for its end."""
    learnt = len(training.ids) + len(training)
    ids = np.concatenate([_with_ends(rows, vocab_size) for rows in (training, heldout)])
    starts = np.concatenate([_starts(training), learnt + _starts(heldout)])

    orders = []
    grams = contexts = np.full(len(ids), _START, np.int32)
    for _ in range(order):
        shorter = grams
        grams, firsts = _numbered(contexts, ids, learnt, vocab_size)
        orders.append(_Order(contexts[firsts], shorter[firsts], grams[learnt:], contexts[learnt:]))
        contexts = np.roll(grams, 1)
        contexts[starts] = _START

    counted = [*(longer.suffix_of for longer in orders[1:]), grams[:learnt]]
    chances = np.full(len(ids) - learnt, 1 / (vocab_size + 1))
    for each, numbers in zip(orders, counted, strict=True):
        chances = _interpolated(each, np.bincount(numbers, minlength=_FIRST), chances)
    return -np.log2(chances)


def _with_ends(rows: RaggedIds, end: int) -> Array:
    return np.insert(rows.ids.astype(np.int32, copy=False), rows.row_offsets[1:], end)


def _starts(rows: RaggedIds) -> Array:
    """Where each row starts, once all have their ends."""
    return rows.row_offsets[:-1] + np.arange(len(rows))


def _numbered(contexts: Array, ids: Array, learnt: int, vocab_size: int) -> tuple[Array, Array]:
    """The number of the n-gram at each place, and the first place of each one in training."""
    most = min(learnt, int(contexts.max(initial=0)) * (vocab_size + 1))
    table = build_map(ids[:0], ids[:0], room=2 * most // 3 + 1)  # under three quarters full
    grams = np.empty(len(ids), np.int32)
    firsts = np.empty(most, np.int64)
    found = 0
    for start in range(0, len(ids), _AT_A_TIME):
        stop = min(start + _AT_A_TIME, len(ids))
        found = _number(table, contexts, ids, start, stop, learnt, grams, firsts, found)
    return grams, firsts[:found]


@kernel
def _number(
    table: Array,
    contexts: Array,
    ids: Array,
    start: int,
    stop: int,
    learnt: int,
    grams: Array,
    firsts: Array,
    found: int,
) -> int:
    """Only the first `learnt` places add to the table. Returns how many n-grams it then has."""
    for place in range(start, stop):
        ahead = min(place + _AHEAD, stop - 1)
        prefetch(table, mix(pair_key(contexts[ahead], ids[ahead]), 0) & (len(table) - 1))
        key = pair_key(contexts[place], ids[place])
        entry = table[find(table, key)]
        if entry.key == 0 and place < learnt:
            entry.key = key
            entry.value = _FIRST + found
            firsts[found] = place
            found += 1
        grams[place] = entry.value if entry.key else _UNSEEN
    return found


def _interpolated(order: _Order, counts: Array, lower: Array) -> Array:
    """Each n-gram gives up a part of one count, which is shared out as the `lower` order says."""
    once = np.count_nonzero(counts == 1)
    twice = np.count_nonzero(counts == 2)
    discount = (once + 1) / (once + 2 * twice + 2)  # Ney's estimate, kept from 0 and 1
    contexts = order.heldout_contexts
    size = contexts.max(initial=0) + 1
    totals = np.bincount(order.context_of, counts[_FIRST:], size)[contexts]
    followers = np.bincount(order.context_of, minlength=size)[contexts]
    kept = np.maximum(counts[order.heldout] - discount, 0)
    mixed = (kept + discount * followers * lower) / np.maximum(totals, 1)
    return np.where(totals > 0, mixed, lower)
