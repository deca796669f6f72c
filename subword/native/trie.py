"""A trie over code points, as a double array.

A *state* is a slot of one array, and stands for the string that leads to it from `ROOT`. The state
after one more code point is at `base + code`, if that slot names this one as its parent. So a step
reads one slot, with no hashing and no search. The work is in building: each state needs a base at
which all its children find free slots. The last slot stays free, as the dead end.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array, code_points, lengths_of, offsets_of, record
from subword.native.intrinsics import (
    bits_below,
    index,
    load_eight,
    lowest_bit,
    pick,
    prefetch,
    unsigned_min,
    wide,
)
from subword.native.jit import helper, kernel

ROOT = 0
NOWHERE = -1
# `parent` is inverted, so that a slot of zeros is free. `value` is the string's id, or -1.
_SLOT = record(parent=np.int32, base=np.int32, value=np.int32)
_GROUP = record(state=np.int32, start=np.int32, stop=np.int32, depth=np.int32)
_MOST_SLOTS = 1 << 27
_BASES_AT_ONCE = 56
_CROWDS = 32


class _Scratch(NamedTuple):
    order: Array  # the strings' numbers. Those that lead through a waiting state lie together.
    waiting: Array  # a stack of such groups
    members: Array  # a group's strings while it is being sorted,
    followers: Array  # and the code point that comes next in each
    children: Array  # the distinct ones
    counts: Array  # by code point
    frontiers: Array  # by number of children: the first slot that is still worth trying


def build_trie(ids: Mapping[str, int]) -> Array:
    """The trie of some strings, with a value for each. The empty string is never matched."""
    codes = code_points("".join(ids))
    offsets = offsets_of(lengths_of(list(ids)))
    values = np.fromiter(ids.values(), np.int32, len(ids))
    span = int(codes.max(initial=0)) + 1
    size = 2 * len(codes) + 2 * span + 256  # slots that are never written take no memory
    while size <= _MOST_SLOTS:
        edges = np.zeros(size, _SLOT)
        taken = np.zeros(size // 8 + 16, np.uint8)
        order = np.arange(len(ids), dtype=np.int32)
        waiting = np.empty(len(ids) + 1, _GROUP)
        members, followers, children = np.empty((3, len(ids)), np.int32)
        counts = np.zeros(span, np.int32)
        frontiers = np.zeros(_CROWDS, np.int32)
        scratch = _Scratch(order, waiting, members, followers, children, counts, frontiers)
        if used := _build(codes, offsets, values, edges, taken, scratch):
            edges["value"][[ROOT, used]] = -1
            return edges[: used + 1]
        size *= 2
    raise InputError(f"a vocabulary of {len(codes):,} characters in all is too large to search")


def state_after(edges: Array, text: str) -> int:
    """The state that `text` leads to from the root, or NOWHERE."""
    state = ROOT
    for character in text:
        slot = int(edges["base"][state]) + ord(character)
        if not 0 <= slot < len(edges) or edges["parent"][slot] != ~state:
            return NOWHERE
        state = slot
    return state


@helper
def dead_end(edges: Array) -> int:
    """The state of any string that none in the trie begins with. It has no value and no child."""
    return len(edges) - 1


@helper
def _slot_after(edges: Array, state: int, code: int) -> int:
    """Where the state after one more code point is, if there is one."""
    return index(unsigned_min(edges[index(state)].base + code, dead_end(edges)))


@helper
def step(edges: Array, state: int, code: int) -> int:
    """The state after one more code point, which may be the `dead_end`, without a branch."""
    slot = _slot_after(edges, state, code)
    return pick(edges[index(slot)].parent == ~state, slot, dead_end(edges))


@helper
def prefetch_step(edges: Array, state: int, code: int) -> None:
    """Start loading what a `step` will need."""
    prefetch(edges, edges[index(state)].base + code)


@helper
def value_at(edges: Array, state: int) -> int:
    """The value of the string that leads to a state, or -1."""
    return wide(edges[index(state)].value)


@helper
def longest_match(edges: Array, state: int, chars: Array, start: int, stop: int) -> tuple[int, int]:
    """The value and the end of the longest string that `chars[start:stop]` begins with, or -1.

    `chars` are records with a `code`; a negative code matches nothing.
    """
    found, found_stop, here = -1, wide(start), wide(state)
    for position in range(start, stop if state != NOWHERE else start):
        parent, here = here, _slot_after(edges, here, chars[index(position)].code)
        if edges[index(here)].parent != ~parent:
            break
        value = value_at(edges, here)
        found, found_stop = pick(value < 0, found, value), pick(value < 0, found_stop, position + 1)
    return found, found_stop


@helper
def _free_base(taken: Array, children: Array, lowest: int, first: int, last: int) -> int:
    """The first slot from `first` where the `lowest` child can go, and the others beyond it.

    `taken` has a bit for each slot, so one load tests a child at many bases. It stops after `last`.
    """
    while first <= last:
        free = bits_below(_BASES_AT_ONCE)
        for number in range(len(children)):
            slot = first + children[number] - lowest
            free &= ~(load_eight(taken, slot >> 3) >> (slot & 7))
            if not free:
                break
        if free:
            return first + lowest_bit(free)
        first += _BASES_AT_ONCE
    return first


@kernel
def _build(
    codes: Array, offsets: Array, values: Array, edges: Array, taken: Array, scratch: _Scratch
) -> int:
    """Place the states, depth first. Return the slots used, or 0 if there are too few."""
    order, waiting, members, followers, children, counts, frontiers = scratch
    group = waiting[0]
    group.state, group.start, group.stop, group.depth = ROOT, 0, len(values), 0
    taken[0], used, pending = 1, 1, 1
    while pending:
        pending -= 1
        group = waiting[pending]
        state, start, depth = wide(group.state), wide(group.start), wide(group.depth)
        # Which code points follow, and in how many of the strings?
        size, crowd, lowest, edges[state].value = 0, 0, len(counts), -1
        for place in range(start, group.stop):
            string = index(order[index(place)])
            if offsets[string] + depth == offsets[string + 1]:
                edges[state].value = values[string]
                continue
            code = index(codes[index(offsets[string] + depth)])
            members[size], followers[size], children[crowd] = string, code, code
            size, crowd, lowest = size + 1, crowd + (counts[code] == 0), min(lowest, code)
            counts[code] += 1
        if not crowd:
            continue
        # A state with about as many children as an earlier one does not look behind that one.
        kind, last = min(crowd, _CROWDS - 1), len(edges) - len(counts) - 2 * _BASES_AT_ONCE
        first = _free_base(taken, children[:crowd], lowest, frontiers[kind], last)
        if first > last:
            return 0
        edges[state].base, frontiers[kind] = first - lowest, first
        for number in range(crowd):
            code, group = index(children[number]), waiting[pending + number]
            slot = index(first - lowest + code)
            edges[slot].parent, used = ~state, max(used, slot + 1)
            taken[slot >> 3] |= 1 << (slot & 7)
            group.state, group.start, group.depth = slot, start, depth + 1
            group.stop, counts[code] = start + counts[code], start
            start = wide(group.stop)
        for number in range(size):
            order[index(counts[followers[number]])] = members[number]
            counts[followers[number]] += 1
        for number in range(crowd):
            counts[children[number]] = 0
        pending += crowd
    return used
