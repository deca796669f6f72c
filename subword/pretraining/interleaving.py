"""The order in which a mixture is read: its rows, its documents, or an epoch's examples.

In a store, and in a plan of examples, each strand's items lie together. Here every item gets a
*time* from 0 to 1: the share of its strand's tokens that come before its middle. The items of a
section are then read by time. So all strands advance at the same pace in tokens, and any part of
the order has their shares to within an item or two, however uneven the items are.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.random import random_key, shuffled
from subword.pretraining.npy import spooled
from subword.pretraining.store import TokenStore

Sizes = Callable[[Array], Array]  # gives the tokens of the items with these numbers
_AT_ONCE = 1 << 13


class Lane(NamedTuple):
    """What a strand gives to the order: `reads` of its items. Any beyond their number are again."""

    items: range
    reads: int
    section: int
    passes: float = 1  # over the same text, which a shuffle keeps in turn
    key: int | None = None  # of a shuffle

    def numbers(self) -> Iterator[Array]:
        size = len(self.items)
        for start in range(0, self.reads, _AT_ONCE):
            places = np.arange(start, min(start + _AT_ONCE, self.reads))
            if self.key is not None:
                places = self._shuffled(places, self.key)
            if rest := self.reads % size:  # the last reads are spread over all the items
                beyond = places - (self.reads - rest)
                places = np.where(beyond < 0, places, (beyond * (size / rest)).astype(np.int64))
            yield self.items.start + places % size

    def _shuffled(self, places: Array, key: int) -> Array:
        period = math.ceil(self.reads / self.passes)
        last = (self.reads - 1) // period * period  # where the last pass starts
        within = places % period
        is_last = places >= last
        within[~is_last] = shuffled(within[~is_last], period, key)
        within[is_last] = shuffled(within[is_last], self.reads - last, key)
        return places - places % period + within

    def tokens(self, sizes_of: Sizes) -> int:
        unshuffled = self._replace(key=None)
        return sum(int(sizes_of(numbers).sum()) for numbers in unshuffled.numbers())

    def timed(self, sizes_of: Sizes) -> Iterator[tuple[Array, Array]]:
        total = max(self.tokens(sizes_of), 1)
        done = 0
        for numbers in self.numbers():
            sizes = sizes_of(numbers)
            ends = done + sizes.cumsum()
            done = int(ends[-1])
            yield numbers, (ends - sizes / 2) / total


def interleaved(lanes: Sequence[Lane], sizes_of: Sizes, key: int | None = None) -> Array:
    """The items' numbers, in order. With a key, each lane is shuffled, and all are one section."""
    if key is not None:
        lanes = [lane._replace(section=0, key=random_key(key, n)) for n, lane in enumerate(lanes)]
    sections = groupby(lanes, lambda lane: lane.section)
    timed = ([lane.timed(sizes_of) for lane in section] for _, section in sections)
    return spooled(chain.from_iterable(map(_merged, timed)))


def _merged(lanes: list[Iterator[tuple[Array, Array]]]) -> Iterator[Array]:
    """Each round gives all that is due before any lane's present lot runs out."""
    lots = {lane: lot for lane in lanes if (lot := next(lane, None))}
    while lots:
        until = min(times[-1] for _, times in lots.values())
        due_numbers, due_times = [], []
        for lane, (numbers, times) in list(lots.items()):
            count = times.searchsorted(until, "right")
            due_numbers.append(numbers[:count])
            due_times.append(times[:count])
            if count < len(times):
                lots[lane] = numbers[count:], times[count:]
            elif lot := next(lane, None):
                lots[lane] = lot
            else:
                del lots[lane]
        yield np.concatenate(due_numbers)[np.concatenate(due_times).argsort(kind="stable")]


def row_order(store: TokenStore) -> Array:
    offsets = np.asarray(store.row_offsets)
    lanes = []
    for strand in store.strands:
        rows = store.rows_of(strand)
        lanes.append(Lane(rows, len(rows), strand.section))
    return interleaved(lanes, lambda numbers: offsets[numbers + 1] - offsets[numbers])


def document_order(store: TokenStore) -> Array:
    starts_of = store.document_starts
    lanes = [Lane(s.documents, len(s.documents), s.section) for s in store.strands]
    return interleaved(lanes, lambda numbers: starts_of(numbers + 1) - starts_of(numbers))
