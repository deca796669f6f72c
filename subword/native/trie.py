"""A trie over code points, kept as a hash table of its edges.

An edge's key is (node, code point). The node it leads to is its own slot number plus one, and its
value is the id of the string that ends there, or -1. An edge is placed by a hash of the whole
string so far, not of its key: the processor can then fetch all of a word's edges at once, instead
of waiting for each in turn. So a *state* is a node in its low half, and that hash in its high half.

An edge also has a bit for each code point that can follow it, modulo 32. Most searches end at
that bit, and are spared a look at an empty slot, which is seldom in the processor's cache.
"""

from collections.abc import Mapping

import numpy as np

from subword.native.arrays import Array, code_points, lengths_of, offsets_of, record
from subword.native.intmap import empty_map, pair_key, probe
from subword.native.intrinsics import index, mix, prefetch, wide
from subword.native.jit import helper, kernel

ROOT = 0
NOWHERE = -1
_PREFETCHED_EDGES = 7
_EDGE = record(key=np.int64, value=np.int32, followers=np.uint32)


def build_trie(ids: Mapping[str, int]) -> Array:
    codes, offsets = code_points("".join(ids)), offsets_of(lengths_of(list(ids)))
    values = np.fromiter(ids.values(), np.int32, len(ids))
    edges = empty_map(min(len(codes), 3 * len(ids)), _EDGE)
    while not _insert(edges, codes, offsets, values):
        edges = empty_map(len(edges), _EDGE)
    return edges


def state_after(edges: Array, text: str) -> int:
    """The state that `text` leads to from the root, or NOWHERE."""
    return _walk(edges, code_points(text)) if text else ROOT


@helper
def _extended(digest: int, code: int) -> int:
    return mix(digest, code) & 0x7FFFFFFF


@helper
def _bit_of(code: int) -> int:
    return 1 << (code & 31)


@helper
def _slot_of(edges: Array, node: int, code: int, digest: int) -> int:
    return probe(edges, pair_key(node, code), digest)


@helper
def child(edges: Array, state: int, code: int) -> int:
    """The state after one more code point, or NOWHERE."""
    node, digest = state & 0x7FFFFFFF, _extended(state >> 32, code)
    slot = _slot_of(edges, node, code, digest)
    return digest << 32 | slot + 1 if edges[slot].key else NOWHERE


@helper
def value_at(edges: Array, state: int) -> int:
    """The id of the string that leads to a state other than the root, or -1."""
    return edges[(state & 0x7FFFFFFF) - 1].value


@helper
def longest_match(edges: Array, state: int, chars: Array, start: int, stop: int) -> tuple[int, int]:
    """The id and the end of the longest string that `chars[start:stop]` begins with, or -1.

    `chars` are records with a `code`; a negative code matches nothing.
    """
    found, found_stop = -1, wide(start)
    node, digest, followers = state & 0x7FFFFFFF, state >> 32, 0 if state == NOWHERE else -1
    for position in range(start, stop):
        code = chars[index(position)].code
        if not followers & _bit_of(code):
            break
        digest = _extended(digest, code)
        slot = _slot_of(edges, node, code, digest)
        if edges[slot].key == 0:
            break
        node, value, followers = slot + 1, edges[slot].value, wide(edges[slot].followers)
        found, found_stop = (value, position + 1) if value >= 0 else (found, found_stop)
    return found, found_stop


@helper
def prefetch_path(edges: Array, chars: Array, start: int) -> None:
    """Start loading the first edges that a search from the root at `start` will take."""
    digest = 0
    for position in range(start, start + _PREFETCHED_EDGES):
        digest = _extended(digest, chars[index(min(position, len(chars) - 1))].code)
        prefetch(edges, digest & (len(edges) - 1))


@kernel
def _insert(edges: Array, codes: Array, offsets: Array, values: Array) -> bool:
    """False if the table gets more than half full."""
    room = len(edges) // 2
    for string in range(len(values)):
        node = digest = 0
        for position in range(offsets[string], offsets[string + 1]):
            digest = _extended(digest, codes[position])
            slot = _slot_of(edges, node, codes[position], digest)
            if edges[slot].key == 0:
                if room == 0:
                    return False
                room -= 1
                edges[slot].key = pair_key(node, codes[position])
                edges[slot].value = -1
                if node:
                    edges[node - 1].followers |= _bit_of(codes[position])
            node = slot + 1
        if node:
            edges[node - 1].value = values[string]
    return True


@kernel
def _walk(edges: Array, codes: Array) -> int:
    node = digest = 0
    for position in range(len(codes)):
        digest = _extended(digest, codes[position])
        node = _slot_of(edges, node, codes[position], digest) + 1
        if edges[node - 1].key == 0:
            return NOWHERE
    return digest << 32 | node
